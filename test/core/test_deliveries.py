"""Folders and text files as agencies deliver them."""

import gzip
import logging
import zipfile

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Transformer

import fieldwalker as fw
from fieldwalker.core.detection.yolo_labels import read_yolo_folder
from fieldwalker.core.geo import text_grids
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.text_grids import on_their_grid

from clouds import scattered
from helpers import (
    NORTH,
    UTM,
    WEST,
    box_at,
    files_in,
    ground,
    mound_field,
    move_user_folders,
    write_raster,
    write_vector,
)

FIELD = mound_field(128)[:64].round(2)
EAST_HALF = Affine(1, 0, WEST + 64, 0, -1, NORTH)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "fieldwalker")
    move_user_folders(monkeypatch, tmp_path_factory.mktemp("user"))


@pytest.fixture
def folder(tmp_path):
    """The western half is there already."""
    (tmp_path / "tiles").mkdir()
    write_raster(tmp_path / "tiles" / "west.tif", FIELD[:, :64])
    return tmp_path / "tiles"


def heights_of(path):
    with open_dem(path) as dem:
        return dem.read(dem.grid.window)


def joined(folder, **settings):
    figures = fw.mosaic_tiles(folder, folder.parent / "all.vrt", **settings)
    assert figures.skipped_count == 0
    return heights_of(folder.parent / "all.vrt")


def east_as_text(line="{x:.2f} {y:.2f} {z:.2f}", header="", by_column=False, end="\n"):
    cells = [(row, col) for row in range(63, -1, -1) for col in range(64, 128)]
    cells = sorted(cells, key=lambda cell: cell[1]) if by_column else cells
    rows = (line.format(n=n, x=WEST + c + 0.5, y=NORTH - r - 0.5, z=FIELD[r, c]) for n, (r, c) in enumerate(cells, 1))
    return header + end.join(rows) + end


TEXTS = {
    "south_up.xyz": east_as_text(),
    "by_column.txt": east_as_text("{x};{y};{z:.2f}", by_column=True),
    "windows.csv": east_as_text("{x},{y},{z:.2f}", "\ufeffX,Y,Z\r\n", end="\r\n"),
    "decimal_commas.csv": east_as_text("{x};{y};{z:.2f}", "Kachel 12\n\nRechtswert;Hochwert;Höhe\n").replace(".", ",")
    + ";;\n",
    "commas_and_spaces.xyz": east_as_text().replace(".", ","),
    "north_first.txt": east_as_text("{y}\t{x}\t{z:.2f}\t17", "# Northing\tEasting\tElevation (m)\tcode\n"),
    "numbered.txt": east_as_text("{n:6} {x:14.3f} {y:14.3f} {z:9.2f}"),
    "quoted.csv": east_as_text('"{x}","{y}","{z:.2f}"', '"x","y","z"\n'),
    "comma_space.xyz": east_as_text("{x}, {y}, {z:.2f}"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_the_same_alone_and_in_a_mosaic(name, folder):
    (folder / name).write_bytes(TEXTS[name].encode())
    assert np.array_equal(heights_of(folder / name), FIELD[:, 64:])
    assert np.array_equal(joined(folder), FIELD)


@pytest.mark.parametrize("kind", ["xyz.gz", "zip", "asc.gz", "tif.gz", "gpkg", "nc", "adf"])
def test_packed_and_rarer_formats(kind, folder, tmp_path):
    east = write_raster(tmp_path / "east.tif", FIELD[:, 64:], EAST_HALF)
    if kind == "zip":
        with zipfile.ZipFile(folder / "east.zip", "w") as archive:
            archive.writestr("east.txt", east_as_text())
            archive.writestr("licence.txt", "Open data")
    elif kind.endswith(".gz"):
        rasterio.shutil.copy(
            east, tmp_path / "plain", driver={"xyz": "XYZ", "asc": "AAIGrid", "tif": "GTiff"}[kind[:3]]
        )
        (folder / f"east.{kind}").write_bytes(gzip.compress((tmp_path / "plain").read_bytes()))
    elif kind == "adf":
        write_esri_grid(folder / "east", FIELD[:, 64:])
    else:
        driver = {"gpkg": "GPKG", "nc": "netCDF"}[kind]
        with rasterio.Env() as environment:
            if driver not in environment.drivers():
                pytest.skip(f"this GDAL has no {driver}")
        rasterio.shutil.copy(east, folder / f"east.{kind}", driver=driver)
    write_vector(folder / "index.gpkg", [box_at(0, 128)])
    before = files_in(folder)
    np.testing.assert_allclose(joined(folder), FIELD, atol=1e-4)
    assert files_in(folder) == before


def write_esri_grid(folder, heights):
    """One block of floats, in the layout that GDAL's notes on the binary grid give."""
    folder.mkdir()
    header = bytearray(b"GRID1.2\0".ljust(308, b"\0"))
    header[16:24], header[256:272] = np.array([2, 0], ">i4").tobytes(), np.ones(2, ">f8").tobytes()
    header[288:308] = np.array([1, 1, 64, 1, 64], ">i4").tobytes()
    words = heights.size * 2

    def start(length):
        return b"\0\0\x27\x0a\xff\xff\xfc\x14".ljust(24, b"\0") + np.array(length, ">i4").tobytes().ljust(76, b"\0")

    (folder / "hdr.adf").write_bytes(header)
    (folder / "dblbnd.adf").write_bytes(np.array([WEST + 64, NORTH - 64, WEST + 128, NORTH], ">f8").tobytes())
    (folder / "sta.adf").write_bytes(np.array([0, 300, 200, 1], ">f8").tobytes())
    (folder / "w001001x.adf").write_bytes(start(54) + np.array([50, words], ">i4").tobytes())
    (folder / "w001001.adf").write_bytes(
        start(51 + words) + np.array(words, ">u2").tobytes() + heights.astype(">f4").tobytes()
    )


@given(st.integers(0, 999), st.sampled_from([0.25, 1 / 3, 1, 25]), st.floats(0, 0.3))
def test_a_grid_comes_back_from_any_order_and_with_gaps(seed, cell, missing):
    random = np.random.default_rng(seed)
    heights = random.normal(size=(20, 30)).astype("f4")
    heights[1:-1][random.random((18, 30)) < missing] = heights[:, 10:14] = np.nan
    rows, cols = np.nonzero(np.isfinite(heights))
    points = np.column_stack([WEST + (cols + 0.5) * cell, NORTH - (rows + 0.5) * cell, heights[rows, cols]])
    points[:, :2] = points[:, :2].round(3)
    found, transform = on_their_grid(random.permutation(points))
    assert np.array_equal(found, heights, equal_nan=True)
    assert transform.almost_equals(Affine(cell, 0, WEST, 0, -cell, NORTH), 0.002)


def test_text_is_parsed_once_and_again_when_it_changes(folder, monkeypatch):
    (folder / "east.xyz").write_text(east_as_text())
    (folder / "east.prj").write_text(CRS(UTM).to_wkt("WKT1_ESRI"))
    joined(folder)
    with monkeypatch.context() as patched:
        patched.setattr(text_grids, "text_points", None)
        fw.mosaic_tiles(folder, folder.parent / "again.vrt")
    (folder / "east.xyz").write_text(east_as_text("{x} {y} 207"))
    assert (joined(folder)[:, 64:] == 207).all() and np.array_equal(heights_of(folder.parent / "again.vrt"), FIELD)
    assert fw.mosaic_tiles(folder.parent, folder.parent / "above.vrt").tile_count == 2


def test_irregular_files_are_triangulated_together_and_a_list_of_sites_is_not(tmp_path, caplog):
    points = scattered(1, side=100)
    for half in (False, True):
        np.savetxt(tmp_path / f"{half}.xyz", points[(points[:, 0] > WEST + 50) == half], "%.2f")
    np.savetxt(tmp_path / "sites.csv", points[::500] + np.array([0, 0, 50]), "%.2f", ",")
    assert dict(fw.mosaic_tiles(tmp_path, tmp_path / "all.vrt")) == {"tile_count": 2, "skipped_count": 1}
    assert "sites.csv is left out. Its points are not on a grid" in caplog.text
    assert np.abs(heights_of(tmp_path / "all.vrt")[-100:, :100] - mound_field(100))[2:-2, 2:-2].max() < 0.1
    assert np.isfinite(heights_of(tmp_path / "True.xyz")).sum() == pytest.approx(5000, rel=0.03)
    assert "ground_pts" in fw.Detections.of(fw.survey(folder=tmp_path, output=tmp_path / "s.gpkg").path).columns


def test_a_bad_line_is_named_and_other_files_are_counted(folder, caplog):
    lines = east_as_text().splitlines()
    (folder / "cut.xyz").write_text("\n".join([*lines[:1234], "500070.50 55399"]))
    for name in ("a.pdf", "b.pdf", "c.7z", "readme.txt", "west.tfw"):
        (folder / name).write_text("x")
    assert fw.mosaic_tiles(folder, folder.parent / "all.vrt").skipped_count == 1
    assert "Line 1,235 of cut.xyz is '500070.50 55399'" in caplog.text
    assert "skipped: 1 .7z, 2 .pdf, 1 .txt." in caplog.text
    with pytest.raises(fw.FieldwalkerError, match=r"no usable DEM tile.*1 \.7z"):
        fw.mosaic_tiles(folder, folder.parent / "all.vrt", pattern="c.*")


@pytest.mark.parametrize("kind", ["south-up", "feet", "centimetres", "axis order"])
def test_tiles_that_are_stored_another_way_are_used(kind, folder):
    east, path = FIELD[:, 64:], folder / "x.tif"
    if kind == "south-up":
        write_raster(path, east[::-1], Affine(1, 0, WEST + 64, 0, 1, NORTH - 64))
    elif kind == "feet":
        write_raster(path, east / np.float32(0.3048), EAST_HALF, bands={"units": ["ft"]})
    elif kind == "centimetres":
        stored = ((east - 200) * 100).round().astype("i2")
        write_raster(path, stored, EAST_HALF, bands={"scales": [0.01], "offsets": [200]}, nodata=-32768)
    else:
        write_raster(folder / "west.tif", FIELD[:, :64], crs="EPSG:25832")
        write_raster(path, east, EAST_HALF, "EPSG:3044")
    np.testing.assert_allclose(joined(folder), FIELD, atol=1e-4)
    assert ("fieldwalker-tiles" in files_in(folder.parent)) == (kind == "south-up")


def test_the_tiles_of_another_zone_join_without_seams(tmp_path):
    for left in (0, 32, 64):
        write_raster(
            tmp_path / f"a{left}.tif", mound_field()[:, left : left + 32], Affine(1, 0, WEST + left, 0, -1, NORTH)
        )
    west, north = np.round(Transformer.from_crs(UTM, 32634).transform(WEST + 70, NORTH + 20))
    for top in (0, 160):
        south, east = np.indices((160, 220)) + 0.5
        x, y = Transformer.from_crs(32634, UTM).transform(west + east, north - top - south)
        write_raster(
            tmp_path / f"b{top}.tif",
            ground(x - WEST, NORTH - y).astype("f4"),
            Affine(1, 0, west, 0, -1, north - top),
            "EPSG:32634",
        )
    assert fw.mosaic_tiles(tmp_path, tmp_path / "all.vrt").tile_count == 5
    heights = heights_of(fw.RasterSource(str(tmp_path / "all.vrt"), extent=(WEST, NORTH - 256, WEST + 256, NORTH)))
    np.testing.assert_allclose(heights, mound_field(), atol=0.01)


@pytest.mark.parametrize(
    ("before", "after", "winner"),
    [("z_2012", "a_2020", "a_2020"), ("2021/dtm", "2014/dtm", "2021/dtm"), ("old", "new", "new")],
)
def test_of_two_years_one_counts_and_the_log_says_which(before, after, winner, tmp_path, caplog):
    dug = FIELD.copy()
    dug[20:50, 20:50] -= 6
    for name, heights in ((before, FIELD), (after, dug)):
        (tmp_path / "tiles" / name).parent.mkdir(exist_ok=True, parents=True)
        write_raster(tmp_path / "tiles" / f"{name}.tif", heights)
    assert np.array_equal(joined(tmp_path / "tiles"), dug if winner == after else FIELD)
    assert f"{winner}.tif is used" in caplog.text.replace("\\", "/")


def test_trees_of_a_later_year_are_refused_with_a_pattern_that_picks(tmp_path):
    trees = FIELD.copy()
    trees[(np.indices(FIELD.shape) % 12 < 4).all(axis=0)] += 15
    write_raster(tmp_path / "lidar_2012.tif", FIELD)
    write_raster(tmp_path / "lidar_2020.tif", trees)
    with pytest.raises(fw.FieldwalkerError, match=r"such as \*2012\*"):
        fw.mosaic_tiles(tmp_path, tmp_path / "all.vrt")


@pytest.mark.parametrize("name", ["found!/a.gpkg", "a;b.gpkg", "c;d/a!.tif"])
def test_odd_marks_in_an_outputs_path_work_or_are_refused_at_once(name, folder, tmp_path):
    fractions = []
    run = fw.relief.slope if name.endswith(".tif") else fw.detect
    try:
        with fw.listening(fractions.append):
            run(folder / "west.tif", output=tmp_path / name)
    except fw.FieldwalkerError as error:
        assert "contains a ! or a ;" in str(error) and not fractions and name.endswith(".gpkg")
    else:
        assert (tmp_path / name).exists()


def test_the_number_of_threads_is_a_number_or_auto(folder, monkeypatch):
    monkeypatch.setenv("FIELDWALKER_THREADS", "Auto")
    assert np.array_equal(joined(folder), FIELD[:, :64])
    monkeypatch.setenv("FIELDWALKER_THREADS", "many")
    with pytest.raises(fw.FieldwalkerError, match="FIELDWALKER_THREADS is 'many'"):
        fw.relief.slope(folder / "west.tif")


@pytest.mark.parametrize("names", ["names: ['no', pit]", "path: ..\nnames:\n  1: pit\n  0: no  # barrows\n"])
def test_yolo_labels_with_a_confidence_and_names_in_yaml(names, tmp_path):
    (tmp_path / "data.yaml").write_text(names)
    for stem, ending in (("a", ""), ("b", " 0.87")):
        (tmp_path / f"{stem}.png").touch()
        (tmp_path / f"{stem}.txt").write_text(f"0 0.7 0.6 0.3 0.3{ending}\n1 0.1 0.1 0.3 0.1 0.2 0.4{ending}\n")
    (plain, scored), classes = read_yolo_folder(tmp_path)
    assert classes == ["no", "pit"] and np.array_equal(plain.outlines, scored.outlines) and len(plain.outlines) == 2


def test_an_index_is_no_terrain_and_a_copy_that_cannot_be_written_stops_the_run(folder, tmp_path):
    (folder / "index.csv").write_text("".join(f"{WEST + x},{NORTH + y},1\n" for x in (0, 64) for y in (0, 64)))
    assert fw.mosaic_tiles(folder, tmp_path / "all.vrt").skipped_count == 1
    assert np.array_equal(heights_of(tmp_path / "all.vrt"), FIELD[:, :64])
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "fieldwalker-tiles").touch()
    with pytest.raises(fw.FieldwalkerError, match="Cannot write"):
        fw.mosaic_tiles(folder, tmp_path / "out" / "all.vrt")


def test_one_fine_tile_beside_one_usual_tile_leaves_no_hole(folder):
    write_raster(
        folder / "east.tif", FIELD[:, 64:].repeat(2, 0).repeat(2, 1), Affine(0.5, 0, WEST + 64, 0, -0.5, NORTH)
    )
    np.testing.assert_allclose(joined(folder), FIELD, atol=1e-4)
