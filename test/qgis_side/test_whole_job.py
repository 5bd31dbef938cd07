"""A road across the Laboreiro plateau, with a register that is partly wrong, in desktop QGIS."""

import json
import shutil

import docx
import numpy as np
import pytest
import shapely

import fieldwalker as fw

from desktop_run import seen_by
from helpers import centres, read_vector, write_vector

PORTUGAL = "EPSG:3763"
# Rows of the mounds: two that the detector finds, and one that it does not.
KNOWN, NEW, MISSED = 5, 6, 7


@pytest.fixture(scope="module")
def folder(real_data, tmp_path_factory):
    """A third of the mounds is not in the register, the rest lie about 10 m off, and two entries are of nothing."""
    folder, data = tmp_path_factory.mktemp("job"), real_data("laboreiro-mounds")
    shutil.copytree(data / "patches", folder / "tiles")
    mounds = centres(read_vector(data / "mounds.gpkg")[0])
    line = mounds[np.argsort(mounds[:, 1])[[4, 14, 24, 34]]]
    write_vector(folder / "road.gpkg", [shapely.LineString(line)], PORTUGAL)
    listed = np.flatnonzero(np.arange(len(mounds)) % 3)
    entries = mounds + np.random.default_rng(1).normal(0, 8, mounds.shape)
    points = shapely.points([*entries[listed], *(line[1:3] + np.array([(70, 60), (-80, 50)]))])
    ids = [*(f"CNS-{each}" for each in listed), "wrong-1", "wrong-2"]
    write_vector(folder / "register.gpkg", points, PORTUGAL, id=ids, name=[f"Mamoa é <i>{each}" for each in ids])
    places = {
        "known": mounds[KNOWN],
        "new": mounds[NEW],
        "missed": mounds[MISSED] + (4, -1),
        "missed entry": entries[MISSED],
    }
    (folder / "places.json").write_text(json.dumps({name: place.tolist() for name, place in places.items()}))
    return folder


@pytest.fixture(scope="module")
def steps(folder):
    return seen_by("whole_job.py", folder)


@pytest.fixture(scope="module")
def job(steps):
    return steps("job")


@pytest.fixture(scope="module")
def rows(job, folder):
    return list(fw.Detections.of(folder / "Documents" / "Fieldwalker" / "survey.gpkg"))


def test_one_dialog_leaves_a_saved_survey_with_the_panel_open(job):
    assert job["clicks for a folder"] == 4 and not job["dialog is open"] and job["window"] == 690
    assert job["layers"][:6] == [
        "Detections",
        "In the register, not seen",
        "In the register",
        "No heights",
        "Relief",
        "DEM",
    ]
    assert "of the area had no heights" in job["message"] and job["DEM"].startswith("DEM")
    assert job["wide view"] > 1200, "the mosaic's nodata is mixed into the heights"


def test_the_list_and_the_map_move_each_other(job):
    assert job["list moves map"] < 0.01 and job["highlight"]
    assert job["map moves list"] == f"CNS-{KNOWN}" and f"name: Mamoa é <i>CNS-{KNOWN}" in job["record"]


def test_the_review_is_in_the_file(job, rows):
    (known,) = (row for row in rows if row["reg_id"] == f"CNS-{KNOWN}")
    assert (known["verdict"], known["site_type"], known["verdict_by"]) == ("accepted", "mamoa", "A. Reviewer")
    (redrawn,) = (row for row in rows if row["site_id"] == job["redrawn"])
    assert (redrawn["length"], redrawn["width"], redrawn["bearing"]) == pytest.approx((24, 16, 90), abs=1.5)
    assert [row["verdict"] for row in rows].count("rejected") == 2


def test_a_missed_mound_is_added_at_its_entry(job, rows):
    (added,) = (row for row in rows if row["search"] is None)
    assert (added["reg_id"], added["status"], added["verdict"]) == (f"CNS-{MISSED}", "known", "accepted")
    assert 8 < added["length"] < 30 and added["height"] > 0.2
    assert set(job["not seen"]) - set(job["still not seen"]) == {f"CNS-{MISSED}"}
    assert {"wrong-1", "wrong-2"} <= set(job["still not seen"])


def test_the_gazetteer_lists_all_but_the_rejected(job, rows):
    document = docx.Document(job["gazetteer"]["OUTPUT"])
    headings = " ".join(each.text for each in document.paragraphs if each.style.name == "Heading 2")
    assert all((row["site_id"] in headings) == (row["verdict"] != "rejected") for row in rows)
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    assert {"=robbed <b>twice</b>", "wrong-1", "not visible"} <= set(cells)


def test_a_visit_comes_back_into_the_open_survey(job, rows, steps):
    (visited,) = (row for row in rows if row["visit"])
    assert (visited["site_id"], visited["verdict"]) == (job["redrawn"], "accepted") and visited["visit_on"]
    assert job["visits"]["VISIT_COUNT"] == 1 and "unsure" not in job["verdicts"]
    assert steps("field") == {"shown": True, "layers": 2}
