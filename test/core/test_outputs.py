import os
import sys
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import shapely
from rasterio.vrt import WarpedVRT

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import staged
from fieldwalker.core.detection.filtering import filter_detections
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.feedback import listening
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.landcover.masking import apply_mask
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.relief.render import render
from fieldwalker.core.simulation.landscape import sample_landscape

from awkward import four_files, mosaic
from helpers import files_in, mound_field, same_layers, with_links, write_raster


def test_a_failure_keeps_the_old_output(survey, tmp_path):
    def interrupt(fraction):
        if fraction > 0.8:
            raise KeyboardInterrupt

    (tmp_path / "out.gpkg").write_text("old")
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        find_candidates(survey.dem, tmp_path / "out.gpkg")
    assert files_in(tmp_path) == ["out.gpkg"] and (tmp_path / "out.gpkg").read_text() == "old"


def test_the_old_files_sidecars_go_with_it(tmp_path):
    for name in ("a.tif", "a.tif.ovr", "a.tif.aux.xml", "a.qml"):
        (tmp_path / name).touch()
    with staged(tmp_path / "a.tif") as draft:
        draft.touch()
    assert files_in(tmp_path) == ["a.qml", "a.tif"]


@with_links
def test_no_output_may_replace_an_input_through_a_link(tmp_path):
    dem = four_files(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(FieldwalkerError, match="also an input"):
        find_candidates(dem, tmp_path / "link" / "0_128.tif")


def test_no_output_may_replace_an_input_its_sources_or_another_output(tmp_path):
    dem = four_files(tmp_path)
    for output in (dem, tmp_path / "0_128.tif"):
        with pytest.raises(FieldwalkerError, match="also an input"):
            find_candidates(dem, output)
    with pytest.raises(FieldwalkerError, match="same file name"):
        find_candidates(dem, tmp_path / "a.gpkg", peaks=tmp_path / "a.gpkg")


def test_an_unwritable_folder_is_named(survey):
    with pytest.raises(FieldwalkerError, match=r"Cannot write .*out\.gpkg.* writable"):
        find_candidates(survey.dem, survey.dem / "out.gpkg")


limits_file_size = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot limit the size of a file")


@contextmanager
def full_disk(size):
    """No file can grow beyond so many bytes. Python ignores the signal, so writing fails as on a full disk."""
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        # Python would keep a module's bytecode even if it was cut short.
        patch.setattr(sys, "dont_write_bytecode", True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@limits_file_size
@pytest.mark.parametrize(("name", "share"), [("out.tif", 0.3), ("out.tif", 0.99), ("out.gpkg", 0.3), ("out.gpkg", 0.9)])
def test_a_full_disk_is_an_error_and_keeps_the_old_output(name, share, survey, tmp_path):
    output = tmp_path / name
    write = partial(sample_landscape, size=400, count=3) if name == "out.tif" else partial(find_candidates, survey.dem)
    write(output)
    before = output.read_bytes()
    with pytest.raises(FieldwalkerError, match=r"^Cannot write"), full_disk(int(share * len(before))):
        write(output)
    assert files_in(tmp_path) == [name] and output.read_bytes() == before


def test_the_sample_landscape_repeats_with_its_seed_and_says_when_mounds_do_not_fit(tmp_path):
    def made(seed):
        sample_landscape(tmp_path / "dem.tif", size=300, count=3, seed=seed)
        return (tmp_path / "dem.tif").read_bytes()

    assert made(1) == made(1) != made(2)
    with pytest.raises(FieldwalkerError, match=r"Only \d+ of 900 sites fit"):
        sample_landscape(tmp_path / "dem.tif", size=300, count=900)


@limits_file_size
@pytest.mark.parametrize("suffix", ["kml", "xlsx", "ods", "fgb", "csv", "geojson", "geojsonl", "gml", "shp"])
def test_no_format_is_published_cut_short(suffix, survey, tmp_path):
    write = partial(filter_detections, survey.dem, survey.labels, tmp_path / f"out.{suffix}", drainage_distance=0)
    write()
    whole = {path: path.read_bytes() for path in tmp_path.iterdir()}
    size = max(map(len, whole.values()))
    for limit in (0, *range(size // 7, size - 60, size // 7), size - 50, size - 20, size - 5, size - 2):
        with pytest.raises(FieldwalkerError, match=r"^Cannot write"), full_disk(limit):
            write()
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == whole, (limit, size)


def test_no_output_may_replace_a_file_at_any_depth_behind_an_input(tmp_path):
    inner, tile = four_files(tmp_path), tmp_path / "0_128.tif"
    (tmp_path / "above").mkdir()
    nested = mosaic(tmp_path / "above", [("../dem.vrt", 0, 0, 256, 256)])
    with rasterio.open(inner) as dataset, WarpedVRT(dataset, crs="EPSG:32634") as warped:
        rasterio.shutil.copy(warped, tmp_path / "warped.vrt", driver="VRT")
    other = write_raster(tmp_path / "other.tif", mound_field())
    for virtual in (nested, tmp_path / "warped.vrt"):
        with pytest.raises(FieldwalkerError, match="also an input"):
            render("relief.shading.slope", virtual, tile)
    with pytest.raises(FieldwalkerError, match="also an input"):
        apply_mask(other, RasterSource(str(inner)), tile)


@with_links
def test_a_replaced_file_keeps_its_permissions_and_its_link_and_loses_stale_indexes(survey, tmp_path):
    (tmp_path / "store").mkdir()
    private, link = tmp_path / "store" / "a.tif", tmp_path / "link.tif"
    private.touch(0o600)
    link.symlink_to(private)
    (tmp_path / "store" / "a.aux").touch()
    sample_landscape(link, tmp_path / "store" / "b.shp", size=300, count=2)
    assert link.is_symlink() and private.stat().st_size and private.stat().st_mode & 0o777 == 0o600

    (tmp_path / "store" / "b.shp").chmod(0o600)
    for suffix in ("idm", "ind"):
        (tmp_path / "store" / f"b.{suffix}").touch()
    sample_landscape(link, tmp_path / "store" / "b.shp", size=300, count=2)
    assert files_in(tmp_path / "store") == ["a.tif", "b.cpg", "b.dbf", "b.prj", "b.shp", "b.shx"]
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "store").iterdir()} == {0o600}


def test_the_draft_of_a_run_that_is_still_going_is_not_swept(tmp_path):
    with staged(tmp_path / "a.txt") as first:
        first.write_text("a")
        os.utime(first.parent, (0, 0))
        with staged(tmp_path / "b.txt") as second:
            second.write_text("b")
    assert files_in(tmp_path) == ["a.txt", "b.txt"]


@pytest.mark.parametrize("suffix", ["kml", "xlsx", "ods", "fgb", "csv", "geojson", "geojsonl", "gml", "shp"])
def test_every_format_has_each_value_in_its_own_field(suffix, tmp_path):
    found = detect_features(write_raster(tmp_path / "dem.tif", mound_field()), tmp_path / f"out.{suffix}").detections
    meta, _, _, values = pyogrio.raw.read(tmp_path / f"out.{suffix}")
    stored = dict(zip(meta["fields"], values, strict=True))
    assert stored["site_id"].tolist() == found["site_id"].tolist() and set(stored["class"]) == {"mound"}
    np.testing.assert_allclose(stored["height"].astype(float), found["height"])


def test_a_wide_table_is_written_as_gdal_writes_it(tmp_path, monkeypatch):
    numbers = np.random.default_rng(0).normal(size=(40, 1200))
    numbers[3, ::7] = np.nan
    columns = {f'a "{index}"': row.astype("f4" if index % 2 else "f8") for index, row in enumerate(numbers)}
    columns |= {"count": np.arange(1200), "text": np.array([f"č '{row}" for row in range(1200)], dtype=object)}
    rows = Features(shapely.points(numbers[:2].T), columns)
    write_features(tmp_path / "quick.gpkg", [rows[:700], rows[:0], rows[700:701], rows[701:]], "Point")
    monkeypatch.setattr("fieldwalker.core.geo.vector_output._MANY_FIELDS", 99)
    write_features(tmp_path / "gdal.gpkg", [rows], "Point")
    assert same_layers(tmp_path / "quick.gpkg", tmp_path / "gdal.gpkg")
    types = [pyogrio.read_info(tmp_path / f"{name}.gpkg")["dtypes"].tolist() for name in ("quick", "gdal")]
    assert types[0] == types[1] and len(pyogrio.raw.read(tmp_path / "quick.gpkg", bbox=(-9, -9, 9, 9))[2]) == 1200
