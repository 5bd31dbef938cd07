import shutil
from contextlib import suppress
from itertools import product

import numpy as np
import processing
import pyogrio
import pytest
import shapely
from affine import Affine
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsDatumTransform,
    QgsField,
    QgsPointXY,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType
from rasterio.warp import transform_bounds

from awkward import VARIANTS
from harness import plain, run
from helpers import (
    MOUNDS,
    NORTH,
    UTM,
    WEST,
    box_at,
    centres,
    files_in,
    mound_centres,
    mound_field,
    read_raster,
    read_vector,
    write_raster,
    write_vector,
)

pytestmark = pytest.mark.usefixtures("project")


def labels_counted(survey, labels, **values):
    result = run("scoredetections", DETECTIONS=survey.labels, LABELS=labels, **values)
    assert result["MISSES"] == 0
    return result["HITS"]


def in_project(layer):
    assert layer.isValid()
    return QgsProject.instance().addMapLayer(layer)


@pytest.mark.parametrize("variant", VARIANTS)
def test_awkward_dems_arrive_intact(variant, tmp_path):
    path = str(VARIANTS[variant](tmp_path))
    layer = QgsRasterLayer(f"/vsizip/{path}/tiles/plain.tif" if variant == "zipped" else path)
    found = run("moundcandidates", INPUT=layer, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    overlay = QgsCoordinateTransform(found.crs(), layer.crs(), QgsProject.instance())
    assert layer.extent().contains(overlay.transformBoundingBox(found.extent()))
    assert sorted(feature["height"] for feature in found.getFeatures()) == pytest.approx([0.8, 1, 1.2, 1.5], rel=0.1)


def test_the_crs_nodata_band_and_unit_set_in_qgis_count(tmp_path):
    feet = mound_field() / np.float32(0.3048)
    feet[:, 240:] = 12345
    layer = QgsRasterLayer(str(write_raster(tmp_path / "dem.tif", np.stack([feet * 0, feet]), crs=None)))
    layer.setCrs(QgsCoordinateReferenceSystem(UTM))
    layer.dataProvider().setUserNoDataValue(2, [QgsRasterRange(12345, 12345)])
    result = run("moundcandidates", INPUT=layer, BAND=2, HEIGHT_UNIT="feet", OUTPUT="TEMPORARY_OUTPUT")
    assert result["OUTPUT"].crs().authid() == UTM
    assert result["SEARCHED_KM2"] == pytest.approx(240 * 256 / 1e6, abs=1e-4)
    assert max(feature["height"] for feature in result["OUTPUT"].getFeatures()) == pytest.approx(1.5, rel=0.1)


def test_a_path_is_not_opened_by_qgis_unless_it_is_a_layer_of_the_project(tmp_path):
    path = write_raster(tmp_path / "dem.tif", mound_field(), crs=None)
    assert not run("moundcandidates", INPUT=path, OUTPUT="memory:")["OUTPUT"].crs().isValid()
    QgsProject.instance().clear()
    assert files_in(tmp_path) == ["dem.tif"]
    in_project(QgsRasterLayer(str(path))).setCrs(QgsCoordinateReferenceSystem(UTM))
    assert run("moundcandidates", INPUT=path, OUTPUT="memory:")["OUTPUT"].crs().authid() == UTM


def test_an_extent_in_any_crs_clips_and_a_useless_one_is_refused(tmp_path):
    def count(extent):
        return run("moundcandidates", INPUT=dem, EXTENT=extent, OUTPUT="memory:")["CANDIDATE_COUNT"]

    dem = write_raster(tmp_path / "dem.tif", mound_field())
    west_half = f"{WEST - 50},{WEST + 105},{NORTH - 250},{NORTH - 20} [{UTM}]"
    left, bottom, right, top = transform_bounds(UTM, "EPSG:4326", WEST + 100, NORTH - 160, WEST + 160, NORTH - 100)
    assert (count(west_half), count(f"{left},{right},{bottom},{top} [EPSG:4326]")) == (2, 1)
    for extent, message in {
        "5,5,7,9 [EPSG:4326]": "extent is empty",
        "5,6,7,9 [EPSG:4326]": "around 5.50 E, 8.00 N",
    }.items():
        with pytest.raises(QgsProcessingException, match=message):
            count(extent)


def test_a_raster_without_a_file_is_exported(tmp_path):
    dem = in_project(QgsRasterLayer(str(write_raster(tmp_path / "dem.tif", mound_field())), "dem"))
    virtual = processing.run("native:virtualrastercalc", {"LAYERS": [dem], "EXPRESSION": '"dem@1" + 5'})["OUTPUT"]
    assert virtual.providerType() == "virtualraster"
    assert run("moundcandidates", INPUT=virtual, OUTPUT="TEMPORARY_OUTPUT")["CANDIDATE_COUNT"] == 4


def test_vectors_are_used_as_qgis_shows_them(survey, tmp_path):
    layer = in_project(QgsVectorLayer(str(shutil.copy(survey.labels, tmp_path)), "mounds"))
    assert labels_counted(survey, layer) == 24
    layer.selectByIds([1, 2, 3])
    assert labels_counted(survey, QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)) == 3
    layer.setSubsetString("fid <= 7")
    assert labels_counted(survey, layer) == 7
    layer.setSubsetString("")
    layer.startEditing()
    layer.deleteFeatures([1, 2])
    assert labels_counted(survey, layer) == 22
    layer.rollBack()
    memory = processing.run("native:reprojectlayer", {"INPUT": layer, "TARGET_CRS": "EPSG:4326", "OUTPUT": "memory:"})
    assert labels_counted(survey, memory["OUTPUT"]) == 24


def test_one_layer_of_a_geopackage_with_an_assigned_crs_and_a_virtual_field(survey, tmp_path):
    shapes = read_vector(survey.labels)[0]
    for name, count in (("first", 2), ("second", 5)):
        write_vector(tmp_path / "sites.gpkg", shapes[:count], "EPSG:3857", layer=name)
    layer = QgsVectorLayer(f"{tmp_path / 'sites.gpkg'}|layername=second")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32627"))
    assert labels_counted(survey, layer) == 5
    layer.addExpressionField("$id", QgsField("merit", QMetaType.Type.Int))
    assert run("scoredetections", DETECTIONS=layer, LABELS=survey.labels, SCORE_FIELD="merit", THRESHOLD=4)["HITS"] == 2


def test_csv_points_with_semicolons_and_decimal_commas(survey, tmp_path):
    rows = [f"=1+1;{x:.2f};{y:.2f}".replace(".", ",") for x, y in centres(read_vector(survey.labels)[0])]
    (tmp_path / "sites.csv").write_text("\n".join(["name;x;y", *rows, "lost;;"]))
    uri = f"{(tmp_path / 'sites.csv').as_uri()}?delimiter=;&decimalPoint=,&xField=x&yField=y&crs=EPSG:32627"
    assert labels_counted(survey, QgsVectorLayer(uri, "sites", "delimitedtext")) == 24


def test_the_dem_of_one_merged_search_leaves_the_others_labels_in(survey, tmp_path):
    halves = [f"{west},{west + 350},5300000,5300700 [EPSG:32627]" for west in (500_000, 500_350)]
    parts = [run("moundcandidates", INPUT=survey.dem, EXTENT=half, OUTPUT="memory:")["OUTPUT"] for half in halves]
    merged = processing.run("native:mergevectorlayers", {"LAYERS": parts, "OUTPUT": "memory:"})["OUTPUT"]
    values = {"CANDIDATES": merged, "LABELS": survey.labels, "TREES": 20, "OUTPUT": tmp_path / "m.fwmodel"}
    result = run("trainmoundforest", INPUT=survey.dem, EXTENT=halves[0], **values)
    assert result["HITS"] + result["MISSES"] == 24 and result["LABELS_WITH_CANDIDATE"] > 20


def test_merged_candidates_keep_their_settings_and_add_their_areas(survey, tmp_path):
    other = run(
        "moundcandidates", INPUT=write_raster(tmp_path / "dem.tif", mound_field()), OUTPUT=tmp_path / "other.gpkg"
    )
    layers = {"LAYERS": [str(survey.candidates), other["OUTPUT"]], "OUTPUT": "memory:"}
    merged = processing.run("native:mergevectorlayers", layers)["OUTPUT"]
    mounds = run("classifymounds", CANDIDATES=merged, MODEL=survey.model, THRESHOLD=0, OUTPUT="memory:")["OUTPUT"]
    result = run("scoredetections", DETECTIONS=mounds, LABELS=survey.labels)
    assert result["FALSE_ALARMS"] / result["FALSE_ALARMS_PER_KM2"] == pytest.approx(0.49 + 0.0655)


@pytest.mark.parametrize("name", ["Mohyly č. 1.gpkg", "Mohyly č. 1.shp", "a.geojson", "a.fgb", "gpkg's.gpkg"])
def test_candidates_survive_any_format(name, survey, tmp_path):
    folder = tmp_path / "Mohyly č. 1"
    candidates = run("moundcandidates", INPUT=survey.dem, OUTPUT=folder / name)["OUTPUT"]
    assert candidates == str(folder / name) and not any(each.startswith(".") for each in files_in(folder))

    def scores(source):
        mounds = run("classifymounds", CANDIDATES=source, MODEL=survey.model, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
        return [(feature["score"], feature["diameter"]) for feature in mounds.getFeatures()]

    assert scores(candidates) == scores(survey.candidates) != []


def test_a_table_is_added_to_a_geopackage_but_never_replaces_an_input(survey, tmp_path):
    path = shutil.copy(survey.candidates, tmp_path)

    def classify(output):
        return run("classifymounds", CANDIDATES=path, MODEL=survey.model, OUTPUT=output)

    for output in (path, f"ogr:dbname='{path}' table=\"candidates\" (geom)", survey.model):
        with pytest.raises(QgsProcessingException, match="also an input"):
            classify(output)
    count = classify(f"ogr:dbname='{path}' table=\"mounds\" (geom)")["MOUND_COUNT"]
    assert list(pyogrio.list_layers(path)[:, 0]) == ["candidates", "searched", "mounds"]
    assert len(read_vector(path, "mounds")[0]) == count > 0


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp"])
def test_running_again_over_a_loaded_result_shows_the_new_one(name, survey, tmp_path):
    for threshold in (0, 0.9):
        values = {"CANDIDATES": survey.candidates, "MODEL": survey.model, "THRESHOLD": threshold}
        result = run("classifymounds", OUTPUT=tmp_path / name, **values)
        layer = in_project(QgsVectorLayer(result["OUTPUT"]))
        assert len(list(layer.getFeatures())) == layer.featureCount() == result["MOUND_COUNT"]


@pytest.mark.parametrize("destination", ["TEMPORARY_OUTPUT", "mounds.gpkg", "mounds.shp"])
def test_results_load_named_and_styled(destination, survey, tmp_path):
    target = destination if destination.isupper() else str(tmp_path / destination)
    values = {"CANDIDATES": str(survey.candidates), "MODEL": str(survey.model)}
    output = QgsProcessingOutputLayerDefinition(target, QgsProject.instance())
    processing.runAndLoadResults("fieldwalker:classifymounds", values | {"OUTPUT": output})
    (layer,) = QgsProject.instance().mapLayers().values()
    assert layer.name() in ("Likely mounds", "mounds")
    assert '"score"' in layer.renderer().classAttribute() and layer.labelsEnabled()


@pytest.mark.parametrize("chosen", ["by QGIS", "forward", "backward", "by way of the map"])
@pytest.mark.parametrize(
    ("dem_crs", "sites_crs", "corner"), [(25829, 23029, (560_000, 4_700_000)), (5514, 4326, (-700_000, -1_050_000))]
)
def test_sites_lie_where_the_projects_transformation_draws_them(chosen, dem_crs, sites_crs, corner, project, tmp_path):
    dem = write_raster(
        tmp_path / "dem.tif", mound_field(), Affine(1, 0, corner[0], 0, -1, corner[1]), f"EPSG:{dem_crs}"
    )
    ours, theirs, mercator = (QgsCoordinateReferenceSystem(f"EPSG:{code}") for code in (dem_crs, sites_crs, 3857))
    on_map, context = mercator if chosen == "by way of the map" else ours, project.transformContext()
    if chosen != "by QGIS":
        pair = {"forward": (theirs, ours), "backward": (ours, theirs)}.get(
            chosen, (theirs if sites_crs != 4326 else ours, mercator)
        )
        # The last one on offer is not what PROJ would take.
        offered = [each for each in QgsDatumTransform.operations(*pair) if each.isAvailable and "helmert" in each.proj]
        context.addCoordinateOperation(*pair, offered[-1].proj)
    project.setTransformContext(context)
    project.setCrs(on_map)
    mounds = [QgsPointXY(*each) for each in mound_centres() - (WEST, NORTH) + corner]
    there, back = (QgsCoordinateTransform(*pair, project) for pair in ((ours, on_map), (theirs, on_map)))
    drawn = [back.transform(there.transform(each), Qgis.TransformDirection.Reverse) for each in mounds]
    sites = write_vector(
        tmp_path / "sites.gpkg", [shapely.Point(each.x(), each.y()) for each in drawn], theirs.authid()
    )

    finds = run("detectfeatures", INPUT=dem, OUTPUT=tmp_path / "finds.gpkg")["OUTPUT"]
    outcomes = run("scoredetections", DETECTIONS=finds, LABELS=sites, OUTPUT=tmp_path / "o.gpkg")["OUTPUT"]
    assert read_vector(outcomes)[1]["distance"].max() < 0.5
    hours = read_raster(run("walkingtime", INPUT=dem, TARGETS=sites, OUTPUT=tmp_path / "hours.tif")["OUTPUT"])
    assert (
        max(hours[int(south) - 1 : int(south) + 1, int(east) - 1 : int(east) + 1].min() for east, south, _, _ in MOUNDS)
        == 0
    )


@pytest.mark.parametrize("name", ["a.kml", "a.csv", "a.xlsx", "a.gml", "a.tab", "a.sqlite", "a.gpkg|layername=b", "a"])
def test_detections_go_to_any_format_again_and_again(name, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    for _ in range(1 if name == "a.sqlite" else 2):
        written = run("detectfeatures", INPUT=dem, OUTPUT=f"{tmp_path}/{name}")["OUTPUT"]
        assert len(list(QgsVectorLayer(written).getFeatures())) == 4


def test_a_review_in_a_format_that_qgis_converts_to_is_not_replaced(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    shapes = shapely.buffer(shapely.points(mound_centres()), 8)
    write_vector(tmp_path / "a.sqlite", shapes, layer="mounds", verdict=["accepted"] * 4)
    for output in (tmp_path / "a.sqlite", f"ogr:dbname='{tmp_path / 'a.sqlite'}' table=\"mounds\" (geom)"):
        with pytest.raises(QgsProcessingException, match="contains verdicts"):
            run("detectfeatures", INPUT=dem, OUTPUT=output)


class Impatient(QgsProcessingFeedback):
    """Cancels after a line of the log, once it has been asked so many more times, as it is for each copied row."""

    def __init__(self, moment, checks):
        super().__init__()
        self.moment, self.checks, self.is_counting = moment, checks, False

    def pushInfo(self, text):
        self.is_counting |= self.moment in text

    def isCanceled(self):
        self.checks -= self.is_counting
        return self.checks < 0


def test_a_cancel_at_any_moment_leaves_a_whole_table(survey, tmp_path):
    def values(path, threshold):
        output = f"ogr:dbname='{path}' table=\"mounds\" (geom)"
        return plain({"CANDIDATES": survey.candidates, "MODEL": survey.model, "THRESHOLD": threshold, "OUTPUT": output})

    before = write_vector(tmp_path / "project.gpkg", [shapely.Point(WEST, NORTH)], layer="trenches")
    many, few = (run("classifymounds", **values(before, threshold))["MOUND_COUNT"] for threshold in (0, 0.9))
    moments = [*product(("Likely mounds: ", "The table mounds"), (0, 10, many // 2)), ("never", 0)]
    counts = set()
    for index, (moment, checks) in enumerate(moments):
        path = shutil.copy(before, tmp_path / f"{index}.gpkg")
        with suppress(QgsProcessingException):
            processing.run("fieldwalker:classifymounds", values(path, 0), feedback=Impatient(moment, checks))
        assert len(read_vector(path, "trenches")[0]) == 1
        counts.add(len(read_vector(path, "mounds")[0]))
    assert many in counts and counts <= {few, many}


def test_a_temporary_layer_and_a_selection_know_their_searched_ground(tmp_path):
    dem, west = (
        write_raster(tmp_path / "dem.tif", mound_field()),
        write_vector(tmp_path / "west.gpkg", [box_at(0, 100)]),
    )
    labels = write_vector(tmp_path / "labels.gpkg", shapely.points(mound_centres()))
    finds = in_project(run("detectfeatures", INPUT=dem, MASK=west, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"])
    kept = run("filterdetections", INPUT=dem, DETECTIONS=finds, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    finds.selectByIds([1])
    for layer, hits in ((finds, 2), (kept, 2), (QgsProcessingFeatureSourceDefinition(finds.id(), True), 1)):
        result = run("scoredetections", DETECTIONS=layer, LABELS=labels)
        assert (result["HITS"], result["MISSES"]) == (hits, 2 - hits)
