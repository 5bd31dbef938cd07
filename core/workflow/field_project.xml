<!DOCTYPE qgis>
{#- A QGIS project with relative paths, and only the widgets that QField's documentation lists. #}
{%- macro crs() -%}
<spatialrefsys nativeFormat="Wkt"><wkt>{{ wkt }}</wkt>{% if code %}<authid>EPSG:{{ code }}</authid>{% endif %}</spatialrefsys>
{%- endmacro %}
{%- macro options(values) -%}
<Option type="Map">
  {%- for name, value in values.items() %}
  <Option name="{{ name }}" type="{{ 'bool' if value is boolean else 'int' if value is integer else 'QString' }}" value="{{ value | lower if value is boolean else value }}"/>
  {%- endfor %}
</Option>
{%- endmacro %}
{%- macro dot(name, colour) -%}
<symbol name="{{ name }}" type="marker" alpha="1">
  <layer class="SimpleMarker" enabled="1">{{ options({"name": "circle", "size": "3.4", "color": colour, "outline_color": "255,255,255,255", "outline_width": "0.4"}) }}</layer>
</symbol>
{%- endmacro %}
{%- macro box() -%}
<xmin>{{ extent[0] }}</xmin><ymin>{{ extent[1] }}</ymin><xmax>{{ extent[2] }}</xmax><ymax>{{ extent[3] }}</ymax>
{%- endmacro %}
{%- set widgets = {
  "visit_note": ("TextEdit", {"IsMultiline": true}),
  "visit_pic": ("ExternalResource", {"DocumentViewer": 1, "FileWidget": true, "FileWidgetButton": true, "RelativeStorage": 1}),
  "visit_on": ("DateTime", {"allow_null": true, "calendar_popup": true, "display_format": "yyyy-MM-dd", "field_format": "yyyy-MM-dd"}),
  "sizes": ("TextEdit", {"IsMultiline": true}),
  "site_note": ("TextEdit", {"IsMultiline": true}),
} %}
<qgis version="3.40.0-Bratislava" projectname="{{ words.visit }}">
  <title>{{ words.visit }}</title>
  <projectCrs>{{ crs() }}</projectCrs>
  <layer-tree-group>
    {%- for layer in ("sites", "outlines", "relief") %}
    <layer-tree-layer id="fieldwork_{{ layer }}" name="{{ words[layer] }}" checked="Qt::Checked" expanded="1"/>
    {%- endfor %}
  </layer-tree-group>
  <mapcanvas name="theMapCanvas"><extent>{{ box() }}</extent><destinationsrs>{{ crs() }}</destinationsrs></mapcanvas>
  <projectlayers>
    <maplayer type="vector" geometry="Point" labelsEnabled="1">
      <id>fieldwork_sites</id>
      <datasource>./{{ stem }}.gpkg|layername=sites</datasource>
      <layername>{{ words.sites }}</layername>
      <srs>{{ crs() }}</srs>
      <provider encoding="UTF-8">ogr</provider>
      <renderer-v2 type="RuleRenderer">
        <rules key="{all}">
          <rule key="{accepted}" filter="visit IS NULL AND verdict = 'accepted'" label="{{ words.accepted }}" symbol="0"/>
          <rule key="{unsure}" filter="visit IS NULL AND verdict = 'unsure'" label="{{ words.unsure }}" symbol="1"/>
          <rule key="{visited}" filter="ELSE" label="{{ words.visited }}" symbol="2"/>
        </rules>
        <symbols>{{ dot(0, "213,94,0,255") }}{{ dot(1, "240,200,40,255") }}{{ dot(2, "0,114,178,255") }}</symbols>
      </renderer-v2>
      <labeling type="simple">
        <settings>
          <text-style fieldName="site_id" fontSize="9" fontWeight="50" fontSizeUnit="Point" textColor="30,30,30,255">
            <text-buffer bufferDraw="1" bufferSize="0.8" bufferSizeUnits="MM" bufferColor="255,255,255,255"/>
          </text-style>
          <placement placement="0" dist="2.5" distUnits="MM"/>
          <rendering drawLabels="1" scaleVisibility="1" scaleMin="0" scaleMax="10000"/>
        </settings>
      </labeling>
      <fieldConfiguration>
        {%- for name in known.keys() | list + form.keys() | list %}
        <field name="{{ name }}">
          {%- if name == "visit" %}
          <editWidget type="ValueMap"><config><Option type="Map"><Option name="map" type="List">
            {%- for value, label in outcomes.items() %}{{ options({label: value}) }}{% endfor %}
          </Option></Option></config></editWidget>
          {%- else %}
          {%- set kind, settings = widgets.get(name, ("TextEdit", {})) %}
          <editWidget type="{{ kind }}"><config>{{ options(settings) }}</config></editWidget>
          {%- endif %}
        </field>
        {%- endfor %}
      </fieldConfiguration>
      <aliases>
        {%- for name, label in dict(known, **form).items() %}
        <alias field="{{ name }}" name="{{ label }}"/>
        {%- endfor %}
      </aliases>
      <defaults>
        <default field="visit_on" expression="coalesce(visit_on, format_date(now(), 'yyyy-MM-dd'))" applyOnUpdate="1"/>
      </defaults>
      <editorlayout>tablayout</editorlayout>
      <attributeEditorForm>
        {%- for title, fields in ((words.visit, form), (words.desk, known)) %}
        <attributeEditorContainer name="{{ title }}" type="GroupBox" groupBox="1" columnCount="1" showLabel="1">
          {%- for name in fields %}
          <attributeEditorField name="{{ name }}" showLabel="1"/>
          {%- endfor %}
        </attributeEditorContainer>
        {%- endfor %}
      </attributeEditorForm>
      <editable>
        {%- for name in known %}
        <field name="{{ name }}" editable="0"/>
        {%- endfor %}
      </editable>
      <previewExpression>concat(site_id, ' ', coalesce(visit_type, site_type))</previewExpression>
    </maplayer>
    <maplayer type="vector" geometry="Polygon" readOnly="1">
      <id>fieldwork_outlines</id>
      <datasource>./{{ stem }}.gpkg|layername=outlines</datasource>
      <layername>{{ words.outlines }}</layername>
      <srs>{{ crs() }}</srs>
      <provider encoding="UTF-8">ogr</provider>
      <flags><Identifiable>0</Identifiable><Removable>1</Removable><Searchable>0</Searchable></flags>
      <renderer-v2 type="singleSymbol">
        <symbols>
          <symbol name="0" type="fill" alpha="1">
            <layer class="SimpleFill" enabled="1">{{ options({"style": "no", "outline_color": "213,94,0,255", "outline_width": "0.5"}) }}</layer>
          </symbol>
        </symbols>
      </renderer-v2>
    </maplayer>
    <maplayer type="raster">
      <id>fieldwork_relief</id>
      <datasource>./{{ stem }}.tif</datasource>
      <layername>{{ words.relief }}</layername>
      <srs>{{ crs() }}</srs>
      <provider>gdal</provider>
      <flags><Identifiable>0</Identifiable><Removable>1</Removable><Searchable>0</Searchable></flags>
      <pipe>
        <rasterrenderer type="singlebandgray" grayBand="1" gradient="BlackToWhite" opacity="1" alphaBand="-1"/>
        <rasterresampler maxOversampling="2" zoomedInResampler="bilinear"/>
      </pipe>
    </maplayer>
  </projectlayers>
  <properties>
    <Paths><Absolute type="bool">false</Absolute></Paths>
    <SpatialRefSys><ProjectionsEnabled type="int">1</ProjectionsEnabled></SpatialRefSys>
  </properties>
  <ProjectViewSettings>
    <DefaultViewExtent xmin="{{ extent[0] }}" ymin="{{ extent[1] }}" xmax="{{ extent[2] }}" ymax="{{ extent[3] }}">{{ crs() }}</DefaultViewExtent>
  </ProjectViewSettings>
</qgis>
