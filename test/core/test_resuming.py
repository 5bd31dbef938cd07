import gzip
import logging
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fieldwalker.core import feedback
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.scanning import Scanner
from fieldwalker.core.feedback import listening
from fieldwalker.core.geo.journal import Journal
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.mosaic.mosaic import mosaic_tiles

from helpers import files_in, move_user_folders, same_layers, write_raster, write_vector

SIDE, TILES = 450, 16


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    return move_user_folders(monkeypatch, tmp_path / "cache")


def corner_of(survey):
    """The heights of a part of the survey's DEM, and where they lie."""
    with rasterio.open(survey.dem) as dataset:
        return dataset.read(1)[:SIDE, :SIDE], {"transform": dataset.transform, "crs": dataset.crs}


@pytest.fixture
def dem(survey, tmp_path):
    (tmp_path / "tiles").mkdir()
    heights, profile = corner_of(survey)
    write_raster(tmp_path / "tiles" / "dem.tif", heights, **profile)
    mosaic_tiles(tmp_path / "tiles", tmp_path / "all.vrt")
    return tmp_path / "all.vrt"


@pytest.fixture
def scanned(monkeypatch):
    """Runs a search, and counts the tiles that the network saw."""
    tiles, scan = [], Scanner.scan
    monkeypatch.setattr(Scanner, "scan", lambda *given: tiles.append(1) or scan(*given))

    def count(dem, output, **settings):
        tiles.clear()
        detect_features(dem, output, tile_size=128, **settings)
        return len(tiles)

    return count


def cancel_half_way(dem, output, **settings):
    def listener(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(listener):
        detect_features(dem, output, tile_size=128, **settings)


def test_a_cancelled_search_goes_on_under_any_name_and_after_qgis_took_statistics(dem, scanned, journals, tmp_path):
    everything = scanned(dem, tmp_path / "whole.gpkg")
    cancel_half_way(dem, tmp_path / "first.gpkg")
    before = dem.read_bytes()
    for path in (dem, tmp_path / "tiles" / "dem.tif"):
        with rasterio.open(path) as dataset:
            dataset.stats()
    assert dem.read_bytes() != before and not (tmp_path / "first.gpkg").exists()
    assert scanned(dem, tmp_path / "second.gpkg") < everything / 2
    assert same_layers(tmp_path / "second.gpkg", tmp_path / "whole.gpkg") and files_in(journals) == []


KILLED = """
import os, sys
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.feedback import listening
with listening(lambda fraction: fraction > 0.6 and os.kill(os.getpid(), 9)):
    detect_features(*sys.argv[1:], tile_size=128)
"""


def test_a_killed_search_goes_on_past_a_torn_line(dem, scanned, journals, tmp_path):
    everything = scanned(dem, tmp_path / "whole.gpkg")
    killed = subprocess.run([sys.executable, "-c", KILLED, dem, tmp_path / "a.gpkg"])
    assert killed.returncode == (9 if sys.platform == "win32" else -9)
    (journal,) = journals.iterdir()
    journal.write_bytes(journal.read_bytes()[:-3] + bytes(50))
    assert scanned(dem, tmp_path / "a.gpkg") < everything / 2
    assert same_layers(tmp_path / "a.gpkg", tmp_path / "whole.gpkg")


@pytest.mark.parametrize("change", ["tile", "threshold", "classes", "unit", "nodata", "mask"])
def test_any_change_starts_afresh(change, dem, scanned, tmp_path):
    with rasterio.open(dem) as dataset:
        outline, crs = shapely.box(*dataset.bounds), dataset.crs.to_wkt()
    settings = {"mask": write_vector(tmp_path / "mask.gpkg", [outline], crs)}
    cancel_half_way(dem, tmp_path / "a.gpkg", **settings)
    if change == "tile":
        with rasterio.open(tmp_path / "tiles" / "dem.tif", "r+") as dataset:
            dataset.write(np.flip(dataset.read()))
    if change == "mask":
        write_vector(settings["mask"], [outline.buffer(-1)], crs)
    source = {"unit": {"height_unit": "feet"}, "nodata": {"nodata": [(0, 1)]}}.get(change, {})
    settings |= {"threshold": {"threshold": 0.6}, "classes": {"classes": "pit"}}.get(change, {})
    assert scanned(RasterSource(str(dem), **source), tmp_path / "a.gpkg", **settings) >= TILES


def test_old_journals_go_and_an_unwritable_cache_does_not_stop_a_search(dem, scanned, journals, tmp_path, monkeypatch):
    journals.mkdir(parents=True)
    for name, days in (("old", 40), ("recent", 20)):
        (journals / name).touch()
        os.utime(journals / name, (time.time() - days * 86400,) * 2)
    everything = scanned(dem, tmp_path / "a.gpkg")
    assert files_in(journals) == ["recent"]
    move_user_folders(monkeypatch, dem)
    assert scanned(dem, tmp_path / "a.gpkg") == everything


def test_the_time_left_follows_the_pace_after_the_first_tile(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "fieldwalker")
    clock = SimpleNamespace(monotonic=lambda: 500 + 4 * done)
    monkeypatch.setattr(feedback, "time", clock)
    countdown = feedback.Countdown(1003)
    for done in range(1003):  # noqa: B007
        countdown.tick()
    assert caplog.messages[0] == "Tiles left: 1,000. Time left: about 1 h 7 min." and len(caplog.messages) < 40


def test_a_resume_never_gives_another_rasters_finds(survey, tmp_path):
    """Two tables of one file, and a packed file that is rewritten with its date kept."""
    first, profile = corner_of(survey)
    second, package, packed = first[::-1].copy(), tmp_path / "both.gpkg", tmp_path / "dem.tif.gz"
    detect_features(write_raster(tmp_path / "second.tif", second, **profile), tmp_path / "fresh.gpkg", tile_size=128)
    for name, heights in (("first", first), ("second", second)):
        write_raster(package, heights, driver="GPKG", RASTER_TABLE=name, APPEND_SUBDATASET="YES", **profile)
    cancel_half_way(f"GPKG:{package}:first", tmp_path / "a.gpkg")
    detect_features(f"GPKG:{package}:second", tmp_path / "a.gpkg", tile_size=128)
    assert same_layers(tmp_path / "a.gpkg", tmp_path / "fresh.gpkg")

    for path, read in ((packed, f"/vsigzip/{packed}"), (tmp_path / "plain.tif",) * 2):
        for heights in (first, second):
            content = write_raster(tmp_path / "next.tif", heights, **profile).read_bytes()
            path.write_bytes(gzip.compress(content) if path is packed else content)
            os.utime(path, (1e9, 1e9))
            if heights is first:
                subprocess.run([sys.executable, "-c", KILLED, read, tmp_path / "b.gpkg"])
        detect_features(read, tmp_path / "b.gpkg", tile_size=128)
        assert same_layers(tmp_path / "b.gpkg", tmp_path / "fresh.gpkg")


@given(st.lists(st.binary() | st.just(b"\n1 2 3 4\n"), min_size=2, max_size=5), st.integers(1, 40))
def test_a_journal_loses_only_the_entry_that_was_torn(tmp_path_factory, results, lost_bytes):
    path = tmp_path_factory.mktemp("journal") / "job"
    with path.open("a+b") as file:
        Journal(file).note((-1, 0), 7, b"x" * 30)
        file.truncate(file.tell() - lost_bytes)
        journal = Journal(file)
        for index, result in enumerate(results):
            journal.note((index, -5), index, result)
        journal = Journal(file)
        assert journal.checksum((-1, 0)) is None
        assert [journal.result((index, -5)) for index in range(len(results))] == results
