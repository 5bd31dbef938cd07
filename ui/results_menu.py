"""The panel's menu of what can be made from a review."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qgis.PyQt.QtWidgets import QFileDialog, QMenu, QPushButton

from ..common.language import tr, trn
from .algorithm_task import open_dialog
from .field_list import export_accepted
from .review import Review

if TYPE_CHECKING:
    from .review_panel import ReviewPanel


class ResultsMenu(QPushButton):
    """Its dialogs start with the panel's layers."""

    def __init__(self, panel: ReviewPanel) -> None:
        super().__init__(tr("Results"))
        self._panel = panel
        menu = QMenu(self)
        menu.addAction(tr("Write a gazetteer…"), partial(self._open, "gazetteer"))
        menu.addAction(tr("Make a field package…"), partial(self._open, "fieldpackage"))
        menu.addAction(tr("Import field visits…"), partial(self._open, "importvisits"))
        menu.addAction(tr("Teach a detector from the verdicts…"), partial(self._open, "teachdetector"))
        menu.addAction(tr("Export accepted detections to GPX or KML…"), self._export)
        self.setMenu(menu)

    def _open(self, algorithm: str) -> None:
        layers = {
            "DETECTIONS": self._panel.layer,
            "LABELS": self._panel.layer,
            "INPUT": self._panel.settings.dem.currentLayer(),
        }
        open_dialog(algorithm, {name: layer.id() for name, layer in layers.items() if layer is not None})

    def _export(self) -> None:
        panel = self._panel
        name, kind = QFileDialog.getSaveFileName(self, tr("Export accepted detections"), "", "GPX (*.gpx);;KML (*.kml)")
        if name and panel.layer is not None:
            path = Path(name) if Path(name).suffix else Path(f"{name}.{kind[:3].lower()}")
            with panel.showing_errors():
                count = export_accepted(Review(panel.layer), path)
                panel.say(trn("Exported {} detection.", "Exported {} detections.", count).format(count))
