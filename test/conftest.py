import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from qgis.core import QgsProject

from fieldwalker import classFactory
from fieldwalker.benchmarks.harness import DATA
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.training import train_forest
from fieldwalker.core.simulation.landscape import sample_landscape

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """Copies of real data, since QGIS writes statistics into what it opens."""
    folder = tmp_path_factory.mktemp("real")

    def copy(name: str) -> Path:
        top = name.split("/")[0]
        if not (DATA / name).exists():
            pytest.skip(f"needs the real data {name}; set FIELDWALKER_DATA")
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
def plugin(qgis_app, qgis_processing):
    plugin = classFactory(None)
    plugin.initGui()
    yield plugin
    plugin.unload()


@pytest.fixture
def project(plugin, monkeypatch):
    """An empty project in a QGIS that has the plugin."""
    # Results then load as in a script, not into pytest-qgis's stand-in for the main window.
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    yield QgsProject.instance()
    QgsProject.instance().clear()
