"""Whatever a stored file holds, it is used or refused with a message. Every stored format still opens."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.landcover.land_mask import land_mask
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.classification import classify_mounds

from data_folder import FIRST_DETECTOR
from helpers import ANY_JSON, NORTH, WEST, mound_field, write_raster

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def uses(tmp_path_factory):
    """How each kind of file is put to work, by the start of its name."""
    folder = tmp_path_factory.mktemp("uses")
    dem = write_raster(folder / "dem.tif", mound_field()[:96, :96])
    find_candidates(dem, folder / "candidates.gpkg")
    write_raster(folder / "image.tif", np.random.default_rng(0).random((4, 30, 30), dtype="f4"))

    def read_tiles(path):
        with open_tile_sets([path]) as (tiles,):
            return [tiles.tile(index) for index in range(len(tiles.splits))]

    return {
        "mound_forest": lambda path: classify_mounds(folder / "candidates.gpkg", path, folder / "a.gpkg"),
        "land_forest": lambda path: land_mask(folder / "image.tif", output=folder / "a.tif", model=path),
        "yolo": lambda path: detect_features(dem, folder / "a.gpkg", model=path),
        "tiles": read_tiles,
    }


def with_a_value_replaced(draw, value):
    if isinstance(value, dict | list) and value and draw(st.integers(0, 5)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = with_a_value_replaced(draw, value[key])
        return value
    return draw(ANY_JSON)


def spoiled_array(draw, content):
    array = np.load(io.BytesIO(content))
    match draw(st.sampled_from(["cell", "cell", "cell", "cut", "nested", "text", "nan", "number"])):
        case "cell" if array.size:
            array.flat[draw(st.integers(0, array.size - 1))] = np.array(draw(st.integers(-(2**31), 2**31)))
        case "cut":
            array = array.ravel()[:1]
        case "nested":
            array = array[None]
        case "text":
            array = array.astype("U3")
        case "nan":
            array = array.astype("f8") * np.nan
        case "number":
            array = np.array(1)
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


FILES = [
    path for path in sorted(STORED.glob("*.fw*")) if not path.name.startswith("maskrcnn") and path != FIRST_DETECTOR
]


@pytest.mark.parametrize("stored", FILES, ids=lambda path: path.stem)
@settings(max_examples=100)
@given(data=st.data())
def test_a_spoiled_file_works_or_gets_a_message(stored, uses, tmp_path_factory, data):
    use, path = uses[stored.stem.partition("_format")[0]], tmp_path_factory.getbasetemp() / "spoiled"
    with zipfile.ZipFile(stored) as source:
        members = {name: source.read(name) for name in source.namelist()}
    header, *arrays = sorted(members, key=lambda name: (not name.endswith(".json"), name))
    name = data.draw(st.sampled_from([name for name in arrays if not name.startswith("weights")]))
    match way := data.draw(st.sampled_from(["header", "header", "array", "array", "member", "bytes"])):
        case "header":
            members[header] = json.dumps(with_a_value_replaced(data.draw, json.loads(members[header])))
        case "array":
            members[name] = spoiled_array(data.draw, members[name])
        case "member":
            del members[name]
    with zipfile.ZipFile(path, "w") as target:
        for name, content in members.items():
            target.writestr(name, content)
    if way == "bytes":
        content = bytearray(path.read_bytes())
        content[-data.draw(st.integers(1, len(content)))] ^= data.draw(st.integers(1, 255))
        path.write_bytes(content)
    with suppress(FieldwalkerError):
        assert use(path)


@pytest.mark.parametrize("stored", FILES, ids=lambda path: path.stem)
def test_the_file_works_unspoiled(stored, uses):
    assert uses[stored.stem.partition("_format")[0]](stored)


@pytest.mark.parametrize("name", ["yolo_format_1", "maskrcnn_format_1"])
def test_a_stored_detector_fits_todays_network(name, tmp_path):
    """Their weights are a few numbers over and over, which keeps the files small."""
    detector = Detector.load(STORED / f"{name}.fwmodel")
    network = detector.network()
    np.testing.assert_equal(network.weights(), detector.weights)
    dem = write_raster(tmp_path / "dem.tif", mound_field()[:64, :64])
    assert detect_features(dem, tmp_path / "a.gpkg", model=detector.path)["searched_km2"] == 0.0041
    if detector.graph:
        images = np.random.default_rng(0).normal(size=(1, 3, 64, 64)).astype("f4")
        stored = onnxruntime.InferenceSession(detector.graph).run(None, {"images": images})
        for ours, theirs in zip(network(torch.from_numpy(images)), stored, strict=True):
            assert np.allclose(ours.detach().numpy(), theirs, atol=1e-4)


def test_the_first_bundled_detector_gives_what_it_gave_when_it_was_released(tmp_path):
    heights = mound_field() * np.float32(0.3) + np.random.default_rng(0).normal(0, 0.05, (256, 256)).astype("f4")
    dem = write_raster(tmp_path / "dem.tif", heights)
    found = detect_features(dem, model=FIRST_DETECTOR, threshold=0.05).detections
    assert found["score"] == pytest.approx([0.77669, 0.51432, 0.21446, 0.08877], abs=1e-3)
    places = [[79.96, -189.71], [128.32, -128.13], [60.02, -69.71], [189.68, -59.86]]
    assert np.allclose(found.centres - (WEST, NORTH), places, atol=0.05)
