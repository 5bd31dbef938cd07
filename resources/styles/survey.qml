<!DOCTYPE qgis>
<qgis version="3.40" labelsEnabled="1">
  <renderer-v2 type="RuleRenderer">
    <rules key="{all}">
      <rule key="{classes}" filter="lower(trim(attribute($currentfeature, 'verdict'))) IS NOT 'rejected'" label="Type">
        <rule key="{class-0}" filter="lower(coalesce(nullif(attribute($currentfeature, 'site_type'), ''), attribute($currentfeature, 'class'), '')) = 'mound'" label="Mound" symbol="0"/>
        <rule key="{class-1}" filter="lower(coalesce(nullif(attribute($currentfeature, 'site_type'), ''), attribute($currentfeature, 'class'), '')) = 'pit'" label="Pit" symbol="1"/>
        <rule key="{class-2}" filter="lower(coalesce(nullif(attribute($currentfeature, 'site_type'), ''), attribute($currentfeature, 'class'), '')) = 'ring'" label="Ring" symbol="2"/>
        <rule key="{class-3}" filter="lower(coalesce(nullif(attribute($currentfeature, 'site_type'), ''), attribute($currentfeature, 'class'), '')) = 'hearth'" label="Hearth" symbol="3"/>
        <rule key="{class-4}" filter="ELSE" label="Other type" symbol="4"/>
      </rule>
      <rule key="{accepted}" filter="lower(trim(attribute($currentfeature, 'verdict'))) = 'accepted'" label="Accepted" symbol="5"/>
      <rule key="{unsure}" filter="lower(trim(attribute($currentfeature, 'verdict'))) = 'unsure'" label="Unsure" symbol="6"/>
      <rule key="{rejected}" filter="lower(trim(attribute($currentfeature, 'verdict'))) = 'rejected'" label="Rejected" symbol="7"/>
    </rules>
    <symbols>
      <symbol name="0" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="230,97,0,0"/>
            <Option name="outline_color" type="QString" value="230,97,0,255"/>
            <Option name="outline_width" type="QString" value="0.6"/>
          </Option>
        </layer>
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="enabled" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="expression" type="QString" value="coalesce(@map_scale, 1e9) > 7000"/>
                  <Option name="type" type="int" value="3"/>
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection"/>
            </Option>
          </data_defined_properties>
          <symbol name="@0@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="circle"/>
                <Option name="color" type="QString" value="230,97,0,255"/>
                <Option name="size" type="QString" value="2.2"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="1" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="0,114,178,0"/>
            <Option name="outline_color" type="QString" value="0,114,178,255"/>
            <Option name="outline_width" type="QString" value="0.6"/>
          </Option>
        </layer>
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="enabled" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="expression" type="QString" value="coalesce(@map_scale, 1e9) > 7000"/>
                  <Option name="type" type="int" value="3"/>
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection"/>
            </Option>
          </data_defined_properties>
          <symbol name="@1@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="circle"/>
                <Option name="color" type="QString" value="0,114,178,255"/>
                <Option name="size" type="QString" value="2.2"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="2" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="170,51,160,0"/>
            <Option name="outline_color" type="QString" value="170,51,160,255"/>
            <Option name="outline_width" type="QString" value="0.6"/>
          </Option>
        </layer>
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="enabled" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="expression" type="QString" value="coalesce(@map_scale, 1e9) > 7000"/>
                  <Option name="type" type="int" value="3"/>
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection"/>
            </Option>
          </data_defined_properties>
          <symbol name="@2@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="circle"/>
                <Option name="color" type="QString" value="170,51,160,255"/>
                <Option name="size" type="QString" value="2.2"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="3" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="140,90,30,0"/>
            <Option name="outline_color" type="QString" value="140,90,30,255"/>
            <Option name="outline_width" type="QString" value="0.6"/>
          </Option>
        </layer>
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="enabled" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="expression" type="QString" value="coalesce(@map_scale, 1e9) > 7000"/>
                  <Option name="type" type="int" value="3"/>
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection"/>
            </Option>
          </data_defined_properties>
          <symbol name="@3@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="circle"/>
                <Option name="color" type="QString" value="140,90,30,255"/>
                <Option name="size" type="QString" value="2.2"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="4" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="0,190,200,0"/>
            <Option name="outline_color" type="QString" value="0,190,200,255"/>
            <Option name="outline_width" type="QString" value="0.6"/>
          </Option>
        </layer>
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="enabled" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="expression" type="QString" value="coalesce(@map_scale, 1e9) > 7000"/>
                  <Option name="type" type="int" value="3"/>
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection"/>
            </Option>
          </data_defined_properties>
          <symbol name="@4@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="circle"/>
                <Option name="color" type="QString" value="0,190,200,255"/>
                <Option name="size" type="QString" value="2.2"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="5" type="fill" alpha="1">
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <symbol name="@5@0" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="diamond"/>
                <Option name="color" type="QString" value="0,200,90,255"/>
                <Option name="size" type="QString" value="3"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
                <Option name="offset" type="QString" value="1.8,-1.8"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="6" type="fill" alpha="1">
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <symbol name="@6@0" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="triangle"/>
                <Option name="color" type="QString" value="255,225,0,255"/>
                <Option name="size" type="QString" value="2.8"/>
                <Option name="outline_color" type="QString" value="30,30,30,255"/>
                <Option name="outline_width" type="QString" value="0.2"/>
                <Option name="offset" type="QString" value="1.8,-1.8"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="7" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="0,0,0,0"/>
            <Option name="outline_color" type="QString" value="60,60,60,255"/>
            <Option name="outline_width" type="QString" value="0.3"/>
            <Option name="outline_style" type="QString" value="dash"/>
          </Option>
        </layer>
        <layer class="CentroidFill" enabled="1">
          <Option type="Map">
            <Option name="point_on_surface" type="QString" value="1"/>
          </Option>
          <symbol name="@7@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="cross2"/>
                <Option name="color" type="QString" value="0,0,0,0"/>
                <Option name="size" type="QString" value="2"/>
                <Option name="outline_color" type="QString" value="60,60,60,255"/>
                <Option name="outline_width" type="QString" value="0.4"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="coalesce(attribute($currentfeature, 'reg_id'), attribute($currentfeature, 'site_id'))" isExpression="1" fontSize="8" fontWeight="50" fontSizeUnit="Point" textColor="30,30,30,255">
        <text-buffer bufferDraw="1" bufferSize="0.7" bufferSizeUnits="MM" bufferColor="255,255,255,255"/>
      </text-style>
      <placement placement="8" dist="1.5" distUnits="MM"/>
      <rendering drawLabels="1" scaleVisibility="1" scaleMin="0" scaleMax="7000"/>
    </settings>
  </labeling>
</qgis>
