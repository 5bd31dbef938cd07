"""Fixtures for all tests. Nothing here imports QGIS until a test asks for it, since test/core runs without it."""

import gc
import os
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import fieldwalker
from fieldwalker.core.detection.making_tiles import make_training_tiles
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.training import train_forest
from fieldwalker.core.simulation.landscape import sample_landscape
from fieldwalker.core.simulation.simulate import simulate_features

from data_folder import DATA

os.environ["FIELDWALKER_LANGUAGE"] = "en"
# Searches keep their outlines among the user's data.
_user_data = tempfile.TemporaryDirectory()
os.environ["XDG_DATA_HOME"] = _user_data.name
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

_HAS_QGIS = find_spec("qgis") is not None
collect_ignore = [] if _HAS_QGIS else ["qgis_side", "test_packaging.py"]


class _PlainFolders:
    """The checkout is a package, which pytest would otherwise import a second time, under its folder's name."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path)


def pytest_configure(config):
    config.pluginmanager.register(_PlainFolders())


def pytest_report_header():
    scope = "" if _HAS_QGIS else ", and only its core, since QGIS is not installed"
    return f"testing {Path(fieldwalker.__file__).parent}{scope}"


def pytest_addoption(parser):
    parser.addoption("--require-all", action="store_true", help="fail if a test skips for lack of a program or a file")


def pytest_sessionfinish(session):
    """With --require-all, fail after any skip whose reason begins with "needs"."""
    if not session.config.getoption("require_all"):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    reasons = {report.longrepr[2].removeprefix("Skipped: ") for report in reporter.stats.get("skipped", ())}
    lacking = [reason for reason in reasons if reason.startswith(("needs", "could not import"))]
    if lacking:
        reporter.write_line(f"\n--require-all forbids these skips: {'; '.join(sorted(lacking))}", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """Copies of real data, since QGIS writes statistics into what it opens."""
    folder = tmp_path_factory.mktemp("real")

    def copy(name: str) -> Path:
        top = name.split("/")[0]
        if not DATA.is_dir():
            pytest.skip(f"there is no real data in {DATA}; set FIELDWALKER_DATA")
        if not (DATA / name).exists():
            pytest.skip(f"needs {name} in {DATA}")
        if not (folder / top).exists():
            shutil.copytree(DATA / top, folder / top, copy_function=shutil.copyfile)
        return folder / name

    return copy


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """A small landscape with its labels, candidates and trained model."""
    folder = tmp_path_factory.mktemp("survey")
    names = {"dem": "dem.tif", "labels": "labels.gpkg", "candidates": "candidates.gpkg", "model": "forest.fwmodel"}
    paths = SimpleNamespace(**{key: folder / name for key, name in names.items()})
    sample_landscape(paths.dem, paths.labels, size=700, count=24, seed=3)
    find_candidates(paths.dem, paths.candidates)
    train_forest(paths.candidates, paths.labels, paths.model, trees=60)
    return paths


@pytest.fixture(scope="session")
def kilns(tmp_path_factory):
    """Two generated landscapes with plain rings among mima mounds, and small tiles of the first."""
    folder = tmp_path_factory.mktemp("kilns")
    names = ("dem.tif", "labels.gpkg", "other_dem.tif", "other_labels.gpkg", "tiles.fwtiles")
    paths = SimpleNamespace(**{name.split(".")[0]: folder / name for name in names})
    for seed, size, count, outputs in (
        (1, 800, 70, (paths.dem, paths.labels)),
        (2, 500, 15, (paths.other_dem, paths.other_labels)),
    ):
        sample_landscape(folder / "bare.tif", size=size, count=0, seed=seed)
        simulate_features(folder / "bare.tif", *outputs, count=count, look_alikes=count, seed=seed)
    make_training_tiles(paths.dem, paths.labels, output=paths.tiles, tile_size=64)
    return paths


@pytest.fixture(scope="session")
def plugin(qgis_app, qgis_processing):
    plugin = fieldwalker.classFactory(None)
    plugin.initGui()
    yield plugin
    # Tasks and contexts caught in cycles would otherwise be freed after QGIS has gone, and crash.
    gc.collect()
    plugin.unload()


@pytest.fixture
def project(plugin, monkeypatch):
    """An empty project in a QGIS that has the plugin."""
    from qgis.core import QgsProject

    # Results then load as in a script, not into pytest-qgis's stand-in for the main window.
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    yield QgsProject.instance()
    QgsProject.instance().clear()
