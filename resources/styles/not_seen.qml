<!DOCTYPE qgis>
<qgis version="3.40" labelsEnabled="1">
  <renderer-v2 type="RuleRenderer">
    <rules key="{all}">
      <rule key="{open}" filter="status = 'not_seen' AND lower(trim(attribute($currentfeature, 'verdict'))) IS NULL" label="Not seen" symbol="0"/>
      <rule key="{reviewed}" filter="status = 'not_seen' AND lower(trim(attribute($currentfeature, 'verdict'))) IS NOT NULL" label="Not seen, and reviewed" symbol="1"/>
    </rules>
    <symbols>
      <symbol name="0" type="marker" alpha="1">
        <layer class="GeometryGenerator" enabled="1">
          <Option type="Map">
            <Option name="SymbolType" type="QString" value="Line"/>
            <Option name="geometryModifier" type="QString" value="if(geometry_type($geometry) = 'Polygon', boundary($geometry), $geometry)"/>
          </Option>
          <symbol name="@0@0" type="line" alpha="1">
            <layer class="SimpleLine" enabled="1">
              <Option type="Map">
                <Option name="line_color" type="QString" value="215,0,90,255"/>
                <Option name="line_width" type="QString" value="0.4"/>
                <Option name="line_style" type="QString" value="dash"/>
              </Option>
            </layer>
          </symbol>
        </layer>
        <layer class="GeometryGenerator" enabled="1">
          <Option type="Map">
            <Option name="SymbolType" type="QString" value="Marker"/>
            <Option name="geometryModifier" type="QString" value="point_on_surface($geometry)"/>
          </Option>
          <symbol name="@0@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="square"/>
                <Option name="color" type="QString" value="255,255,255,120"/>
                <Option name="size" type="QString" value="3"/>
                <Option name="outline_color" type="QString" value="215,0,90,255"/>
                <Option name="outline_width" type="QString" value="0.6"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="1" type="marker" alpha="1">
        <layer class="GeometryGenerator" enabled="1">
          <Option type="Map">
            <Option name="SymbolType" type="QString" value="Line"/>
            <Option name="geometryModifier" type="QString" value="if(geometry_type($geometry) = 'Polygon', boundary($geometry), $geometry)"/>
          </Option>
          <symbol name="@1@0" type="line" alpha="1">
            <layer class="SimpleLine" enabled="1">
              <Option type="Map">
                <Option name="line_color" type="QString" value="60,60,60,255"/>
                <Option name="line_width" type="QString" value="0.4"/>
                <Option name="line_style" type="QString" value="dash"/>
              </Option>
            </layer>
          </symbol>
        </layer>
        <layer class="GeometryGenerator" enabled="1">
          <Option type="Map">
            <Option name="SymbolType" type="QString" value="Marker"/>
            <Option name="geometryModifier" type="QString" value="point_on_surface($geometry)"/>
          </Option>
          <symbol name="@1@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="square"/>
                <Option name="color" type="QString" value="255,255,255,120"/>
                <Option name="size" type="QString" value="3"/>
                <Option name="outline_color" type="QString" value="60,60,60,255"/>
                <Option name="outline_width" type="QString" value="0.6"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="if(status = 'not_seen', reg_id, NULL)" isExpression="1" fontSize="8" fontWeight="50" fontSizeUnit="Point" textColor="30,30,30,255">
        <text-buffer bufferDraw="1" bufferSize="0.7" bufferSizeUnits="MM" bufferColor="255,255,255,255"/>
      </text-style>
      <placement placement="0" dist="1.5" distUnits="MM"/>
      <rendering drawLabels="1" scaleVisibility="1" scaleMin="0" scaleMax="7000"/>
    </settings>
  </labeling>
</qgis>
