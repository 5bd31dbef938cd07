"""GDAL's own bindings, with which tests edit and validate GeoPackages as another program would."""

import pytest


class _NotInstalled:
    """Stands in for a module, and skips the tests that call it."""

    def __getattr__(self, name):
        return lambda *_, **__: pytest.skip("needs GDAL's Python bindings")


try:
    from osgeo import ogr
    from osgeo_utils.samples import validate_gpkg
except ImportError:
    ogr = validate_gpkg = _NotInstalled()
else:
    ogr.UseExceptions()
