"""The examples for the QGIS console, as today's pages and as the released ones show them."""

import shutil

import processing
import pytest
from qgis.core import QgsVectorLayer

import fieldwalker as fw

from examples import DOCS, RELEASED, examples_in, run_examples
from helpers import box_at, write_vector

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("page", [DOCS / "scripting.md", RELEASED], ids=["today", "released"])
def test_the_mound_forest_from_the_console(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(page, "The QGIS console")["mounds"].featureCount() > 10


def test_the_library_reads_a_shapefiles_accents_after_qgis_has_opened_it(tmp_path):
    path = write_vector(tmp_path / "sites.shp", [box_at(0, 10)], site_note=["Grabhügel č"])
    assert QgsVectorLayer(str(path)).isValid()
    assert fw.Detections.of(path)["site_note"].tolist() == ["Grabhügel č"]


@pytest.mark.training
def test_ranking_channels(kilns, tmp_path, monkeypatch):
    """The example as it stands, but for smaller tiles, one epoch and no download."""
    assert examples_in(DOCS / "training.md") == examples_in(RELEASED, "Ranking channels")
    monkeypatch.chdir(tmp_path)
    shutil.copy(kilns.dem, "simulated.tif")
    shutil.copy(kilns.labels, "simulated.gpkg")
    small = {
        "fieldwalker:maketrainingtiles": {"TILE_SIZE": 64},
        "fieldwalker:traindetector": {"EPOCHS": 1, "PRETRAINED": False},
    }
    run = processing.run
    monkeypatch.setattr(processing, "run", lambda algorithm, values: run(algorithm, values | small[algorithm]))
    f1 = run_examples(DOCS / "training.md")["f1"]
    assert len(f1) == 3 and max(f1.values()) > 0.3
