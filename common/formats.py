"""The file formats that both processes know."""

from .errors import FieldwalkerError
from .language import tr

# Those that the engine writes itself, with GDAL's name for each. QGIS converts to the others.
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


CLOUD_SUFFIXES = {".las", ".laz"}


def point_cloud_as_dem(name: str) -> FieldwalkerError:
    """The error for a point cloud where a raster is asked for."""
    return FieldwalkerError(
        tr(
            "{} is a point cloud, not a DEM. Make a DEM of it with 'DEM from point clouds' (terrainfrompoints), "
            "or choose its folder in 'Survey an area'."
        ).format(name)
    )
