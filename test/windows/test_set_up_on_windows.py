"""Set-up with the real requirements. The last test leaves the engine that the other tests under Wine use."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProcessingFeedback

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.engine import folders, installer, pool, requirements
from fieldwalker.engine.builder import Builder
from fieldwalker.engine.interpreter import Interpreter, find_interpreter, python_in
from fieldwalker.engine.process import Job

WHEELS = r"C:\wheels"


@pytest.fixture
def other_profile(monkeypatch):
    monkeypatch.setattr(QgsApplication, "profile", QgsApplication.profile.with_name("other"))
    yield
    pool.stop_engines()
    shutil.rmtree(folders.home(), ignore_errors=True)


def offer_python(archive, folder, monkeypatch):
    """Have uv fetch its Python from an archive on this computer."""
    download = {
        "name": "cpython",
        "arch": {"family": "x86_64", "variant": None},
        "os": "windows",
        "libc": "none",
        **dict(zip(("major", "minor", "patch"), sys.version_info, strict=False)),
        "url": archive.as_uri(),
    }
    (folder / "pythons.json").write_text(json.dumps({"python": download}))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS_JSON_URL", (folder / "pythons.json").as_uri())


def printed_by(python, code):
    variables = Interpreter(python, is_qgis_own=False).environment()
    done = subprocess.run([python, "-X", "utf8", "-c", code], env=variables, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_this_is_a_windows_without_pip_and_without_the_cpp_runtime():
    assert sys.platform == "win32" and find_spec("pip") is None and "PYTHONEXECUTABLE" in os.environ
    assert not Path(os.environ["SYSTEMROOT"], "System32", "msvcp140.dll").exists()


@pytest.mark.usefixtures("other_profile")
def test_offline_set_up_builds_on_qgis_python():
    feedback = QgsProcessingFeedback()
    python = installer.install(set(), WHEELS, feedback)
    assert "OSGeo4W" in printed_by(python, "import numba, onnxruntime, sqlite3, ssl, sys; print(sys.base_prefix)")
    assert "Traceback" not in feedback.textLog()


@pytest.mark.usefixtures("other_profile")
def test_where_no_python_can_be_fetched_qgis_python_serves(tmp_path, monkeypatch):
    offer_python(tmp_path / "absent.tar.gz", tmp_path, monkeypatch)
    Builder(tmp_path / "draft", tmp_path, None, QgsProcessingFeedback()).make_environment()
    assert "OSGeo4W" in printed_by(python_in(tmp_path / "draft"), "import sqlite3, ssl, sys; print(sys.base_prefix)")


@pytest.mark.usefixtures("other_profile")
def test_a_missing_runtime_is_named_and_the_advice_is_not_to_set_up(tmp_path, monkeypatch):
    offer_python(Path(r"C:\python.tar.gz"), tmp_path, monkeypatch)
    monkeypatch.setattr("fieldwalker.engine.builder.lend_libraries", lambda *_, **__: None)
    with pytest.raises(FieldwalkerError, match=r"Visual C\+\+") as failure:
        installer.install(set(), None, QgsProcessingFeedback())
    assert "To set up" not in str(failure.value)


def test_set_up_fetches_a_python_and_moves_an_earlier_engine_out_of_the_roaming_profile(tmp_path, monkeypatch):
    earlier = folders.home_in_profile() / "environment"
    clean = Interpreter("", is_qgis_own=False).environment()
    subprocess.run([python_in(Path(sys.exec_prefix)), "-m", "venv", "--without-pip", earlier], env=clean, check=True)
    (earlier / "fieldwalker.json").write_text(json.dumps({"extras": [], "requirements": requirements.requirements([])}))
    assert Path(find_interpreter().path).is_relative_to(earlier) and requirements.has_untested_versions()

    offer_python(Path(r"C:\python.tar.gz"), tmp_path, monkeypatch)
    feedback = QgsProcessingFeedback()
    python = installer.install({"train", "cluster"}, None, feedback)
    assert feedback.textLog().startswith("Set-up downloads about 500 MB") and "Traceback" not in feedback.textLog()
    assert find_interpreter().path == python and Path(python).is_relative_to(os.environ["LOCALAPPDATA"])
    assert Path(printed_by(python, "import sys; print(sys.base_prefix)")).is_relative_to(folders.home())
    assert sorted(os.listdir(folders.home())) == ["environment", "pythons"]
    assert os.listdir(folders.home_in_profile()) == [] and not list(QgsApplication.profile.rglob("*.nbc"))

    facts = pool.run_job(Job("readiness.describe_engine", {}, []), feedback)
    tested = {each.partition(";")[0] for each in requirements.tested_versions()}
    assert {f"{name}=={facts[name]}" for name in ("numpy", "numba", "torch", "distributed")} <= tested


def test_every_path_leaves_room_for_a_long_user_name():
    own = Path(os.environ["LOCALAPPDATA"], "fieldwalker")
    assert list(own.rglob("*.nbc"))
    longest = max((str(each.relative_to(Path.home())) for each in own.rglob("*")), key=len)
    # Numba writes under a name that is 21 characters longer.
    assert len(r"C:\Users\firstname.lastname.OFFICE") + len(longest) + 21 < 259, longest
