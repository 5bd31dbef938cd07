"""The library's examples, as today's pages and as the released ones show them."""

import shutil

import numpy as np
import pytest

import fieldwalker as fw

from examples import DOCS, RELEASED, examples_in, run_examples
from helpers import read_vector
from usual_calls import as_point_cloud, land_cover


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_reference_has_a_working_example_of_every_function(survey, tmp_path):
    shutil.copy(survey.dem, "dem.tif")
    shutil.copy(survey.labels, "labels.gpkg")
    (tmp_path / "tiles").mkdir()
    shutil.copy(survey.dem, "tiles")
    as_point_cloud(survey.dem, tmp_path)
    land_cover(survey.dem, survey.labels, tmp_path)

    code = "".join(examples_in(DOCS / "python.md"))
    public = [*fw.FUNCTIONS, *(f"relief.{name}" for name in fw.relief.__all__)]
    assert [name for name in public if f"fw.{name}(" not in code] == []
    names = run_examples(DOCS / "python.md")
    assert names["svf"].shape == names["heights"].shape and len(names["shades"]) == 8
    assert names["figures"].ap > 0.8 and fw.score(names["mounds"], "labels.gpkg").recall > 0.8
    assert names["score"].recall > 0.5 and (tmp_path / "masked.tif").exists()


def test_the_readme(survey):
    shutil.copy(survey.dem, "dtm.tif")
    found = run_examples(DOCS.parent / "README.md")["found"]
    assert len(found) == len(read_vector("found.gpkg", "detections")[0]) > 0


@pytest.mark.parametrize(("page", "heading"), [(DOCS / "relief.md", "From Python"), (RELEASED, "Relief from Python")])
def test_the_example_of_relief(page, heading):
    np.testing.assert_allclose(run_examples(page, heading)["dominance"], np.ones((200, 200)), rtol=1e-5)


def test_the_released_script_for_the_library():
    names = run_examples(RELEASED, "Python without QGIS")
    assert names["figures"]["ap"] > 0.8 and len(read_vector("mounds.gpkg", "detections")[0]) > 15
    assert names["found"]["detection_count"] == len(read_vector("finds.gpkg", "detections")[0]) > 0
