"""What a newcomer meets in desktop QGIS: the manual's walk-through, the toolbox and the dialogs."""

import json
import re
import shutil
from pathlib import Path

import docx
import pytest
from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QUrl

from fieldwalker.scripts.translate import source_texts

from desktop_run import seen_by
from examples import DOCS


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first_hour")
    shutil.copy(Path(__file__).parents[1] / "stored" / "mound_forest_format_1.fwmodel", folder / "forest.fwmodel")
    return seen_by("first_hour.py", folder)


def test_the_sample_ends_in_a_survey_with_every_class_and_an_open_panel(steps):
    seen = steps("walk_through")
    assert seen["layers"] == ["Detections", "In the register, not seen", "In the register", "Relief", "DEM"]
    assert seen["has a close-up"] and seen["has help"]
    classes, statuses = map(set, zip(*seen["rows"], strict=True))
    assert classes == {"mound", "pit", "ring", "hearth"} and statuses == {"known", "new"}


def test_other_dialogs_then_suggest_its_dem_but_not_its_extracts_of_the_register(steps):
    assert steps("walk_through")["suggested INPUT"] == "DEM" and steps("walk_through")["suggested SITES"] is None


def test_its_review_reaches_the_gazetteer(steps):
    seen = steps("walk_through")
    assert seen["verdicts"] == ["accepted"] * 4 and seen["gazetteer"]["ENTRY_COUNT"] == len(seen["rows"])
    tables = docx.Document(seen["gazetteer"]["OUTPUT"]).tables
    assert "not visible" in {cell.text for row in tables[-1].rows for cell in row.cells}


def test_the_walk_through_names_buttons_as_they_are_labelled():
    page = " ".join((DOCS / "first_hour.md").read_text("utf-8").split())
    labels = {message.id for message in source_texts()} | {"Run", "detection"}
    named = {each.removesuffix(" (m)") for each in re.findall(r"\*\*([^*.]+)\*\*", page)}
    assert len(named) > 12 and named <= labels


def test_the_toolbox_leads_with_the_survey_and_is_searched_in_everyday_words(steps):
    seen = steps("toolbox")
    assert next(iter(seen["groups"].items())) == ("1. Start here", ["Survey an area"]) and len(seen["groups"]) == 10
    assert "All steps: random forest for mounds" in seen["groups"]["7. Random forest for mounds (Niculiță 2020)"]
    for word in ("dtm", "crater", "barrow"):
        assert seen[word][0] == "Survey an area" and len(seen[word]) < 8


def test_every_dialog_starts_with_its_defaults(steps):
    assert steps("every_dialog") == {}


def test_a_list_shows_labels_and_gives_the_fixed_word(steps):
    seen = steps("lists_and_ticks")
    assert (seen["units"], seen["unit"]) == (["Degrees", "Percent"], "percent") and len(seen["slope"]) == 2
    assert steps("model_designer")["UNIT"] == "degrees" and "vat" in steps("model_designer")["PICTURES"]
    assert steps("batch_dialog") == ["auto", None, None]


def test_ticks_follow_the_other_inputs_and_an_empty_number_says_what_is_used(steps):
    seen = steps("lists_and_ticks")
    assert seen["empty"] == ["All", "0.5, or the model's own"]
    assert seen["classes"] == ["mound", "pit", "ring", "hearth"] and seen["classes of a forest"] == ["mound"]
    assert seen["found"] == ["pit", "ring"] and json.loads(seen["search"])["settings"]["threshold"] == 0.3
    assert "Slope position" in seen["factors"] and seen["left out"] == "Aspect; 2"
    assert seen["values"] == ["known", "new"]


def test_unticking_all_does_not_bring_the_default_back(steps):
    assert steps("lists_and_ticks")["nothing ticked"] == [False, False]


def test_the_log_names_labels_and_layers(steps):
    log = steps("lists_and_ticks")["error"].partition("Input parameters")[2]
    assert "'Search radius (m)' is 900 m" in log and "heights of My DEM" in log
    assert "not correctly generated" not in log


@pytest.mark.usefixtures("project")
def test_every_help_button_has_a_page_of_its_own():
    for algorithm in QgsApplication.processingRegistry().providerById("fieldwalker").algorithms():
        page = Path(QUrl(algorithm.helpUrl()).toLocalFile())
        assert page.is_file(), "run make manual"
        assert algorithm.displayName() in page.read_text("utf-8")
