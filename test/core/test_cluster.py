import os
import socket
import sys

import numpy as np
import psutil
import pytest
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core import cluster as module
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.feedback import listening
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.mounds.candidates import find_candidates

from awkward import VARIANTS, truncated
from helpers import NORTH, WEST, files_in, same_layers, write_raster, write_vector

LocalCluster = pytest.importorskip("distributed").LocalCluster


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield cluster


def test_candidates_and_masked_searches_are_those_of_one_machine(cluster, tmp_path):
    dem = VARIANTS["degrees"](tmp_path)
    raster = write_raster(tmp_path / "mask.tif", np.ones((150, 256), "u1"))
    polygons = write_vector(tmp_path / "mask.gpkg", [shapely.box(WEST, NORTH - 150, WEST + 256, NORTH)])
    for search, settings in (
        (find_candidates, {"variables": ["tpi", "twi"], "rasters": [dem]}),
        (detect_features, {"mask": RasterSource(str(raster))}),
        (detect_features, {"mask": polygons}),
    ):
        here, there = (tmp_path / f"{search.__name__} {place}.gpkg" for place in ("here", "there"))
        search(dem, here, tile_size=128, **settings)
        search(dem, there, tile_size=128, scheduler=cluster.scheduler_address, **settings)
        assert same_layers(here, there)


def test_a_workers_error_and_another_version_are_named(cluster, survey, tmp_path, monkeypatch):
    with pytest.raises(FieldwalkerError, match=r"Cannot read .*cut\.tif"):
        detect_features(truncated(tmp_path), tmp_path / "a.gpkg", scheduler=cluster.scheduler_address)
    # Each process has its own answer to this.
    monkeypatch.setattr(module, "code_digest", os.getpid)
    with pytest.raises(FieldwalkerError, match="lacks this version"):
        detect_features(survey.dem, tmp_path / "a.gpkg", scheduler=cluster.scheduler_address)
    assert files_in(tmp_path) == ["cut.tif"]


def test_a_worker_killed_mid_run_changes_nothing(cluster, survey, tmp_path):
    victims = [psutil.Process(cluster.workers[0].pid)]

    def kill_one(fraction):
        if fraction > 0.1 and victims:
            victims.pop().kill()

    detect_features(survey.dem, tmp_path / "here.gpkg", tile_size=64)
    with listening(kill_one):
        detect_features(survey.dem, tmp_path / "there.gpkg", tile_size=64, scheduler=cluster.scheduler_address)
    assert not victims and same_layers(tmp_path / "here.gpkg", tmp_path / "there.gpkg")


def test_without_a_scheduler_or_dask_the_remedy_is_given(survey, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "nonsense://"):
            with pytest.raises(FieldwalkerError, match="No Dask scheduler answers"):
                detect_features(survey.dem, tmp_path / "a.gpkg", scheduler=address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FieldwalkerError, match="extra 'cluster'"):
        detect_features(survey.dem, tmp_path / "a.gpkg", scheduler="nonsense://")
