"""A desk-based assessment by mouse and keyboard, from a folder of tiles to a gazetteer and back from the field."""

import json

import numpy as np
from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgsDoubleSpinBox
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QComboBox
from qgis.utils import iface, plugins

from desktop_clicks import (
    RIGHT,
    box_of,
    browse,
    canvas,
    choose,
    click,
    click_map,
    clicks,
    look_at,
    make_result,
    picture,
)
from desktop_user import FOLDER, layers, project, take_steps, wait

PLACES = json.loads((FOLDER / "places.json").read_text())
seen = {}


def survey(desktop):
    project.addMapLayers([QgsVectorLayer(str(FOLDER / f"{name}.gpkg"), name) for name in ("road", "register")])
    wait(0.3)
    click(iface.pluginToolBar().widgetForAction(desktop.buttons[0]))
    dialog = desktop.survey_dialog
    browse(dialog, "FOLDER", FOLDER / "tiles")
    seen["clicks for a folder"] = len(clicks) + 1
    choose(box_of(dialog, "MASK", QComboBox), "road")
    buffer = box_of(dialog, "BUFFER", QgsDoubleSpinBox)
    buffer.selectAll()
    QTest.keyClicks(buffer, "400\t")
    choose(box_of(dialog, "REGISTER", QComboBox), "register")
    picture("1_dialog", dialog)
    click(dialog.runButton())
    seen["clicks"] = len(clicks)
    wait(120, lambda: desktop.panel is not None or (dialog.runButton().isEnabled() and wait(2)))
    # What a screen of 768 pixels leaves beside its task bar and the title.
    iface.mainWindow().resize(1366, 690)
    picture("2_survey")
    seen["layers"] = [each.name() for each in project.layerTreeRoot().layerOrder()]
    seen["message"] = iface.messageBar().currentItem().text()
    seen["dialog is open"] = any(
        hasattr(each, "runButton") and each.isVisible() for each in QApplication.topLevelWidgets()
    )
    seen["window"] = iface.mainWindow().height()
    seen["wide view"] = float(np.nanmin(desktop.panel.close_up.wide.heights))
    seen["DEM"] = desktop.panel.settings.dem.currentText()


def review(panel):
    panel.settings.reviewer.setText("A. Reviewer")
    QTest.keyClicks(QApplication.focusWidget() or panel.close_up, "aa")
    picture("3_review")
    click(panel.list.viewport(), panel.list.visualRect(panel.list.model().index(1, 1)).center())
    seen["list moves map"] = canvas.center().distance(panel.review.current.geometry().centroid().asPoint())
    seen["highlight"] = panel.map.highlight.asGeometry().contains(canvas.center())

    look_at(*PLACES["known"])
    click_map(*PLACES["known"])
    seen["record"] = panel.record.toPlainText()
    seen["map moves list"] = panel.list.currentIndex().siblingAtColumn(4).data()
    QTest.keyClicks(panel.form.site_type, "mamoa")
    QTest.keyClicks(panel.form.note, "=robbed <b>twice</b>")
    picture("4_known")
    click(panel.verdict_buttons[0])

    x, y = PLACES["new"]
    look_at(x, y)
    click_map(x, y)
    click(panel.outlines.redraw)
    for east, north in ((12, 0), (0, 8), (-12, 0), (0, -8)):
        click_map(x + east, y + north)
    click_map(x, y, RIGHT)
    wait(60, lambda: panel.outlines.task is None)
    seen["redrawn"] = panel.review.current["site_id"]
    click(panel.verdict_buttons[2])

    choose(panel.filters.only, "In the register")
    seen["not seen"] = [panel.review.rows[each].entry for each in panel.review.queue]
    look_at(*PLACES["missed"])
    click_map(*PLACES["missed entry"])
    picture("5_not_seen")
    click(panel.outlines.add)
    click_map(*PLACES["missed"])
    wait(60, lambda: panel.outlines.task is None)
    seen["added"] = panel.message.text()
    picture("6_added")
    seen["still not seen"] = [each.entry for each in panel.review.rows.values() if each.status == "not_seen"]
    QTest.keyClicks(panel.close_up, "n" + "r" * panel.review.remaining)

    choose(panel.filters.only, "Not reviewed")
    click(panel.tabs.tabBar(), panel.tabs.tabBar().tabRect(1).center())
    wait(0.6)
    for index in (panel.grid.count() - 1, panel.grid.count() - 2):
        click(panel.grid.viewport(), panel.grid.visualItemRect(panel.grid.item(index)).center())
    QTest.keyClicks(panel.grid, "r")
    click(panel.grid.viewport(), panel.grid.visualItemRect(panel.grid.item(0)).center())
    picture("7_grid")


def visit(folder):
    """QField reads a project with QGIS's own library."""
    phone = QgsProject()
    phone.read(f"{folder}/fieldwork.qgs")
    sites = phone.mapLayer("fieldwork_sites")
    sites.startEditing()
    row = next(sites.getFeatures(f"site_id = '{seen['redrawn']}'"))
    sites.changeAttributeValue(row.id(), sites.fields().indexOf("visit"), "confirmed")
    sites.commitChanges()
    phone.clear()


def whole_job():
    desktop = plugins["fieldwalker"]._desktop
    survey(desktop)
    review(desktop.panel)
    seen["gazetteer"] = make_result(desktop.panel, 0)
    seen["package"] = make_result(desktop.panel, 1)
    visit(folder := seen["package"]["OUTPUT"])
    seen["visits"] = make_result(desktop.panel, 2, lambda dialog: browse(dialog, "PACKAGE", folder))
    seen["verdicts"] = [each.verdict for each in desktop.panel.review.verdicts.values()]
    return seen


def the_field_project():
    project.read(f"{seen['package']['OUTPUT']}/fieldwork.qgs")
    plugins["fieldwalker"]._desktop.panel.hide()
    sites = project.mapLayer("fieldwork_sites")
    picture("9_field_project")
    sites.startEditing()
    form = iface.getFeatureForm(sites, sites.getFeature(1))
    form.show()
    picture("9_field_form", form)
    form.close()
    return {"shown": canvas.extent().contains(sites.extent()), "layers": len(layers(QgsVectorLayer))}


QTimer.singleShot(0, lambda: take_steps({"job": whole_job, "field": the_field_project}))
