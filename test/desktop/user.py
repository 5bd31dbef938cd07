"""A user's steps in desktop QGIS, which runs this file."""

import processing
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsRasterLayer,
    QgsTask,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt, QThreadPool, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface, plugins

from desktop_user import FOLDER, dialog_of, layers, press_run, project, run, take_steps, wait


def open_panel(layer):
    iface.setActiveLayer(layer)
    plugins["fieldwalker"]._desktop.show_panel()
    wait(0.3)
    return plugins["fieldwalker"]._desktop.panel


def a_picture_is_active():
    run("mosaictiles", FOLDER=FOLDER / "tiles", OUTPUT=FOLDER / "mosaic.vrt")
    run("vat")
    picture, dialog = iface.activeLayer(), dialog_of("detectfeatures")
    preselected = project.mapLayer(dialog.createProcessingParameters()["INPUT"]).name()
    results, _ = press_run(dialog)
    return {
        "active": picture.name(),
        "preselected": preselected,
        "count": results.get("DETECTION_COUNT"),
        "on the picture": run("detectfeatures", INPUT=picture)[1],
        "in the panel": open_panel(layers(QgsVectorLayer)[0]).settings.dem.currentLayer().name(),
    }


def close_ups():
    seen = {}
    run("detectfeatures", INPUT=FOLDER / "whole.tif", OUTPUT=FOLDER / "close.gpkg")
    for name in ("whole.tif", "mosaic.vrt"):
        dem = project.addMapLayer(QgsRasterLayer(str(FOLDER / name), name))
        panel = open_panel(layers(QgsVectorLayer)[0])
        panel.settings.dem.setLayer(dem)
        wait(0.5)
        seen[name] = panel.close_up.view.heights
    iface.mainWindow().grab().save(str(FOLDER / "review.png"))
    return seen | {"title": panel.title.text()}


def a_temporary_layer_outlives_its_thread():
    # Threads end after 30 s without work.
    pool, seen = QgsApplication.taskManager().findChild(QThreadPool), {}
    pool.setExpiryTimeout(50)
    for name in ("coded", "custom"):
        project.clear()
        run("detectfeatures", INPUT=FOLDER / f"{name}.tif")
        wait(1.5)
        results, log = run(
            "scoredetections", DETECTIONS=layers(QgsVectorLayer)[0], LABELS=FOLDER / f"{name}_register.gpkg"
        )
        seen[name] = results.get("HITS", log)
    project.clear()
    values = {"INPUT": str(FOLDER / "coded_register.gpkg"), "TARGET_CRS": "EPSG:32735"}
    points = processing.run("native:reprojectlayer", values | {"OUTPUT": str(FOLDER / "points.gpkg")})["OUTPUT"]
    QgsCoordinateReferenceSystem.invalidateCache()
    made = []
    task = QgsTask.fromFunction("", lambda _: made.append(QgsCoordinateReferenceSystem("EPSG:32735")))
    QgsApplication.taskManager().addTask(task)
    wait(1.5)
    layer = project.addMapLayer(QgsVectorLayer(points).materialize(QgsFeatureRequest()))
    layer.setCrs(made[0])
    results, log = run("scoredetections", DETECTIONS=layer, LABELS=FOLDER / "coded_register.gpkg")
    seen["another tool's"] = results.get("HITS", log) if not made[0].toWkt() else "its CRS was not lost"
    pool.setExpiryTimeout(30_000)
    return seen


def searching_again(suffix):
    search = {"INPUT": FOLDER / "whole.tif", "OUTPUT": FOLDER / f"survey.{suffix}"}
    run("detectfeatures", **search, THRESHOLD=0.05)
    (layer,) = layers(QgsVectorLayer)
    layer.setName("My survey")
    panel = open_panel(layer)
    QTest.keyClicks(panel.close_up, "ar")

    layer.startEditing()
    drawn = QgsFeature(layer.fields())
    drawn.setGeometry(QgsGeometry.fromWkt("POINT (500200 5539800)").buffer(6, 8))
    layer.addFeature(drawn)
    seen = {"while editing": run("detectfeatures", **search)[1]}
    layer.commitChanges()
    seen["editing begun"] = press_run(dialog_of("detectfeatures", **search), layer.startEditing)[1]
    layer.rollBack()

    seen["log"] = run("detectfeatures", **search)[1]
    seen["layers"] = [each.name() for each in layers(QgsVectorLayer)]
    panel.form.note.setText("after the search")
    QTest.keyClicks(panel.close_up, "u")
    panel.form.note.setText("x" * 300)
    QTest.keyClick(panel.close_up, Qt.Key.Key_A)
    seen["long note"], seen["counts"] = panel.message.text(), panel.counts.text()
    return seen


def a_table_is_named():
    run("detectfeatures", INPUT=FOLDER / "whole.tif", OUTPUT=FOLDER / "project.gpkg")
    run("detectfeatures", INPUT=FOLDER / "whole.tif", OUTPUT=f"{FOLDER / 'project.gpkg'}|layername=again")
    return sorted((each.source().rpartition("=")[2], each.featureCount()) for each in layers(QgsVectorLayer))


STEPS = {
    **{
        each.__name__: each
        for each in (a_temporary_layer_outlives_its_thread, a_picture_is_active, close_ups, a_table_is_named)
    },
    **{f"searching_again_{suffix}": lambda suffix=suffix: searching_again(suffix) for suffix in ("gpkg", "shp")},
}


QTimer.singleShot(0, lambda: take_steps(STEPS))
