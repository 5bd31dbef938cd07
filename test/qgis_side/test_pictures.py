import numpy as np
import processing
import pytest
from qgis.core import QgsRasterLayer, QgsVectorLayer

from harness import run
from helpers import box_at, mound_field, read_raster, write_raster, write_vector


@pytest.fixture
def dem(project, tmp_path):
    layer = QgsRasterLayer(str(write_raster(tmp_path / "dtm.tif", mound_field())), "Heath: 2021")
    for each in (layer, QgsVectorLayer(str(write_vector(tmp_path / "a.gpkg", [box_at(0, 9)])), "Sites")):
        project.layerTreeRoot().insertLayer(0, project.addMapLayer(each, False))
    return layer


def names_in(project):
    return [node.name() for node in project.layerTreeRoot().findLayers()]


def test_pictures_load_between_the_vectors_and_the_dem_with_their_names_and_captions(dem, project, tmp_path):
    processing.runAndLoadResults("fieldwalker:slrm", {"INPUT": dem, "RADIUS": 12, "OUTPUT": "TEMPORARY_OUTPUT"})
    several = {"PICTURES": ["crim", "slope"], "FILE_FORMAT": "png", "LOAD": True, "OUTPUT": str(tmp_path / "all")}
    results = processing.runAndLoadResults("fieldwalker:reliefpictures", {"INPUT": dem, **several})
    first, *pictures, last = names_in(project)
    assert (first, last) == ("Sites", "Heath: 2021") and len(results["FILES"]) == 2 and project.count() == 5
    assert sorted(pictures) == ["Heath_ 2021_crim_R10", "Heath_ 2021_slope", "Heath_ 2021_slrm_R12"]
    (layer,) = project.mapLayersByName(pictures[-1])
    assert layer.metadata().abstract().startswith("Simple local relief model (SLRM) in metres, with a radius of 12 m.")


def test_a_table_of_layers_as_the_dialog_and_a_script_give_it(dem, tmp_path):
    flat = ["slrm", "-0.3", "0,3", "overlay", "60", "", "hillshade", "1%", "1%", None, None, None, *[""] * 6]
    run("blendrelief", INPUT=dem, LAYERS=flat, OUTPUT=tmp_path / "a.png")
    run(
        "blendrelief",
        INPUT=dem,
        LAYERS=[["slrm", -0.3, 0.3, "overlay", 60], ["hillshade", "1%", "1%"]],
        OUTPUT=tmp_path / "b.png",
    )
    run("blendrelief", INPUT=dem, LAYERS=[""] * 6, OUTPUT=tmp_path / "vat.png")
    first, second, preset = (read_raster(tmp_path / f"{name}.png") for name in ("a", "b", "vat"))
    assert np.array_equal(first, second) and not np.array_equal(first, preset)
