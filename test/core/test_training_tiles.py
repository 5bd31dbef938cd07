import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.channels import RELIEF, Channels
from fieldwalker.core.detection.making_tiles import make_training_tiles
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.detection.yolo_labels import parse_labels, read_yolo_folder
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks.outlines import boxes_of, centres_of
from fieldwalker.core.relief.render import render
from fieldwalker.core.simulation.inversion import invert_dem

from awkward import BAD, VARIANTS
from helpers import MOUNDS, NORTH, WEST, mound_centres, mound_field, read_raster, write_raster, write_vector

STORED = Path(__file__).parents[1] / "stored"
ONE_SPLIT = {"validation_share": 0, "test_share": 0}


def made(folder, *inputs, **settings):
    """The set's header, and its tiles with their splits."""
    make_training_tiles(*inputs, output=folder / "set.fwtiles", **settings)
    with open_tile_sets([folder / "set.fwtiles"]) as (tiles,):
        return tiles, [(split, tiles.tile(index)) for index, split in enumerate(tiles.splits)]


@pytest.fixture
def field(tmp_path):
    points = write_vector(
        tmp_path / "points.gpkg",
        shapely.points(mound_centres()),
        r=[each[2] for each in MOUNDS],
        kind=["Mound", "mound ", "cairn", "mound"],
    )
    return write_raster(tmp_path / "field.tif", mound_field()), points


def test_points_become_circles_on_their_mounds(field, tmp_path):
    header, [(_, tile)] = made(tmp_path, *field, radius_field="r", class_field="kind", **ONE_SPLIT)
    order = np.argsort(centres_of(tile.outlines)[:, 0])
    assert np.allclose(
        boxes_of(tile.outlines[order]), sorted([x - r, y - r, x + r, y + r] for x, y, r, _ in MOUNDS), atol=0.1
    )
    assert [header.classes[each] for each in tile.classes[order]] == ["mound", "mound", "mound", "cairn"]
    assert all(tile.image[1, int(y), int(x)] > 180 for x, y, _, _ in MOUNDS)


@pytest.mark.parametrize("variant", VARIANTS)
def test_labels_lie_on_their_objects_in_any_dem(variant, field, tmp_path):
    _, tiles = made(tmp_path, VARIANTS[variant](tmp_path), field[1], empty_share=0, **ONE_SPLIT)
    seen = [tile.image[2, int(y), int(x)] for _, tile in tiles for x, y in centres_of(tile.outlines)]
    assert len(seen) >= 4 and min(seen) > 170
    assert np.allclose(np.concatenate([np.ptp(tile.outlines, axis=1) for _, tile in tiles]), 16, rtol=0.06)


@pytest.mark.parametrize("message", BAD)
def test_bad_dems_are_refused(message, field, tmp_path):
    with pytest.raises(FieldwalkerError, match=f"{message}|None of the 4 sites"):
        made(tmp_path, BAD[message](tmp_path), field[1])


# Four cells of `rippled_mound` on the scale of bytes, in cells of 1 m and of 0.5 m, as models of format 1 learned them.
PINNED_CELLS = ([30, 26, 38, 3], [34, 37, 25, 60])
PINNED = {
    "fine_bulge": ([183.71, 152.84, 146.94, 143.24], [183.71, 152.84, 146.94, 143.24]),
    "medium_bulge": ([202.71, 173.44, 147.69, 147.83], [202.71, 173.44, 147.69, 147.83]),
    "broad_bulge": ([197.35, 182.16, 114.37, 140.39], [197.35, 182.16, 114.37, 140.39]),
    "local_dominance": ([197.97, 151.04, 101.43, 98.08], [169.14, 127.33, 104.25, 98.08]),
    "msrm": ([177.1, 147.56, 128.23, 131.54], [170.58, 150.8, 131.4, 133.92]),
    "slrm": ([179.71, 154.95, 130.8, 131.33], [182.48, 157.74, 133.49, 126.41]),
    "slope": ([242.03, 219.8, 240.7, 242.89], [229.12, 185.63, 226.47, 230.83]),
    "hillshade": ([154.84, 163.96, 143.77, 140.06], [163.08, 178.78, 140.93, 133.64]),
    "sky_view_factor": ([252.25, 226.37, 238.46, 245.28], [249.5, 197.4, 221.58, 235.58]),
    "positive_openness": ([227.84, 208.24, 212.78, 214.76], [235.91, 191.63, 205.4, 210.04]),
    "negative_openness": ([75.52, 63.57, 46.64, 45.05], [113.81, 94.17, 59.25, 53.7]),
}


def rippled_mound():
    rows, cols = np.indices((64, 64))
    mound = 0.8 * np.exp(-((rows - 30) ** 2 + (cols - 34) ** 2) / 50)
    return (mound + 0.1 * np.sin(rows / 2 + cols / 3) + 0.03 * cols).astype("f4")


@pytest.mark.parametrize("name", RELIEF)
def test_a_channel_shows_what_stored_models_learned_from(name, tmp_path):
    for cell, expected in zip((1.0, 0.5), PINNED[name], strict=True):
        (values,) = Channels((name,), cell).draw(Patch.of(rippled_mound(), cell))
        assert values[PINNED_CELLS] == pytest.approx(expected, abs=0.02)
    dem = write_raster(tmp_path / "dem.tif", rippled_mound())
    labels = write_vector(tmp_path / "labels.gpkg", [shapely.Point(WEST + 34, NORTH - 30)])
    _, [(_, tile)] = made(tmp_path, dem, labels, channels=[name], tile_size=64)
    assert tile.image[0][PINNED_CELLS] == pytest.approx(np.clip(PINNED[name][0], 0, 255), abs=0.52)


@pytest.mark.parametrize("cell", [0.25, 0.7, 1, 2, 3, 6.4])
@pytest.mark.parametrize("name", RELIEF)
def test_a_channel_reads_no_farther_than_its_margin(name, cell):
    channels, window, read = Channels((name,), cell), Window(0, 0, 2, 2), []
    channels.draw(Patch(lambda part: read.append(part) or np.zeros(part[2:], "f4"), window, window, cell))
    assert read and all(window.grown(channels.margin).contains(part) for part in read)


def test_the_paper_stretches_each_tile_and_nodata_does_not_spoil_it(field, tmp_path):
    heights = mound_field()
    heights[:20] = -9999
    header, tiles = made(tmp_path, write_raster(field[0], heights), field[1], preset="paper", tile_size=128)
    assert header.channels.names == ("local_dominance",) and all(len(tile.classes) for _, tile in tiles)
    assert all(tile.image.min() == 0 and tile.image.max() == 255 for _, tile in tiles)


@pytest.mark.parametrize("seed", [1, 2])
def test_no_ground_and_so_no_object_is_in_two_splits(seed, tmp_path):
    """Each square of 4 cells has its own colour, so a tile's colours say which ground it shows."""
    squares = np.indices((160, 160)).repeat(4, 1).repeat(4, 2) + 1
    image = write_raster(tmp_path / "image.tif", np.concatenate([squares, squares[:1]]).astype("u1"))
    places = np.random.default_rng(seed).permutation(np.indices((30, 30)).reshape(2, -1).T)[:100] * 20 + 25
    labels = write_vector(tmp_path / "labels.gpkg", shapely.points(places * (1, -1) + (WEST, NORTH)))
    _, tiles = made(tmp_path, image, labels, channels=["image"], tile_size=128, radius=6, seed=seed)
    ground, objects = [set(), set(), set()], [set(), set(), set()]
    for split, tile in tiles:
        colours = tile.image[0].astype(int) * 256 + tile.image[1]
        ground[split] |= set(np.unique(colours)) - {0}
        objects[split] |= {colours[int(y), int(x)] for x, y in centres_of(tile.outlines)}
    assert sum(map(len, ground)) == len(set.union(*ground))
    assert sum(map(len, objects)) == 100 and all(7 <= len(each) <= 13 for each in objects[1:])


def test_empty_tiles_false_positives_the_minimum_area_and_a_mask(field, tmp_path):
    dem = write_raster(tmp_path / "wide.tif", np.pad(mound_field(), ((0, 400), (0, 400)), "reflect"))
    wrong = write_vector(tmp_path / "wrong.gpkg", [shapely.Point(WEST + 500, NORTH - 500)])

    def counts(**settings):
        header, tiles = made(tmp_path, dem, field[1], **{"tile_size": 128, "empty_share": 0} | ONE_SPLIT | settings)
        return (
            sum(len(tile.classes) > 0 for _, tile in tiles),
            sum(len(tile.classes) == 0 for _, tile in tiles),
            header.classes,
        )

    labelled = counts()[0]
    assert counts(empty_share=2) == (labelled, 2 * labelled, ["feature"])
    assert counts(negatives=wrong) == (labelled, 4, ["feature"])
    assert counts(negatives=wrong, negatives_as="class", class_name="Mound") == (
        labelled + 4,
        0,
        ["look-alike", "mound"],
    )
    assert 0 < counts(min_label_area=210)[0] < labelled
    corner = write_vector(tmp_path / "mask.gpkg", [shapely.box(WEST, NORTH - 100, WEST + 100, NORTH)])
    assert counts(mask=corner, empty_share=5)[:2] == (2, 0)
    assert made(tmp_path, dem, negatives=wrong)[0].classes == []


def test_labels_on_an_inverted_dem_get_an_inverted_class(field, tmp_path):
    invert_dem(field[0], tmp_path / "inverted.tif")
    assert made(tmp_path, tmp_path / "inverted.tif", field[1], class_field="kind")[0].classes == [
        "inverted cairn",
        "inverted mound",
    ]


def test_a_float_image_keeps_its_range_in_the_set(field, tmp_path):
    render("relief.local_relief.msrm", field[0], tmp_path / "msrm.tif")
    header, [(_, tile)] = made(
        tmp_path, tmp_path / "msrm.tif", field[1], channels=["image"], black=0, white=0.5, **ONE_SPLIT
    )
    assert header.channels.image_range == (0, 0.5)
    assert np.abs(tile.image[0] - (read_raster(tmp_path / "msrm.tif") * 510).clip(0, 255)).max() < 0.51


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channels": ["slope", "msrm", "slrm", "hillshade"]}, "one to three"),
        ({"channels": ["aspect"]}, "CHANNELS is 'aspect'"),
        ({"tile_size": 100}, "TILE_SIZE is '100'"),
        ({"radius": 120}, "too much for tiles of 256"),
        ({"cell_size": 10}, "too coarse for examples"),
        ({"radius_field": "kind"}, "not a radius"),
        ({"min_label_area": 1e5}, "Lower MIN_LABEL_AREA"),
        ({"yolo_folder": "."}, "set only YOLO_FOLDER"),
    ],
)
def test_bad_settings_are_refused(settings, message, field, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        made(tmp_path, *field, **settings)
    assert not (tmp_path / "set.fwtiles").exists()


def test_yolo_labels_go_out_and_come_back(kilns, tmp_path):
    _, before = made(tmp_path, kilns.dem, kilns.labels, tile_size=128, yolo_output=tmp_path / "yolo.zip")
    zipfile.ZipFile(tmp_path / "yolo.zip").extractall(tmp_path / "yolo")
    header, after = made(tmp_path, yolo_folder=tmp_path / "yolo", tile_size=128)
    assert header.classes == ["kiln"] and len(after) == len(before)
    originals = {tile.image.tobytes(): (split, tile) for split, tile in before}
    for split, tile in after:
        first_split, first = originals[tile.image.tobytes()]
        assert split == first_split
        assert np.allclose(boxes_of(tile.outlines), boxes_of(first.outlines).clip(0, 128), atol=0.01)


def yolo_folder(folder, content):
    folder.mkdir()
    picture = np.zeros((64, 128), "u1")
    picture[8:24, 88:104] = 200
    Image.fromarray(picture).save(folder / "Sheet.1.PNG")
    (folder / "Sheet.1.txt").write_bytes(content)
    return folder


@pytest.mark.parametrize(
    "content",
    [b"0 0.75 0.25 0.125 0.25", b"\xef\xbb\xbf0\t0.75  .25 1.25e-1 0.25 \r\n\r\n", b"0.0 0.75 0.25 0.125 0.25\r"],
)
def test_a_yolo_box_lies_on_its_pixels_however_it_was_saved(content, tmp_path):
    _, [(_, tile)] = made(tmp_path, yolo_folder=yolo_folder(tmp_path / "set", content), tile_size=128)
    assert np.allclose(boxes_of(tile.outlines), [[88, 8, 104, 24]]) and (tile.image[0, 8:24, 88:104] == 200).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"0 0,75 0,25 0,1 0,2", "Line 1 of Sheet.1.txt .* decimal points"),
        (b"\n0 96 16 16 16", "Line 2 .* from 0 to 1"),
        (b"0 0.5 0.5 0.1 0.1 90", "Line 1"),
        ("0 0.5 0.5 0.1 0.1".encode("utf-16"), "not UTF-8"),
        (b"", "no YOLO label"),
    ],
)
def test_bad_yolo_labels_are_refused_with_the_cause(content, message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        made(tmp_path, yolo_folder=yolo_folder(tmp_path / "set", content))


@given(st.lists(st.sampled_from(["0", "1", "0.5", "-1", "nan", "inf", "1e400", "x", "\n", "0.25", "\0"]), max_size=12))
def test_any_label_text_gives_sound_outlines_or_a_clear_error(words):
    try:
        outlines, classes = parse_labels(" ".join(words), Path("a.txt"))
    except FieldwalkerError as error:
        assert "of a.txt" in str(error)
    else:
        assert np.isfinite(outlines).all() and len(outlines) == len(classes)


def test_the_papers_validation_set_is_read_whole_and_split_by_sheet(real_data):
    pictures, _ = read_yolo_folder(real_data("galicia-msrm-tiles"))
    assert (len(pictures), sum(len(each.classes) for each in pictures), len({each.sheet for each in pictures})) == (
        30,
        104,
        6,
    )


def test_tiles_of_format_1_are_what_this_release_makes(field, tmp_path):
    _, tiles = made(tmp_path, *field, class_field="kind", tile_size=64, empty_share=0, min_label_area=150, **ONE_SPLIT)
    with open_tile_sets([STORED / "tiles_format_1.fwtiles"]) as (stored,):
        assert stored.classes == ["cairn", "mound"] and len(stored.splits) == len(tiles)
        for index, (_, tile) in enumerate(tiles):
            assert np.abs(stored.tile(index).image.astype(int) - tile.image).max() <= 1
            assert np.allclose(stored.tile(index).outlines, tile.outlines)


def test_damaged_newer_and_unlike_sets_are_refused(kilns, field, tmp_path):
    (tmp_path / "cut.fwtiles").write_bytes(kilns.tiles.read_bytes()[:9000])
    with zipfile.ZipFile(tmp_path / "new.fwtiles", "w") as archive:
        archive.writestr("tiles.json", json.dumps({"format": 2}))
    made(tmp_path, *field, channels=["slope"])
    for name, message in (
        ("cut", "is damaged"),
        ("new", "Update the plugin"),
        ("set", "same settings"),
        ("no", "not exist"),
    ):
        with (
            pytest.raises(FieldwalkerError, match=message),
            open_tile_sets([kilns.tiles, tmp_path / f"{name}.fwtiles"]),
        ):
            pass
