import pytest
from qgis.core import QgsRasterLayer, QgsRectangle, QgsSettings, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip

from fieldwalker.ui.review_panel import ReviewPanel


@pytest.fixture
def panel_on(project):
    """Opens a panel, and destroys it before QGIS ends."""
    canvas, panels = QgsMapCanvas(), []
    canvas.setExtent(QgsRectangle(0, 0, 100, 100))

    def opened(detections, dem, learns=False):
        QgsSettings().setValue("fieldwalker/learns_from_verdicts", learns)
        project.addMapLayers(
            [QgsVectorLayer(f"{detections}|geometrytype=Polygon", "detections"), QgsRasterLayer(str(dem), "dem")]
        )
        panels.append(ReviewPanel(canvas))
        panels[-1].show()
        return panels[-1], canvas

    yield opened
    for widget in (*panels, canvas):
        sip.delete(widget)
