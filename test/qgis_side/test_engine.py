import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import processing
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeedback,
)
from qgis.PyQt.QtCore import QLocale, Qt

from fieldwalker.common import packages, staging
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.engine import interpreter, pool
from fieldwalker.engine.process import Engine, Job

from awkward import mosaic
from harness import engine_processes, run
from helpers import ANY_JSON, files_in, mound_field, write_raster
from tasks import Task, wait_until

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(autouse=True)
def _no_engine():
    pool.stop_engines()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("small") / "dem.tif", mound_field())


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """A DEM that takes a minute or more. Tests wait for its first percent, so it is no larger."""
    folder = tmp_path_factory.mktemp("endless")
    write_raster(folder / "tile.tif", np.random.default_rng(0).random((2000, 2000), dtype="f4"))
    steps = range(0, 12_000, 2000)
    path = mosaic(folder, [("tile.tif", top, left, 2000, 2000) for top in steps for left in steps], side=12_000)
    return str(path)


def works(dem):
    return run("moundcandidates", INPUT=dem, OUTPUT="TEMPORARY_OUTPUT")["CANDIDATE_COUNT"] == 4


def test_progress_and_log_arrive_and_the_engine_stays_warm(survey):
    feedback, steps = QgsProcessingFeedback(), []
    feedback.progressChanged.connect(steps.append, Qt.ConnectionType.DirectConnection)
    values = {"INPUT": str(survey.dem), "TILE_SIZE": 200, "OUTPUT": "TEMPORARY_OUTPUT"}
    processing.run("fieldwalker:moundcandidates", values, feedback=feedback)
    assert len(steps) > 10 and steps == sorted(steps) and steps[-1] == 100
    assert "Roughly round peaks: " in feedback.textLog()
    (engine,) = engine_processes()
    with pytest.raises(QgsProcessingException) as error:
        run("moundcandidates", **values, MIN_DIAMETER=60)
    assert str(error.value) == "MAX_DIAMETER is 40. Give a value from 60 to 720."
    assert engine_processes() == [engine]


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_cancel_stops_at_once_and_leaves_nothing(moment, endless, small, tmp_path):
    (tmp_path / "out.gpkg").write_text("old")
    job = Task("moundcandidates", INPUT=endless, OUTPUT=tmp_path / "out.gpkg")
    wait_until(engine_processes if moment == "starting" else lambda: job.feedback.progress() > 0)
    job.task.cancel()
    assert wait_until(lambda: job.outcome) < 2
    assert not job.outcome[0] and engine_processes() == []
    assert files_in(tmp_path) == ["out.gpkg"] and (tmp_path / "out.gpkg").read_text() == "old"
    assert works(small)


def test_a_killed_engine_is_reported_and_the_next_run_works(endless, small, tmp_path):
    job = Task("moundcandidates", INPUT=endless, OUTPUT=tmp_path / "out.gpkg")
    wait_until(lambda: job.feedback.progress() > 0)
    psutil.Process(*engine_processes()).kill()
    wait_until(lambda: job.outcome)
    assert "ended unexpectedly" in job.feedback.textLog() and files_in(tmp_path) == []
    assert works(small)
    psutil.Process(*engine_processes()).kill()
    wait_until(lambda: not any(engine.is_alive for engine in pool._idle))
    assert works(small)


def test_a_job_runs_beside_another(endless, small, tmp_path):
    slow = Task("moundcandidates", INPUT=endless, OUTPUT=tmp_path / "slow.gpkg")
    wait_until(engine_processes)
    assert works(small) and len(engine_processes()) == 2 and slow.outcome is None
    slow.task.cancel()
    wait_until(lambda: slow.outcome)


def test_an_idle_engine_ends(small, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.1)
    assert works(small)
    wait_until(lambda: not engine_processes(), seconds=10)


def test_the_engine_ends_and_tidies_up_when_qgis_crashes(endless, tmp_path):
    script = (
        "import sys; from fieldwalker.test.harness import run, running_qgis\n"
        "with running_qgis(): run('moundcandidates', INPUT=sys.argv[1], OUTPUT=sys.argv[2])"
    )
    with subprocess.Popen([sys.executable, "-c", script, endless, tmp_path / "out.gpkg"]) as qgis:
        wait_until(lambda: files_in(tmp_path))
        (engine,) = psutil.Process(qgis.pid).children()
        qgis.kill()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: engine.status() == "zombie", seconds=10)
    assert files_in(tmp_path) == []


@pytest.mark.parametrize(("algorithm", "name"), [("slope", "a.tif"), ("moundcandidates", "a.dxf")])
def test_an_output_that_windows_holds_open_is_refused_before_an_engine_starts(
    algorithm, name, small, tmp_path, monkeypatch
):
    (tmp_path / name).write_text("old")
    monkeypatch.setattr(staging, "_is_held_open", os.path.exists)
    with pytest.raises(QgsProcessingException, match="is open, and Windows cannot replace"):
        run(algorithm, INPUT=small, OUTPUT=tmp_path / name)
    assert engine_processes() == [] and (tmp_path / name).read_text() == "old"


def wrapper(folder, lines):
    path = folder / "python"
    path.write_text(f"#!/bin/sh\n{lines}\n")
    path.chmod(0o755)
    return str(path)


def test_a_noisy_foreign_python_no_console_and_a_decimal_comma(small, tmp_path, monkeypatch):
    lines = f"env > {tmp_path}/env; printf '\\377\\376 hi\\n42\\n'; printf '\\377' >&2; exec {sys.executable} \"$@\""
    monkeypatch.setenv("FIELDWALKER_PYTHON", wrapper(tmp_path, lines))
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    usual = QLocale()
    QLocale.setDefault(QLocale("cs_CZ"))
    try:
        assert run("moundcandidates", INPUT=small, MIN_HEIGHT=1.3, OUTPUT="memory:")["CANDIDATE_COUNT"] == 1
    finally:
        QLocale.setDefault(usual)
    assert "PYTHONPATH" in os.environ and "GDAL_DATA" in os.environ
    assert not [line for line in (tmp_path / "env").read_text().split("\n") if line.startswith(("PYTHON", "GDAL_"))]


def test_without_packages_the_error_says_how_to_set_up(small, tmp_path, monkeypatch):
    for python in (wrapper(tmp_path, f'exec {sys.executable} -S "$@"'), str(tmp_path / "absent")):
        monkeypatch.setenv("FIELDWALKER_PYTHON", python)
        with pytest.raises(QgsProcessingException, match=r"To set up, run 'Set up Fieldwalker'"):
            works(small)
    monkeypatch.delenv("FIELDWALKER_PYTHON")
    monkeypatch.setattr(packages, "requirements_of", lambda _: ["scikit-learn>=1", "not_installed>=2"])
    with pytest.raises(QgsProcessingException, match=r"lacks not_installed\. To set up"):
        works(small)


FIELDS = st.sampled_from(["progress", "info", "warning", "status", "traceback", "needs_set_up", "error", "result"])
LINES = st.binary(max_size=20) | (st.dictionaries(FIELDS, ANY_JSON, max_size=3) | ANY_JSON).map(json.dumps).map(
    str.encode
)


@settings(max_examples=150)
@given(st.lists(LINES | st.just(b"[" * 100_000), max_size=4))
def test_whatever_an_engine_says_ends_in_a_result_or_a_message(tmp_path_factory, lines):
    folder = tmp_path_factory.getbasetemp()
    (folder / "said").write_bytes(b"\n".join(lines))
    engine = Engine(interpreter.Interpreter(wrapper(folder, f"cat '{folder}/said'"), False))
    try:
        assert isinstance(engine.run(Job("", {}, []), QgsProcessingFeedback()), dict)
    except FieldwalkerError as error:
        assert "ended unexpectedly" in str(error) or any(b'"error"' in line for line in lines)
    engine.stop()


def test_whatever_an_engine_is_told_it_answers_and_carries_on():
    command = [sys.executable, Path(pool.__file__).with_name("worker.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:

        def answer(line):
            engine.stdin.write(line.replace(b"\n", b"") + b"\n")
            engine.stdin.flush()
            return next(each for each in map(json.loads, engine.stdout) if "error" in each or "result" in each)

        calls = st.sampled_from(["mounds.candidates.find_candidates", "feedback.log", "os.system", "..", ""])
        arguments = st.dictionaries(st.sampled_from(["dem", "$source", "preset"]), ANY_JSON)
        jobs = st.fixed_dictionaries({"call": calls | ANY_JSON, "arguments": arguments | ANY_JSON})

        @settings(max_examples=150)
        @given(LINES | jobs.map(json.dumps).map(str.encode))
        def check(line):
            assert answer(line)["error"]

        check()
        assert answer(b'{"call": "mosaic.mosaic.mosaic_tiles", "arguments": {"folder": "a", "output": "b"}}') == {
            "error": "A mosaic is a VRT, but the output is b. End its name in .vrt."
        }


def test_an_installer_ends_when_qgis_is_killed():
    script = (
        "import os, sys; from qgis.core import QgsProcessingFeedback\n"
        "from fieldwalker.engine.commands import run_command\n"
        "run_command([sys.executable, '-c', 'import time; time.sleep(600)'], os.environ, QgsProcessingFeedback())"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as qgis:
        wait_until(lambda: len(psutil.Process(qgis.pid).children()) == 2)
        children = psutil.Process(qgis.pid).children()
        qgis.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            wait_until(lambda child=child: child.status() == "zombie", seconds=10)


def test_qgis_process_notices_an_interrupt_while_the_engine_says_nothing(small, tmp_path):
    (silent := tmp_path / "python").write_text(f"#!/bin/sh\ntouch '{tmp_path}/started'\nexec sleep 600\n")
    silent.chmod(0o755)
    variables = os.environ | {"FIELDWALKER_PYTHON": str(silent), "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path / "profile")}
    subprocess.run(["qgis_process", "plugins", "enable", "fieldwalker"], env=variables, capture_output=True)
    command = ["qgis_process", "run", "fieldwalker:slope", "--", f"INPUT={small}", f"OUTPUT={tmp_path}/a.tif"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as qgis:
        wait_until(lambda: (tmp_path / "started").exists())
        qgis.send_signal(signal.SIGINT)
        try:
            qgis.wait(20)
        finally:
            qgis.kill()
