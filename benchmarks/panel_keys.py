"""The review panel's keys, from the press until the panel is painted. `whole_job` runs it on a layer and a DEM."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from qgis.core import QgsApplication, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from fieldwalker.benchmarks.harness import print_table, seconds
from fieldwalker.ui.review_panel import ReviewPanel


def _timed(label: str, action: Callable[[], object], repeats: int, pause_ms: int = 0) -> tuple[str, int, int]:
    times = []
    for _ in range(repeats):
        times.append(1000 * seconds(lambda: (action(), QgsApplication.processEvents()), repeats=1))
        QTest.qWait(pause_ms)
    return label, round(np.median(times)), round(np.quantile(times, 0.95))


def _rows(panel: ReviewPanel) -> Iterator[tuple[str, int, int]]:
    for key, label in (("a", "Accept"), ("n", "Next"), ("z", "Undo")):
        yield _timed(label, partial(QTest.keyClicks, panel.close_up, key), repeats=100)
    yield _timed("Reject, three a second", partial(QTest.keyClicks, panel.close_up, "r"), repeats=60, pause_ms=300)
    yield _timed("Open the layer", panel.open_layer, repeats=3)
    by_score = partial(panel.list.horizontalHeader().setSortIndicator, 2, Qt.SortOrder.AscendingOrder)
    yield _timed("Sort", by_score, repeats=1)


def main() -> None:
    """The map redraws both layers meanwhile."""
    application = QgsApplication([], True)
    application.initQgis()
    layers = QgsProject.instance().addMapLayers([QgsVectorLayer(sys.argv[1], "a"), QgsRasterLayer(sys.argv[2], "b")])
    canvas = QgsMapCanvas()
    canvas.setDestinationCrs(layers[0].crs())
    canvas.setLayers(layers)
    canvas.setExtent(layers[0].extent())
    panel = ReviewPanel(canvas)
    for widget in (canvas, panel):
        widget.resize(600, 600)
        widget.show()
    print_table((f"{layers[0].featureCount():,} detections", "Median, ms", "95% within, ms"), _rows(panel))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
