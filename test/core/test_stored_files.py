"""Whatever a stored file holds, it is used or refused with a message. Every stored format still opens."""

import io
import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import fieldwalker as fw
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.landcover.land_mask import land_mask
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.classification import classify_mounds

from data_folder import FIRST_DETECTOR
from helpers import ANY_JSON, NORTH, WEST, mound_centres, mound_field, read_raster, read_vector, write_raster

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def uses(tmp_path_factory):
    """How each kind of file is put to work, by the start of its name."""
    folder = tmp_path_factory.mktemp("uses")
    dem = write_raster(folder / "dem.tif", mound_field()[:96, :96])
    wide_dem = write_raster(folder / "wide.tif", mound_field())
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
        "site_model": lambda path: fw.map_susceptibility(dem=wide_dem, model=path, output=folder / "a.tif"),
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


FILES = [path for path in sorted(STORED.glob("*.fw*")) if path.stat().st_size < 50_000]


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


def test_the_second_bundled_detector_gives_what_it_gave_when_it_was_released(tmp_path):
    model = STORED / "cascade_format_2_bundled.fwmodel"
    found = fw.detect(write_raster(tmp_path / "dem.tif", mound_field()), model=model)
    assert found["score"] == pytest.approx([0.99787, 0.99641, 0.99622, 0.99098], abs=1e-3)
    assert np.allclose(found.centres, mound_centres()[[0, 2, 1, 3]], atol=0.2)
    assert Detector.load(model).network().architecture.backbone == "cascade"


def test_a_stored_taught_detector_still_finds_its_class(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", (200 + mound_field().mean() - mound_field()).astype("f4"))
    found = fw.detect(dem, model=STORED / "taught_format_2.fwmodel")
    assert list(found["class"]) == ["crater"] * 4
    assert found["score"] == pytest.approx([0.93811, 0.91921, 0.91014, 0.80233], abs=5e-3)


def test_a_stored_site_model_draws_the_map_that_it_drew(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    fw.map_susceptibility(dem=dem, model=STORED / "site_model_format_2.fwmodel", output=tmp_path / "map.tif")
    assert read_raster(tmp_path / "map.tif")[0][128, [20, 128, 240]] == pytest.approx([-3.576, -0.913, 1.576], abs=0.01)


def test_a_stored_survey_keeps_its_review_through_a_search_and_takes_its_visits(tmp_path):
    dem, survey = write_raster(tmp_path / "dem.tif", mound_field()), shutil.copy(STORED / "survey_0.2.gpkg", tmp_path)

    def review():
        rows = fw.Detections.of(survey)
        return {row["site_id"]: (row["verdict"], row["site_type"], row["site_note"], row["reg_id"]) for row in rows}

    before = {site: row for site, row in review().items() if row[0]}
    assert ("accepted", "túmulo", "Kerb on the north", "HER 1") in before.values() and len(before) == 3
    assert fw.survey(dem, survey).detection_count == 4 and before.items() <= review().items()
    assert read_vector(survey, "not_seen")[1]["site_note"].tolist() == ["Ploughed"]
    assert fw.import_visits(shutil.copytree(STORED / "field_package_0.2", tmp_path / "field"), survey).visit_count == 1
    assert [row[0] for row in review().values()].count("rejected") == 2
    assert fw.gazetteer(dem, survey, tmp_path / "sites.html").entry_count == 2
