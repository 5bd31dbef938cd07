import os
import shutil
import zipfile
from itertools import product

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from pyproj import CRS
from rasterio.env import get_gdal_config

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.mosaic.mosaic import mosaic_tiles
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.relief.render import render

from awkward import BAD, VARIANTS, truncated, truncated_text
from helpers import NORTH, UTM, WEST, files_in, ground, in_order, mound_field, read_raster, with_links, write_raster


def at(top, left, cell=1):
    return Affine(cell, 0, WEST + left, 0, -cell, NORTH - top)


@pytest.fixture
def tiles(tmp_path):
    """Sixteen files. The second mound lies on the corner of four."""
    # Windows allows no < in a name.
    (folder := tmp_path / ("Mohyly č. 1 & 2" if os.name == "nt" else "Mohyly č. 1 & <2>")).mkdir()
    for top, left in product(range(0, 256, 64), repeat=2):
        write_raster(folder / f"{top}_{left}.tif", mound_field()[top : top + 64, left : left + 64], at(top, left))
    return folder


def heights_of(path):
    with open_dem(path) as dem:
        return dem.read(dem.grid.window)


def joined(folder, **settings):
    counts = mosaic_tiles(folder, folder.parent / "all.vrt", **settings)
    return heights_of(folder.parent / "all.vrt"), counts["tile_count"], counts["skipped_count"]


def test_finds_candidates_and_relief_have_no_seams(tiles, tmp_path):
    mosaic_tiles(tiles, tmp_path / "all.vrt")
    dems = tmp_path / "all.vrt", write_raster(tmp_path / "one.tif", mound_field())
    for search in (detect_features, find_candidates):
        layers = []
        for dem in dems:
            search(dem, path := tmp_path / f"{search.__name__} {dem.stem}.gpkg")
            layers.append(in_order(path))
        assert len(layers[0][0]) == 4 and (layers[0][0] == layers[1][0]).all()
        assert all(np.array_equal(column, layers[1][1][name]) for name, column in layers[0][1].items())
    for index, dem in enumerate(dems):
        render("relief.vat.vat", dem, tmp_path / f"{index}.tif")
    assert np.array_equal(read_raster(tmp_path / "0.tif"), read_raster(tmp_path / "1.tif"))


def test_a_mixed_delivery_is_one_terrain_and_moves_with_its_folder(tiles, tmp_path):
    rasterio.shutil.copy(tiles / "0_0.tif", tiles / "0_0.ASC", driver="AAIGrid")
    rasterio.shutil.copy(tiles / "0_64.tif", tiles / "0_64.xyz", driver="XYZ")
    (tiles / "south").mkdir()
    (tiles / "192_0.tif").rename(tiles / "south" / "192_0.tif")
    esri = CRS(UTM).to_wkt("WKT1_ESRI").replace("WGS_1984_UTM_Zone_33N", "Agency grid")
    write_raster(tiles / "64_0.tif", mound_field()[64:128, :64].astype("f8"), at(64, 0), esri, nodata=-1.7e308)
    for name in ("0_0.tif", "0_64.tif"):
        (tiles / name).unlink()
    for name in ("readme.txt", "._0_0.tif", "older.vrt"):
        (tiles / name).write_text("not a downloaded tile")
    heights, used, skipped = joined(tiles)
    assert (used, skipped) == (16, 0) and np.allclose(heights, mound_field(), rtol=0, atol=1e-4)
    shutil.copytree(tmp_path, moved := tmp_path.with_name(f"{tmp_path.name} moved"))
    shutil.rmtree(tiles)
    assert np.array_equal(heights_of(moved / "all.vrt"), heights)


@with_links
def test_linked_folders_are_searched_once_and_a_pattern_names_a_folder_or_a_suffix(tiles, tmp_path):
    (tmp_path / "top").mkdir()
    (tmp_path / "top" / "dtm").symlink_to(tiles)
    (tiles / "back").symlink_to(tmp_path / "top")
    rasterio.shutil.copy(tiles / "0_0.tif", tiles / "grid.agr", driver="AAIGrid")
    assert [joined(tmp_path / "top", pattern=each)[1] for each in ("*", "*DTM*", "*.agr")] == [16, 16, 1]


def test_many_small_files_get_a_small_cache_which_a_mask_does_not_undo(tiles, tmp_path):
    for index in range(40):
        write_raster(tiles / f"east {index}.tif", mound_field()[:4, :4], at(4 * index, 256))
    mosaic_tiles(tiles, tmp_path / "all.vrt")
    with open_dem(tiles / "0_0.tif"):
        usual = get_gdal_config("GDAL_CACHEMAX")
    with open_dem(tmp_path / "all.vrt"), open_dem(tiles / "0_0.tif"):
        assert get_gdal_config("GDAL_CACHEMAX") == usual / 4


def test_a_zip_of_several_tiles_beside_its_unpacked_copy(tiles):
    with zipfile.ZipFile(tiles / "delivery.zip", "w") as archive:
        for name in ("0_0.tif", "0_64.tif"):
            archive.write(tiles / name, f"dtm/{name}")
    (tiles / "0_0.tif").unlink()
    assert np.array_equal(joined(tiles)[0], mound_field())


@pytest.mark.parametrize(
    ("fill", "nodata"), [(-9999, None), (-32768, None), (np.nan, None), (-1, -1), (-3.4028235e38, -3.4028235e38)]
)
def test_an_empty_collar_does_not_hide_the_neighbours_and_a_gap_is_nodata(fill, nodata, tiles):
    collared = np.pad(mound_field()[64:128, 64:128], 9, constant_values=fill)
    write_raster(tiles / "z.tif", collared, at(55, 55), nodata=nodata)
    for name in ("64_64.tif", "128_0.tif"):
        (tiles / name).unlink()
    expected = mound_field()
    expected[128:192, :64] = np.nan
    assert np.array_equal(joined(tiles)[0], expected, equal_nan=True)


@pytest.mark.parametrize(("cell", "shift"), [(0.5, 0), (1, 0.5)])
def test_finer_and_shifted_tiles_are_resampled(cell, shift, tiles):
    south, east = (np.indices((int(66 / cell),) * 2) + 0.5) * cell + 63 + shift
    write_raster(tiles / "64_64.tif", ground(east, south).astype("f4"), at(63 + shift, 63 + shift, cell))
    assert np.allclose(joined(tiles)[0], mound_field(), rtol=0, atol=0.07)


@pytest.mark.parametrize(
    "variant", sorted(set(VARIANTS) - {"rotated", "four_files", "integer_nodata_behind_float_vrt"})
)
def test_a_mosaic_of_any_one_tile_reads_as_that_tile(variant, tmp_path):
    path = VARIANTS[variant](tmp_path)
    mosaic_tiles(tmp_path, tmp_path / "all.vrt", pattern="plain.tif" if variant == "zipped" else path.name)
    assert np.allclose(heights_of(tmp_path / "all.vrt"), heights_of(path), rtol=0, atol=1e-3, equal_nan=True)


def test_each_unusable_tile_is_named_with_its_cause(tiles, tmp_path, caplog):
    block = mound_field()[:64, :64]
    truncated(tiles)
    short = write_raster(tiles / "short.tif", block, nodata=-1)
    short.write_bytes(short.read_bytes()[:-99])
    shutil.move(truncated_text(tmp_path), tiles)
    BAD["colour picture"](tiles)
    (tiles / "empty.tif").touch()
    (tiles / "broken.zip").write_text("<html>Not found</html>")
    write_raster(tiles / "zone.tif", block, crs='LOCAL_CS["Site grid",UNIT["metre",1]]')
    write_raster(tiles / "coarse.tif", block, at(0, 0, 4))
    write_raster(tiles / "shade.tif", block.astype("u1"))
    write_raster(tiles / "turned.tif", block, Affine(1, 0.1, WEST, 0.1, -1, NORTH))
    write_raster(tiles / "lost.tif", block, Affine(1, 0, 1000, 0, -1, 1000), crs=None)
    causes = {"cut.tif": "incomplete", "dem.asc": "incomplete", "photo.tif": "picture", "empty.tif": "Cannot read"}
    causes |= {"broken.zip": "Cannot read", "zone.tif": "CRS", "coarse.tif": "coarser"}
    causes |= {"short.tif": "incomplete", "shade.tif": "scale", "turned.tif": "rotated", "lost.tif": "km from"}
    heights, used, skipped = joined(tiles)
    assert np.array_equal(heights, mound_field()) and (used, skipped) == (16, len(causes))
    said = dict(message.split(" is left out. ") for message in caplog.messages if " is left out. " in message)
    assert set(said) == set(causes) and all(cause in said[name] for name, cause in causes.items())


def test_a_surface_model_among_the_terrain_is_refused_until_a_pattern_picks(tiles):
    trees = mound_field()[:64, :64]
    trees[10:30, 20:40] += 15
    write_raster(tiles / "DSM.tif", trees)
    with pytest.raises(FieldwalkerError, match=r"0_0\.tif and DSM\.tif give different heights.*PATTERN"):
        joined(tiles)
    assert np.array_equal(joined(tiles, pattern="*_*.TIF")[0], mound_field())


def test_mistakes_are_named_and_leave_nothing(tiles, tmp_path):
    for folder, output, pattern, message in (
        (tiles, tiles / "0_0.tif", "*", r"End its name in \.vrt"),
        (tiles / "0_0.tif", tmp_path / "a.vrt", "*", "not a folder"),
        (tiles, tmp_path / "a.vrt", "*dtm*", "no usable DEM tile"),
    ):
        with pytest.raises(FieldwalkerError, match=message):
            mosaic_tiles(folder, output, pattern=pattern)
    assert files_in(tmp_path) == [tiles.name]
