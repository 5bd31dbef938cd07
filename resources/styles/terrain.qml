<!DOCTYPE qgis>
<qgis version="3.40">
  <pipe>
    <provider>
      <resampling enabled="true" zoomedInResamplingMethod="cubic" zoomedOutResamplingMethod="average" maxOversampling="2"/>
    </provider>
    <rasterrenderer type="hillshade" band="1" azimuth="315" angle="35" zfactor="2" multidirection="0" opacity="1"/>
    <resamplingStage>provider</resamplingStage>
  </pipe>
</qgis>
