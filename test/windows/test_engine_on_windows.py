import os
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from qgis.core import QgsProcessingFeedback

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import staged
from fieldwalker.engine import pool
from fieldwalker.engine.interpreter import Interpreter, find_interpreter
from fieldwalker.engine.process import Engine, Job

LANDSCAPE, SEARCH = "simulation.landscape.sample_landscape", "detection.prediction.detect_features"


@pytest.fixture(autouse=True)
def _no_engine_is_left():
    yield
    pool.stop_engines()


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "Túmulos č. 1").mkdir()
    return folder


def run(call, output, feedback=None, **arguments):
    job = Job(call, {"output": str(output), **arguments}, [str(output)])
    return pool.run_job(job, feedback or QgsProcessingFeedback())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def engines():
    return [each for each in psutil.process_iter(["name"]) if each.info["name"] == "python.exe"]


def test_a_search_updates_a_survey_that_is_open(folder):
    dem, survey = folder / "dem.tif", folder / "survey.gpkg"
    run(LANDSCAPE, dem, size=400, count=8)
    count = run(SEARCH, survey, dem=str(dem))["detection_count"]
    with closing(sqlite3.connect(survey)) as database:
        with database:
            assert database.execute("DELETE FROM detections").rowcount == count > 0
        run(SEARCH, survey, dem=str(dem))
        assert database.execute("SELECT count(*) FROM detections").fetchone() == (count,)


def test_an_output_that_is_open_is_refused_before_the_work_and_replaced_once_it_is_closed(folder):
    dem, feedback = folder / "dem.tif", QgsProcessingFeedback()
    dem.write_bytes(b"old")
    with dem.open("rb"), pytest.raises(FieldwalkerError, match=r"dem\.tif is open.*Remove its layer"):
        run(LANDSCAPE, dem, feedback, size=400, count=3)
    assert feedback.progress() == 0 and os.listdir(folder) == ["dem.tif"] and dem.read_bytes() == b"old"
    run(LANDSCAPE, dem, size=400, count=3)
    assert dem.read_bytes().startswith(b"II")


def test_a_result_is_kept_if_its_name_is_opened_during_the_run(folder):
    (target := folder / "a.txt").write_text("old")
    with pytest.raises(FieldwalkerError, match="The new result is in") as failure, staged(target) as draft:
        draft.write_text("new")
        held = target.open()
    held.close()
    (kept,) = folder.glob("*/a.txt")
    assert (target.read_text(), kept.read_text()) == ("old", "new") and str(kept.parent) in str(failure.value)


def test_a_draft_is_hidden_and_its_result_is_not(folder):
    with staged(folder / "a.txt") as draft:
        draft.write_text("new")
        assert draft.parent.stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN
    assert not (folder / "a.txt").stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN


def test_a_cancel_ends_the_engine_and_its_launcher_and_leaves_nothing(folder):
    feedback = QgsProcessingFeedback()
    with ThreadPoolExecutor() as threads:
        job = threads.submit(run, LANDSCAPE, folder / "dem.tif", feedback, size=3000)
        wait_until(lambda: os.listdir(folder))
        assert len(engines()) == 2
        feedback.cancel()
        with pytest.raises(FieldwalkerError, match="Cancelled"):
            job.result(10)
    assert engines() == [] and os.listdir(folder) == []


def test_the_last_messages_of_an_engine_keep_their_accents(folder, monkeypatch):
    (folder / "sitecustomize.py").write_text("import os, sys; print('Túmulo č', file=sys.stderr); os._exit(3)", "utf-8")
    interpreter = find_interpreter()
    variables = {**interpreter.environment(), "PYTHONPATH": str(folder)}
    monkeypatch.setattr(Interpreter, "environment", lambda _: variables)
    with pytest.raises(FieldwalkerError, match=r"(?s)code 3.*Túmulo č"):
        Engine(interpreter).run(Job("", {}, []), QgsProcessingFeedback())
