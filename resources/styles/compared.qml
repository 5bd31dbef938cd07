<!DOCTYPE qgis>
<qgis version="3.40">
  <renderer-v2 type="categorizedSymbol" attr="status">
    <categories>
      <category value="new" label="New" symbol="0" render="true"/>
      <category value="known" label="Known" symbol="1" render="true"/>
    </categories>
    <symbols>
      <symbol name="0" type="fill" alpha="1">
        <layer class="SimpleFill" enabled="1">
          <Option type="Map">
            <Option name="color" type="QString" value="205,20,20,30"/>
            <Option name="outline_color" type="QString" value="205,20,20,255"/>
            <Option name="outline_width" type="QString" value="0.8"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="fill" alpha="1">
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
</qgis>
