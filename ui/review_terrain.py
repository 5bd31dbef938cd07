"""The heights round what is under review."""

from __future__ import annotations

from qgis.core import QgsGeometry, QgsVectorLayer
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import QSignalBlocker

from .survey_layers import covers, dem_under, height_unit_of
from .terrain_view import TerrainView, view_around


class ReviewTerrain:
    """Reads from the DEM that is chosen in a box, and chooses another if that one does not cover the place."""

    def __init__(self, box: QgsMapLayerComboBox, survey: QgsVectorLayer | None) -> None:
        self._box, self._needs_dem = box, True
        self._height_unit = None if survey is None else height_unit_of(survey)

    def view(self, layer: QgsVectorLayer, shape: QgsGeometry, is_wide: bool = False) -> TerrainView | None:
        """The shape is in the layer's CRS."""
        if shape.isEmpty():
            return None
        box = self._box
        if (self._needs_dem or not covers(box.currentLayer(), layer, shape)) and (dem := dem_under(layer, shape)):
            self._needs_dem = False
            with QSignalBlocker(box):
                box.setLayer(dem)
        dem = box.currentLayer()
        if dem is None or not dem.isValid() or dem.providerType() != "gdal":
            return None
        return view_around(dem, shape, layer.crs(), self._height_unit, is_wide=is_wide)
