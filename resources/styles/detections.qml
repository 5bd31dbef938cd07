<!DOCTYPE qgis>
<qgis version="3.40" labelsEnabled="1">
  <renderer-v2 type="graduatedSymbol" attr="coalesce(&quot;score&quot;, -1)">
    <ranges>
      <range lower="0" upper="0.5" label="Score up to 0.5" symbol="0" render="true"/>
      <range lower="0.5" upper="0.75" label="0.5 to 0.75" symbol="1" render="true"/>
      <range lower="0.75" upper="1" label="Above 0.75" symbol="2" render="true"/>
      <range lower="-1" upper="-1" label="Drawn, without a score" symbol="3" render="true"/>
    </ranges>
    <symbols>
      <symbol name="0" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="240,200,40,30"/>
            <Option name="outline_color" type="QString" value="240,200,40,255"/>
            <Option name="outline_width" type="QString" value="0.8"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="240,130,0,30"/>
            <Option name="outline_color" type="QString" value="240,130,0,255"/>
            <Option name="outline_width" type="QString" value="0.8"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="205,20,20,30"/>
            <Option name="outline_color" type="QString" value="205,20,20,255"/>
            <Option name="outline_width" type="QString" value="0.8"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="0,114,178,30"/>
            <Option name="outline_color" type="QString" value="0,114,178,255"/>
            <Option name="outline_width" type="QString" value="0.8"/>
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="rank" fontSize="8" fontWeight="50" fontSizeUnit="Point" textColor="30,30,30,255">
        <text-buffer bufferDraw="1" bufferSize="0.7" bufferSizeUnits="MM" bufferColor="255,255,255,255"/>
      </text-style>
      <placement placement="8" dist="0.5" distUnits="MM"/>
      <rendering drawLabels="1"/>
    </settings>
  </labeling>
</qgis>
