<!DOCTYPE qgis>
<qgis version="3.40">
  <renderer-v2 type="singleSymbol">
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
                <Option name="line_color" type="QString" value="0,114,178,255"/>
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
                <Option name="size" type="QString" value="1.6"/>
                <Option name="outline_color" type="QString" value="0,114,178,255"/>
                <Option name="outline_width" type="QString" value="0.3"/>
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
