"""The menu, the buttons, the options page and the dock, which only the desktop application has."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProcessingModelAlgorithm, QgsProject, QgsVectorLayer
from qgis.gui import QgsModelDesignerDialog
from qgis.PyQt.QtCore import Qt, QTimer, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QDockWidget, QMenu, QWidget

from ..algorithms.chains import chain_file, chain_words, load_chain
from ..algorithms.framework.resources import manual_page, plugin_icon
from ..algorithms.framework.suggestions import likely_survey
from ..algorithms.survey.survey import LISTENERS, Loaded
from ..common.language import tr
from ..common.site_words import share_in_words
from ..common.verdicts import SEARCHED_TABLE
from .algorithm_task import open_dialog
from .options import OptionsFactory
from .sample import make_sample
from .set_up import SetUp
from .survey_layers import companion, layers_of_file

_MESSAGE_SECONDS = 30


class Desktop:
    """The plugin's parts of QGIS's main window."""

    def __init__(self, iface: Any) -> None:
        self._iface = iface
        self.set_up = SetUp(iface.messageBar())
        self.set_up.survey_wanted.connect(self.open_survey_dialog)
        self.set_up.sample_wanted.connect(self.try_sample)
        self.panel: Any = None
        self.survey_dialog: Any = None
        self._loaded: Loaded | None = None
        self._options = OptionsFactory(self.set_up)
        iface.registerOptionsWidgetFactory(self._options)
        self.menu = QMenu("Fieldwalker", iface.mainWindow())
        self.menu.setIcon(plugin_icon())
        self.buttons = [
            self.menu.addAction(plugin_icon(), tr("Survey an area…"), self.open_survey_dialog),
            self.menu.addAction(
                QgsApplication.getThemeIcon("/mActionFormView.svg"), tr("Review detections"), self.show_panel
            ),
        ]
        # A toolbar of its own would take a row from a laptop's map.
        for each in self.buttons:
            iface.addToolBarIcon(each)
        LISTENERS.append(self._show_survey_soon)
        self.menu.addAction(tr("Detect features…"), lambda: open_dialog("detectfeatures"))
        chains = self.menu.addMenu(tr("Open a method in the model designer"))
        for name, words in chain_words().items():
            chains.addAction(words.name, partial(open_in_modeler, chain_file(name), iface.mainWindow()))
        self.menu.addSeparator()
        self.menu.addAction(tr("Try it on a sample"), self.try_sample)
        self.menu.addAction(tr("Manual"), lambda: QDesktopServices.openUrl(QUrl(manual_page("index"))))
        self.menu.addAction(tr("Set up…"), self._open_set_up)
        iface.pluginMenu().addMenu(self.menu)
        self.set_up.offer_if_needed()

    def _open_set_up(self) -> None:
        open_dialog("setup")
        self.set_up.offer_if_needed()

    def try_sample(self) -> None:
        """Survey a generated landscape in a new project. QGIS asks before it closes one with changes."""
        if not self.set_up.is_done():
            self.set_up.ask_and_start(self._iface.mainWindow())
        elif self._iface.newProject(True):
            make_sample(self._iface.messageBar(), self._run_survey_dialog)

    def open_survey_dialog(self) -> None:
        """Show the survey's dialog. It closes after a run that had nothing to warn of, to free the map."""
        self._show_survey_dialog({})

    def _run_survey_dialog(self, values: dict[str, Any]) -> None:
        self._show_survey_dialog(values)
        QTimer.singleShot(0, self.survey_dialog.runButton().click)

    def _show_survey_dialog(self, values: dict[str, Any]) -> None:
        import processing

        self.survey_dialog = dialog = processing.createAlgorithmDialog("fieldwalker:survey", values)
        self._loaded = None
        dialog.algorithmFinished.connect(self._end_survey_dialog)
        dialog.show()

    def _end_survey_dialog(self, has_succeeded: bool, *_: object) -> None:
        if has_succeeded and self._loaded is not None and not self._loaded.has_warned:
            QTimer.singleShot(0, self.survey_dialog.close)

    def _show_survey_soon(self, loaded: Loaded) -> None:
        self._loaded = loaded

        # QGIS loads the results next, and may handle events while it does.
        def show_once_loaded(tries: int) -> None:
            if (layer := layers_of_file(loaded.path).get(loaded.table)) is not None:
                self._show_survey(layer)
                if loaded.no_heights_share:
                    coverage = share_in_words(loaded.no_heights_share, 1)
                    self._iface.messageBar().pushMessage(coverage, Qgis.MessageLevel.Info, _MESSAGE_SECONDS)
            elif tries:
                QTimer.singleShot(100, partial(show_once_loaded, tries - 1))

        QTimer.singleShot(100, partial(show_once_loaded, 100))

    def _show_survey(self, layer: QgsVectorLayer) -> None:
        """Open the panel, over a map of all the searched ground."""
        self._iface.setActiveLayer(layer)
        # The colours of the types are in a part of the legend that starts closed.
        tree = self._iface.layerTreeView()
        tree.expandRecursively(tree.currentIndex())
        self.show_panel()
        self.panel.open_layer()
        canvas, searched = self._iface.mapCanvas(), companion(layer, SEARCHED_TABLE)
        extent = canvas.mapSettings().layerExtentToOutputExtent(
            layer, (layer if searched is None else searched).extent()
        )
        canvas.setExtent(extent.scaled(1.2))
        canvas.refresh()

    def show_panel(self) -> None:
        """Open the review panel, on the active layer or on a survey."""
        if self.panel is None:
            from .review_panel import ReviewPanel

            self.panel = ReviewPanel(self._iface.mapCanvas())
            self._dock(self.panel)
        active, survey = self._iface.activeLayer(), QgsProject.instance().mapLayer(likely_survey() or "")
        has_scores = isinstance(active, QgsVectorLayer) and active.fields().lookupField("score") >= 0
        # The active layer may well be the register, which is not to get verdicts by chance.
        if isinstance(layer := active if has_scores or survey is None else survey, QgsVectorLayer):
            self.panel.settings.detections.setLayer(layer)
        self.panel.setUserVisible(True)
        self.panel.close_up.setFocus()

    def _dock(self, panel: QDockWidget) -> None:
        """As a tab, it keeps the window's whole height, also when the toolbox or the results are opened later."""
        window, area = self._iface.mainWindow(), Qt.DockWidgetArea.RightDockWidgetArea
        size = window.size()
        self._iface.addTabifiedDockWidget(area, panel, [], True)
        for name in ("ProcessingToolbox", "ResultsViewer"):
            other = window.findChild(QDockWidget, name)
            if other and other.isHidden() and not other.isFloating() and window.dockWidgetArea(other) == area:
                window.tabifyDockWidget(panel, other)
        if not window.isMaximized():
            # For a moment it stood below the other docks, which made the window grow.
            window.layout().activate()
            window.resize(size)

    def remove(self) -> None:
        """Take the menu, the buttons, the options page and the dock out of the main window."""
        self.set_up.remove()
        self._iface.unregisterOptionsWidgetFactory(self._options)
        self._iface.pluginMenu().removeAction(self.menu.menuAction())
        self.menu.deleteLater()
        for each in self.buttons:
            self._iface.removeToolBarIcon(each)
        LISTENERS.remove(self._show_survey_soon)
        if self.panel is not None:
            self.panel.map.remove()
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
