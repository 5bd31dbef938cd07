"""The menu, the options page and the dock, which only the desktop application has."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingModelAlgorithm
from qgis.gui import QgsModelDesignerDialog
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QMenu, QWidget

from ..algorithms.chains import CHAINS, load_chain
from ..algorithms.framework.resources import plugin_icon
from ..common.language import tr
from .options import OptionsFactory
from .set_up import SetUp, open_dialog


class Desktop:
    """The plugin's parts of QGIS's main window."""

    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self.set_up = SetUp(iface.messageBar())
        self.panel: Any = None
        self._options = OptionsFactory(self.set_up)
        iface.registerOptionsWidgetFactory(self._options)
        self.menu = QMenu("Fieldwalker", iface.mainWindow())
        self.menu.setIcon(plugin_icon())
        self.menu.addAction(tr("Detect features…"), lambda: open_dialog("detectfeatures"))
        self.menu.addAction(tr("Review detections"), self.show_panel)
        chains = self.menu.addMenu(tr("Open a chain in the modeler"))
        for path in CHAINS:
            chains.addAction(load_chain(path).displayName(), partial(open_in_modeler, path, iface.mainWindow()))
        self.menu.addAction(tr("Set up…"), self._open_set_up)
        iface.pluginMenu().addMenu(self.menu)
        self.set_up.offer_if_needed()

    def _open_set_up(self) -> None:
        open_dialog("setup")
        self.set_up.offer_if_needed()

    def show_panel(self) -> None:
        """Open the review panel, on the active layer if that has features."""
        if self.panel is None:
            from .review_panel import ReviewPanel

            self.panel = ReviewPanel(self._iface.mapCanvas())
            # As a tab, it keeps the window's whole height beside the toolbox or the results.
            self._iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel, [], True)
        if hasattr(self._iface.activeLayer(), "getFeatures"):
            self.panel.detections.setLayer(self._iface.activeLayer())
        self.panel.setUserVisible(True)
        self.panel.close_up.setFocus()

    def remove(self) -> None:
        """Take the menu, the options page and the dock out of the main window."""
        self.set_up.remove()
        self._iface.unregisterOptionsWidgetFactory(self._options)
        self._iface.pluginMenu().removeAction(self.menu.menuAction())
        self.menu.deleteLater()
        if self.panel is not None:
            self._iface.removeDockWidget(self.panel)
            self.panel.deleteLater()


def open_in_modeler(path: Path, parent: QWidget) -> Any:
    """Open a copy, so that saving it asks for a place of the user's own."""
    model: QgsProcessingModelAlgorithm = load_chain(path)
    try:
        from processing.modeler.ModelerDialog import ModelerDialog
    except ImportError:
        # QGIS 4 is moving the whole dialog into this class, which is abstract as long as the other exists.
        dialog = QgsModelDesignerDialog(parent)
        dialog.setModel(model)
    else:
        dialog = ModelerDialog.create(model)
    dialog.show()
    return dialog
