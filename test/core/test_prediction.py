import json
import pickle
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.detection.detector import BUNDLED
from fieldwalker.core.detection.filtering import filter_detections
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.crs import parse_crs
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.networks.onnx_graph import OnnxGraph
from fieldwalker.core.simulation.simulate import simulate_features

from awkward import BAD, VARIANTS, mosaic
from helpers import (
    MOUNDS,
    NORTH,
    UTM,
    WEST,
    box_at,
    centres,
    files_in,
    in_order,
    mound_centres,
    mound_field,
    read_vector,
    write_raster,
    write_vector,
)


def found(folder, dem, **settings):
    detect_features(dem, folder / "found.gpkg", **settings)
    return in_order(folder / "found.gpkg")


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_four_mounds_are_found_and_measured_in_any_dem(variant, tmp_path):
    detect_features(VARIANTS[variant](tmp_path), tmp_path / "found.gpkg")
    finds = read_features(tmp_path / "found.gpkg", ["class", "diameter", "height"]).to_crs(parse_crs(UTM))
    finds = finds[np.argsort(finds.centres[:, 0])]
    _, _, radii, heights = np.transpose(sorted(MOUNDS))
    assert finds.columns["class"].tolist() == ["mound"] * 4
    assert np.allclose(finds.centres, sorted(mound_centres().tolist()), rtol=0, atol=1.2)
    assert np.allclose(finds.columns["diameter"], 2 * radii, rtol=0.15)
    assert np.allclose(finds.columns["height"], heights, atol=0.1)


@pytest.mark.parametrize("message", BAD)
def test_bad_dems_are_refused(message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        found(tmp_path, BAD[message](tmp_path))


@pytest.mark.parametrize(
    ("kind", "name"), [("mound", "mound"), ("pit", "pit"), ("ring_ditch", "ring"), ("hearth", "hearth")]
)
@pytest.mark.parametrize("cell", [0.25, 1, 2])
def test_each_class_is_found_on_cells_of_a_quarter_to_two_metres(kind, name, cell, tmp_path):
    side = int(300 / cell)
    ground = 0.05 * cell * np.arange(side) + np.random.default_rng(0).normal(0, 0.02, (side, side))
    bare = write_raster(tmp_path / "bare.tif", ground.astype("f4"), Affine(cell, 0, WEST, 0, -cell, NORTH))
    simulate_features(
        bare, tmp_path / "dem.tif", tmp_path / "labels.gpkg", kind=kind, count=10, min_diameter=10, min_height=0.35
    )
    assert set(found(tmp_path, tmp_path / "dem.tif")[1]["class"]) == {name}
    figures = score_detections(tmp_path / "found.gpkg", tmp_path / "labels.gpkg")
    assert figures["recall"] >= 0.8 and figures["precision"] == 1 and figures["mean_iou"] > 0.75


def test_an_outline_follows_a_mound_that_no_box_describes(tmp_path):
    y, x = np.indices((128, 128)) - 63.5
    heights = 1.5 * np.clip(1 - ((x + y) / 21) ** 2 - ((x - y) / 15) ** 2, 0, None) ** 1.5
    (shape,), _ = found(tmp_path, write_raster(tmp_path / "dem.tif", heights.astype("f4")))
    long, short = (
        shape.intersection(shapely.LineString([(WEST, NORTH - a), (WEST + 128, NORTH - b)])).length
        for a, b in ((0, 128), (128, 0))
    )
    assert long / short == pytest.approx(21 / 15, rel=0.1)


@pytest.fixture(scope="module")
def in_exact_steps(survey, tmp_path_factory):
    """The survey's heights in steps that float32 holds exactly at any altitude, and their detections."""
    folder = tmp_path_factory.mktemp("usual")
    with rasterio.open(survey.dem) as dataset:
        heights = np.round(dataset.read(1) * 256) / 256
        return heights, *found(folder, write_raster(folder / "usual.tif", heights, dataset.transform, dataset.crs))


@hypothesis_settings(max_examples=3)
@given(
    tile_size=st.integers(32, 400),
    margin=st.integers(0, 40),
    lift=st.integers(-300, 2000),
    threads=st.sampled_from("123"),
)
def test_finds_do_not_depend_on_tiles_threads_a_margin_or_altitude(
    survey, in_exact_steps, tmp_path_factory, tile_size, margin, lift, threads
):
    heights, shapes, columns = in_exact_steps
    folder = tmp_path_factory.mktemp("same")
    with rasterio.open(survey.dem) as dataset, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIELDWALKER_THREADS", threads)
        heights = np.pad(heights + lift, margin, constant_values=np.nan)
        moved = write_raster(
            folder / "dem.tif",
            heights,
            Affine(1, 0, dataset.bounds.left - margin, 0, -1, dataset.bounds.top + margin),
            dataset.crs,
        )
        other_shapes, others = found(folder, moved, tile_size=tile_size)
    assert len(shapes) == len(other_shapes) > 15
    assert np.allclose(centres(shapes), centres(other_shapes), rtol=0, atol=0.01)
    assert np.allclose(columns["score"], others["score"], rtol=0, atol=2e-5)


def test_finds_are_ranked_and_a_threshold_or_a_class_picks_among_them(survey, tmp_path):
    detect_features(survey.dem, tmp_path / "all.gpkg", threshold=0.05)
    _, every = read_vector(tmp_path / "all.gpkg")
    assert every["rank"].tolist() == list(range(1, len(every["rank"]) + 1)) and (np.diff(every["score"]) <= 0).all()
    assert sorted(found(tmp_path, survey.dem, threshold=0.9)[1]["score"]) == sorted(
        every["score"][every["score"] >= 0.9]
    )
    others = found(tmp_path, survey.dem, threshold=0.05, classes="Ring, hearth")[1]["score"]
    assert sorted(others) == sorted(every["score"][np.isin(every["class"], ["ring", "hearth"])])
    assert len(others) < len(every["score"]) / 2
    with pytest.raises(FieldwalkerError, match="CLASSES is 'barrow'"):
        found(tmp_path, survey.dem, classes="barrow")


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (300, 300)])
def test_a_lake_a_plane_and_their_edges_yield_nothing(shape, tmp_path):
    plane = np.tile(0.3 * np.arange(shape[1]), (shape[0], 1))
    plane[np.hypot(*(np.indices(shape) - 150)) < 9] = np.nan
    for heights in (np.zeros(shape), plane):
        detect_features(
            write_raster(tmp_path / "dem.tif", heights.astype("f4")), tmp_path / "found.gpkg", tmp_path / "r.html"
        )
        assert len(read_vector(tmp_path / "found.gpkg")[0]) == 0 and "found nothing" in (tmp_path / "r.html").read_text(
            "utf-8"
        )


def test_masked_and_empty_ground_is_never_shown_to_the_network(tmp_path, monkeypatch):
    write_raster(tmp_path / "tile.tif", mound_field())
    dem = mosaic(tmp_path, [("tile.tif", step, step, 256, 256) for step in (0, 20_000, 49_000)], side=50_000)
    cells, run = [], OnnxGraph.run

    def counted(graph, *inputs):
        cells.extend(each[:, 0].size for each in inputs)
        return run(graph, *inputs)

    monkeypatch.setattr(OnnxGraph, "run", counted)
    assert len(found(tmp_path, dem)[0]) == 12 and sum(cells) < 2e6
    cells.clear()
    mask = np.pad(np.ones((10, 10), "u1"), (0, 30))
    mask = RasterSource(str(write_raster(tmp_path / "mask.tif", mask, Affine(10, 0, WEST, 0, -10, NORTH))))
    assert detect_features(dem, tmp_path / "found.gpkg", mask=mask) == {"detection_count": 1, "searched_km2": 0.01}
    assert sum(cells) < 3e5
    with pytest.raises(FieldwalkerError, match="MASK covers no cell"):
        found(tmp_path, dem, mask=write_vector(tmp_path / "far.gpkg", [shapely.box(0, 0, 9, 9)]))


def test_coarse_cells_are_refused(tmp_path):
    with pytest.raises(FieldwalkerError, match="5 m wide, too coarse"):
        found(tmp_path, write_raster(tmp_path / "dem.tif", mound_field(), Affine(5, 0, WEST, 0, -5, NORTH)))


@pytest.mark.parametrize("shown", [False, True])
def test_the_report_gives_no_place_away_unless_asked(shown, tmp_path):
    markup = "&copy;" if sys.platform == "win32" else "<b>"
    dem = write_raster(tmp_path / f"sheet 4711 {markup}.tif", mound_field())
    detect_features(dem, tmp_path / "found.gpkg", tmp_path / "report.html", show_coordinates=shown)
    page = re.sub(r'src="data:[^"]+"', "", (tmp_path / "report.html").read_text("utf-8"))
    assert "4 possible sites (mound: 4)" in page and "<img" in page and markup not in page
    assert ("4711" in page, f"{WEST + 128}" in page, "UTM" in page) == (shown,) * 3


def test_real_mounds_and_real_pits(real_data, tmp_path):
    laboreiro, sweden = real_data("laboreiro-mounds"), real_data("sweden-hunting-pits")
    found(tmp_path, laboreiro / "dtm.vrt", classes="mound")
    figures = score_detections(tmp_path / "found.gpkg", laboreiro / "mounds.gpkg")
    assert figures["hits"] >= 28 and figures["false_alarms"] <= 4
    assert set(found(tmp_path, sweden / "dtm_0p5m.tif")[1]["class"]) == {"pit"}
    figures = score_detections(tmp_path / "found.gpkg", sweden / "pits.gpkg")
    assert figures["hits"] == 4 and figures["false_alarms"] <= 1


def test_it_runs_without_pytorch_and_training_then_says_what_is_missing(tmp_path):
    script = (
        "import sys; sys.modules['torch'] = sys.modules['onnx'] = None\n"
        "from fieldwalker.core.detection.prediction import detect_features\n"
        "from fieldwalker.core.detection.training import train_detector\n"
        "print(detect_features(sys.argv[1], 'found.gpkg', 'report.html')['detection_count']); train_detector('a', 'b')"
    )
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    done = subprocess.run([sys.executable, "-c", script, dem], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "4\n" and "needs PyTorch, and these packages are missing: onnx, torch" in done.stderr


def changed(path, header=lambda fields: fields, **members):
    with zipfile.ZipFile(BUNDLED) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            content = members.get(name.removesuffix(".npy"), source.read(name))
            target.writestr(name, json.dumps(header(json.loads(content))) if name == "model.json" else content)
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": lambda fields: fields | {"format": 3}}, "Update the plugin"),
        ({"header": lambda fields: fields | {"kind": "land forest"}}, "It is: a random forest for a land mask"),
        ({"header": lambda fields: fields | {"kind": "mound forest"}}, "damaged"),
        ({"header": lambda fields: fields | {"classes": ["mound"]}}, "damaged"),
        (
            {"header": lambda fields: fields | {"classes": ["a"], "design": fields["design"] | {"classes": 1}}},
            "damaged",
        ),
        ({"header": lambda fields: fields | {"widest": 1e9}}, "damaged"),
        (
            {"header": lambda fields: fields | {"channels": fields["channels"] | {"names": ["os.system"] * 3}}},
            "damaged",
        ),
        ({"onnx": pickle.dumps(print)}, "damaged"),
        (
            {"onnx": b"\x93NUMPY\x01\x00<\x00{'descr': '|u1', 'fortran_order': False, 'shape': (4,), }  \njunk"},
            "damaged",
        ),
    ],
)
def test_a_bad_model_is_refused(change, message, survey, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        found(tmp_path, survey.dem, model=changed(tmp_path / "bad.fwmodel", **change))
    assert files_in(tmp_path) == ["bad.fwmodel"]


@pytest.mark.parametrize("tile_size", [16, 96, 333, 2048])
def test_scores_are_the_same_in_tiles_of_any_size_and_under_a_mask(tile_size, survey, tmp_path):
    dem = RasterSource(str(survey.dem), extent=(500_000, 5_300_000, 500_300, 5_300_300) if tile_size < 32 else None)
    shapes, columns = found(tmp_path, dem, threshold=0.1)
    other_shapes, others = found(tmp_path, dem, threshold=0.1, tile_size=tile_size)
    assert (
        others["score"] == pytest.approx(columns["score"], abs=2e-5)
        and shapely.equals_exact(shapes, other_shapes, 1e-3).all()
    )
    dots = write_vector(tmp_path / "dots.gpkg", shapely.buffer(shapely.centroid(shapes[::5]), 1), "EPSG:32627")
    assert found(tmp_path, dem, threshold=0.1, mask=dots)[1]["score"] == pytest.approx(columns["score"][::5], abs=2e-5)


def test_whatever_touches_a_polygon_is_kept_and_a_raster_mask_goes_by_the_centre(tmp_path):
    y, x = np.indices((256, 256)) - 127.5
    barrow = 100 + 3.5 * np.clip(1 - (x**2 + y**2) / 22.5**2, 0, None) ** 2
    dem = write_raster(tmp_path / "dem.tif", barrow.astype("f4"))
    for edge, count in ((120, 1), (111, 1), (98, 0)):
        corridor = write_vector(tmp_path / "corridor.gpkg", [box_at(edge - 40, edge)])
        result = detect_features(dem, tmp_path / "found.gpkg", mask=corridor)
        assert result == {"detection_count": count, "searched_km2": 0.0102}
    detect_features(dem, tmp_path / "all.gpkg")
    cells = RasterSource(str(write_raster(tmp_path / "mask.tif", (x < -8).astype("u1"))))
    for mask, count in ((write_vector(tmp_path / "corridor.gpkg", [box_at(80, 120)]), 1), (cells, 0)):
        assert detect_features(dem, tmp_path / "found.gpkg", mask=mask)["detection_count"] == count
        assert filter_detections(dem, tmp_path / "all.gpkg", tmp_path / "kept.gpkg", mask=mask)["kept_count"] == count
