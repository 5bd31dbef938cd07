"""The first hour of the manual by mouse and keyboard, with its screenshots; then the toolbox and the dialogs."""

from unittest import mock

import processing
from qgis.core import NULL, QgsApplication, QgsProcessingModelAlgorithm, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsCheckableComboBox, QgsDoubleSpinBox, QgsFileWidget, QgsProcessingToolboxProxyModel
from qgis.PyQt.QtCore import QModelIndex, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QComboBox, QDialogButtonBox, QDockWidget
from qgis.utils import iface, plugins

from desktop_clicks import box_of, choose, click, make_result, picture
from desktop_user import FOLDER, dialog_of, layers, press_run, project, run, take_steps, wait

SAMPLE = FOLDER / "Documents" / "Fieldwalker" / "sample"


def offer_to_set_up(desktop):
    """This QGIS has all packages, so it must be told otherwise."""
    from fieldwalker.common.errors import FieldwalkerError

    with mock.patch("fieldwalker.ui.set_up.find_interpreter", side_effect=FieldwalkerError):
        desktop.set_up.offer_if_needed()
    picture("set_up", iface.messageBar())
    desktop.set_up.offer_if_needed()


def review(panel):
    panel.settings.reviewer.setText("Reviewer")
    click(panel.verdict_buttons[0])
    QTest.keyClicks(panel.close_up, "aaz")
    picture("panel", panel)
    click(panel.tabs.tabBar(), panel.tabs.tabBar().tabRect(1).center())
    wait(0.6)
    for index in (2, 3):
        click(panel.grid.viewport(), panel.grid.visualItemRect(panel.grid.item(index)).center())
    picture("many", panel)
    QTest.keyClicks(panel.grid, "a")
    verdicts = [each.verdict for each in panel.review.verdicts.values() if each.verdict]
    choose(panel.filters.only, "In the register, not seen")
    click(panel.tabs.tabBar(), panel.tabs.tabBar().tabRect(0).center())
    picture("not_seen")
    click(panel.verdict_buttons[1])
    return verdicts


def walk_through():
    desktop = plugins["fieldwalker"]._desktop
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    offer_to_set_up(desktop)
    next(each for each in desktop.menu.actions() if each.text() == "Try it on a sample").trigger()
    wait(180, lambda: desktop.panel is not None)
    wait(1)
    iface.messageBar().clearWidgets()
    picture("review")
    panel = desktop.panel
    seen = {
        "layers": [each.name() for each in project.layerTreeRoot().layerOrder()],
        "has a close-up": panel.close_up.view is not None,
        "rows": [[row["class"], row["status"]] for row in panel.layer.getFeatures()],
    }
    seen["verdicts"] = review(panel)
    seen["gazetteer"] = make_result(panel, 0)
    project.addMapLayer(QgsVectorLayer(str(SAMPLE / "register.gpkg"), "My register"))
    click(iface.pluginToolBar().widgetForAction(desktop.buttons[0]))
    dialog = desktop.survey_dialog
    choose(box_of(dialog, "REGISTER", QComboBox), "My register")
    picture("survey_dialog", dialog)
    seen["has help"] = dialog.buttonBox().button(QDialogButtonBox.StandardButton.Help).isVisible()
    dialog.close()
    project.removeMapLayer(project.mapLayersByName("My register")[0])
    for name, key in (("susceptibility", "SITES"), ("Mound forest chain", "INPUT")):
        dialog = dialog_of(name)
        suggested = project.mapLayer(values_in(dialog)[key] or "")
        seen[f"suggested {key}"] = suggested and suggested.name()
        dialog.close()
    return seen


def toolbox():
    def names_under(parent):
        return [tree.index(row, 0, parent) for row in range(tree.rowCount(parent))]

    def groups():
        (provider,) = (each for each in names_under(QModelIndex()) if each.data() == "Fieldwalker")
        return names_under(provider)

    tree = QgsProcessingToolboxProxyModel()
    seen = {"groups": {group.data(): [each.data() for each in names_under(group)] for group in groups()}}
    for word in ("dtm", "crater", "barrow"):
        tree.setFilterString(word)
        seen[word] = [each.data() for group in groups() for each in names_under(group)]
    return seen


def values_in(dialog):
    return {name: each.parameterValue() for name, each in dialog.mainWidget().wrappers.items()}


def items_of(box):
    return [box.itemText(row) for row in range(box.count())]


def every_dialog():
    """What each would run with, if that is not the default of a list or of a number."""
    differences = {}
    for algorithm in QgsApplication.processingRegistry().providerById("fieldwalker").algorithms():
        dialog = processing.createAlgorithmDialog(algorithm.id())
        for name, value in values_in(dialog).items():
            definition = algorithm.parameterDefinition(name)
            default = None if definition.defaultValue() == NULL else definition.defaultValue()
            is_own = "class" in definition.metadata().get("widget_wrapper", {})
            if (is_own or definition.type() == "number") and value not in (default, [default]):
                differences[f"{algorithm.name()} {name}"] = str(value)
        dialog.close()
    return differences


def lists_and_ticks():
    dem = project.addMapLayer(QgsRasterLayer(str(SAMPLE / "dem.tif"), "My DEM"))
    dialog = dialog_of("slope", OUTPUT=FOLDER / "slope.tif")
    choose(unit := box_of(dialog, "UNIT", QComboBox), "Percent")
    seen = {"units": items_of(unit), "unit": values_in(dialog)["UNIT"]}
    press_run(dialog)
    seen["slope"] = [each.name() for each in layers(QgsRasterLayer)]

    dialog = dialog_of("detectfeatures", INPUT=dem.id(), OUTPUT=FOLDER / "pits.gpkg")
    classes, score = box_of(dialog, "CLASSES", QgsCheckableComboBox), box_of(dialog, "THRESHOLD", QgsDoubleSpinBox)
    seen["empty"], seen["classes"] = [classes.lineEdit().text(), score.text()], items_of(classes)
    box_of(dialog, "MODEL", QgsFileWidget).setFilePath(str(FOLDER / "forest.fwmodel"))
    seen["classes of a forest"] = items_of(classes)
    box_of(dialog, "MODEL", QgsFileWidget).setFilePath("")
    classes.setCheckedItems(["pit", "ring"])
    score.selectAll()
    QTest.keyClicks(score, "0.3\t")
    picture("ticks", dialog)
    press_run(dialog)
    rows = list(next(each for each in layers(QgsVectorLayer) if "pits" in each.source()).getFeatures())
    seen["found"], seen["search"] = sorted({row["class"] for row in rows}), rows[0]["search"]

    dialog = dialog_of("susceptibility", INPUT=dem.id(), LEAVE_OUT="Aspect; 2")
    seen["factors"] = items_of(box_of(dialog, "LEAVE_OUT", QgsCheckableComboBox))
    seen["left out"] = values_in(dialog)["LEAVE_OUT"]
    dialog.close()
    project.addMapLayer(register := QgsVectorLayer(str(SAMPLE / "sample.gpkg|layername=detections"), "Polygons"))
    dialog = dialog_of("landmask", TRAINING=register.id(), FIELD="status")
    seen["values"] = items_of(box_of(dialog, "SUITABLE", QgsCheckableComboBox))
    dialog.close()
    seen["nothing ticked"] = [
        _runs_unticked(*each) for each in (("reliefpictures", "PICTURES"), ("terrainfrompoints", "CLASSES"))
    ]
    seen["error"] = run("skyviewfactor", INPUT=dem.id(), RADIUS=900)[1]
    return seen


def _runs_unticked(name, parameter):
    dialog = dialog_of(name)
    box_of(dialog, parameter, QgsCheckableComboBox).deselectAllOptions()
    is_accepted = dialog.algorithm().parameterDefinition(parameter).checkValueIsAcceptable(values_in(dialog)[parameter])
    dialog.close()
    return is_accepted


def model_designer():
    """A step keeps its fixed words when its dialog is opened and accepted."""
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog

    model, seen = QgsProcessingModelAlgorithm(), {}
    for name in ("slope", "detectfeatures", "reliefpictures"):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"fieldwalker:{name}")
        dialog = ModelerParametersDialog(algorithm, model)
        dialog.show()
        picture(f"modeler_{name}", dialog)
        sources = dialog.createAlgorithm().parameterSources()
        seen |= {key: each[0].staticValue() for key, each in sources.items() if key in ("UNIT", "PICTURES")}
        dialog.close()
    return seen


def batch_dialog():
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    dialog = BatchAlgorithmDialog(QgsApplication.processingRegistry().createAlgorithmById("fieldwalker:detectfeatures"))
    dialog.show()
    picture("batch", dialog)
    row = {
        each.parameterDefinition().name(): each.parameterValue()
        for each in filter(None, dialog.mainWidget().wrappers[0])
    }
    dialog.close()
    return [row[name] for name in ("DEVICE", "CLASSES", "THRESHOLD")]


STEPS = (walk_through, toolbox, every_dialog, lists_and_ticks, model_designer, batch_dialog)
QTimer.singleShot(0, lambda: take_steps({each.__name__: each for each in STEPS}))
