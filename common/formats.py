"""The vector formats that the engine writes itself, with GDAL's name for each. QGIS converts to the others."""

VECTOR_DRIVERS = {
    ".gpkg": "GPKG",
    ".shp": "ESRI Shapefile",
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
    ".geojsonl": "GeoJSONSeq",
    ".geojsons": "GeoJSONSeq",
    ".fgb": "FlatGeobuf",
    ".gml": "GML",
    # The driver "KML" has two fields of its own, and pyogrio would put every value two fields too early.
    ".kml": "LIBKML",
    ".csv": "CSV",
    ".xlsx": "XLSX",
    ".ods": "ODS",
}
