"""What users bring and do, against every algorithm that it can reach. The core's own tests check the values."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer
from qgis.core import QgsApplication, QgsProcessingException
from shapely.affinity import translate

from fieldwalker.algorithms.provider import ALGORITHMS
from fieldwalker.engine import pool

from awkward import BAD
from harness import run
from helpers import box_at, files_in, read_raster, read_vector, text_of, write_raster, write_vector
from tasks import Task, wait_until
from usual_calls import RELIEF, usual_calls

pytestmark = pytest.mark.usefixtures("project")

NAMES = [
    algorithm().name() for algorithm in ALGORITHMS if algorithm().name() not in ("setup", "importvisits", "findsimilar")
]
OF_TERRAIN = [*RELIEF, "terrainvariables", "slopeposition", "extractstreams", "walkingtime", "sitefactors"]
OF_TERRAIN += ["moundcandidates", "detectfeatures", "filterdetections"]
OF_DEMS = [*OF_TERRAIN, "invertdem", "simulatefeatures", "maketrainingtiles", "measurefeatures", "survey"]
VECTORS = {
    **dict.fromkeys(("trainmoundforest", "maketrainingtiles", "scoredetections"), "LABELS"),
    **dict.fromkeys(("testassociation", "susceptibility"), "SITES"),
    "walkingtime": "TARGETS",
    "rasterizefactor": "INPUT",
    "landmask": "TRAINING",
    "filterdetections": "DETECTIONS",
    "comparewithregister": "REGISTER",
    "measurefeatures": "FEATURES",
    "teachdetector": "LABELS",
    "survey": "REGISTER",
    "gazetteer": "DETECTIONS",
    "fieldpackage": "DETECTIONS",
}


@pytest.fixture(scope="module")
def calls(plugin, survey, tmp_path_factory):
    """Every algorithm, already run once in a folder with an awkward name."""
    (folder := tmp_path_factory.mktemp("calls") / "Mohyly č. 1" / "tiles").mkdir(parents=True)
    calls = usual_calls(Path(shutil.copy(survey.dem, folder)), survey.labels, folder.parent)
    calls["trainmoundforest"]["TREES"] = 30
    calls["extractstreams"]["MIN_AREA"] = calls["sitefactors"]["MIN_AREA"] = 0.02
    assert sorted(calls) == sorted(NAMES)
    for name, values in calls.items():
        assert name == "traindetector" or Path(run(name, **values)["OUTPUT"]).stat().st_size
    return calls


def definitions_of(name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{name}")
    return {definition.name(): definition for definition in algorithm.parameterDefinitions()}


def again(calls, name, folder, **changes):
    """Run an algorithm's usual call with some changes, and return its output."""
    values = calls[name] | {"OUTPUT": folder / f"again{calls[name]['OUTPUT'].suffix}"} | changes
    assert set(values) <= set(definitions_of(name)), "QGIS ignores a value that is not a parameter"
    return run(name, **values)["OUTPUT"]


def refusal(*given, **changes):
    """The message, which must be one that was written for users; or an empty one if the call works."""
    try:
        again(*given, **changes)
    except QgsProcessingException as error:
        assert "unexpectedly" not in str(error) and "Traceback" not in str(error), changes
        return str(error)
    return ""


def inputs_of(values):
    files = {key: value[0] if isinstance(value, list) else value for key, value in values.items() if key != "OUTPUT"}
    return {key: Path(value) for key, value in files.items() if Path(str(value)).is_file()}


def as_given(values, key, path):
    return {key: [str(path)] if isinstance(values[key], list) else path}


def shares_alike(first, second, margin=0):
    """How much of each band, or of the outlines, agrees. Rounding may tip a few cells over the limit of a class."""
    if Path(first).suffix == ".tif":
        ours, theirs = read_raster(first, True), read_raster(second, True)
        theirs = theirs[..., margin:-margin, margin:-margin] if margin else theirs
        ours, theirs = (each.reshape(-1, *each.shape[-2:]) for each in (ours, theirs))
        spread = np.nanstd(ours, axis=(1, 2), keepdims=True)
        return np.isclose(ours, theirs, rtol=0, atol=0.05 * spread + 1e-6, equal_nan=True).mean(axis=(1, 2))
    ours, theirs = (shapely.union_all(read_vector(path)[0]) for path in (first, second))
    return np.array([ours.intersection(theirs.buffer(1)).length / max(ours.length, theirs.length)])


@pytest.mark.parametrize("name", NAMES)
def test_an_input_is_never_lost_and_an_unwritable_folder_is_named(name, calls, tmp_path):
    for key, path in inputs_of(calls[name]).items():
        copy = Path(shutil.copy(path, tmp_path))
        message = refusal(calls, name, tmp_path, OUTPUT=copy, **as_given(calls[name], key, copy))
        causes = {"survey": "|is a GeoPackage", "fieldpackage": "|Cannot write"}.get(name, "")
        assert re.search("is also an input|would replace all its tables" + causes, message), message
        assert copy.read_bytes() == path.read_bytes()
    (tmp_path / "file").touch()
    assert "Cannot write" in refusal(calls, name, tmp_path / "file")


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_empty_or_cut_file_is_named(name, calls, tmp_path):
    for key, path in inputs_of(calls[name]).items():
        for index, content in enumerate((None, b"", path.read_bytes()[: path.stat().st_size // 2])):
            bad = tmp_path / f"bad{index}{path.suffix}"
            if content is not None:
                bad.write_bytes(content)
            message = refusal(calls, name, tmp_path, **as_given(calls[name], key, bad))
            # A grid is only asked for its header.
            assert key == "GRID" or bad.stem in message or key in message, message


@pytest.mark.parametrize("name", OF_DEMS)
def test_unusable_dems_are_refused_with_their_cause(name, calls, tmp_path):
    # The other parameters must suit these small DEMs, or an error about them could come first.
    sites = write_vector(
        tmp_path / "sites.gpkg", [box_at(2, 7, south=7, north=2), box_at(190, 210, south=210, north=190)]
    )
    others = {VECTORS[name]: sites} if name in VECTORS else {}
    if name == "slopeposition":
        others["RADIUS"] = 3
    for index, (cause, make) in enumerate(BAD.items()):
        (folder := tmp_path / str(index)).mkdir()
        dem = make(folder)
        message = refusal(calls, name, tmp_path, INPUT=dem, **others)
        if not dem.exists():
            cause = f"{dem.name} not found"  # QGIS itself refuses it.
        elif name in ("maketrainingtiles", "measurefeatures") and dem.name == "void.tif":
            cause += "|None of the 2"  # They look for the labels on the ground with heights first.
        assert re.search(cause, message), message
    assert "extent is empty" in refusal(calls, name, tmp_path, EXTENT="5,5,9,9")
    assert re.search("extent.* around .* around ", refusal(calls, name, tmp_path, EXTENT="0,10,0,10"))
    assert not any(file.startswith((".", "again")) for file in files_in(tmp_path))


@pytest.mark.parametrize("name", OF_DEMS)
def test_real_awkward_files_and_scraps_work_or_get_a_message(name, calls, real_data, tmp_path):
    scraps = [np.full((1, 1), 7, "f4"), np.zeros((2, 300), "f4"), np.full((90, 90), 12, "f4")]
    dems = [write_raster(tmp_path / f"{index}.tif", scrap) for index, scrap in enumerate(scraps)]
    dems += [path for path in real_data("awkward-dems").iterdir() if path.suffix in (".tif", ".asc")]
    works = [not refusal(calls, name, tmp_path, INPUT=dem) for dem in dems]
    # These need layers on the same ground.
    assert any(works) or name in VECTORS


@pytest.fixture(scope="module")
def three_threads(calls):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIELDWALKER_THREADS", "3")
        pool.stop_engines()
        yield
    pool.stop_engines()


@pytest.mark.parametrize("name", OF_TERRAIN)
def test_threads_altitude_a_margin_units_and_any_tile_size_do_not_matter(name, calls, three_threads, tmp_path):
    rng = np.random.default_rng(OF_TERRAIN.index(name))
    margin, lift = int(rng.integers(1, 60)), int(rng.integers(-200, 300))
    with rasterio.open(calls[name]["INPUT"]) as dataset:
        feet = np.pad((dataset.read(1).astype("f8") + lift) / 0.3048, margin, constant_values=-9999)
        place = Affine(1, 0, dataset.bounds.left - margin, 0, -1, dataset.bounds.top + margin)
        dem = write_raster(tmp_path / "feet.tif", feet, place, dataset.crs, bands={"units": ["ft"]})
    tiles = {"TILE_SIZE": int(rng.integers(100, 400))} if "TILE_SIZE" in definitions_of(name) else {}
    shares = shares_alike(calls[name]["OUTPUT"], again(calls, name, tmp_path, INPUT=dem, **tiles), margin)
    elevation = {"terrainvariables": [0], "sitefactors": [4]}.get(name, [])
    assert np.delete(shares, elevation).min() > 0.98


@pytest.mark.parametrize("name", VECTORS)
def test_a_layer_in_degrees_with_heights_and_empty_rows_gives_the_same(name, calls, tmp_path):
    path = calls[name][VECTORS[name]]
    shapes, columns = read_vector(path, "detections" if name == "gazetteer" else None)
    with rasterio.open(calls["slope"]["INPUT"]) as dem:
        to_degrees = Transformer.from_crs(dem.crs, "EPSG:4326", always_xy=True).transform
    shapes = shapely.force_3d(shapely.transform(shapes, to_degrees, interleaved=False), 300)
    columns = {key: [*column, column[0]] for key, column in columns.items()}
    layer = write_vector(tmp_path / "layer.gpkg", [*shapes, None], "EPSG:4326", **columns)
    usual, changed = (
        run(name, **calls[name] | {VECTORS[name]: each, "OUTPUT": tmp_path / f"{index}{calls[name]['OUTPUT'].suffix}"})
        for index, each in enumerate((path, layer))
    )
    if usual["OUTPUT"].endswith(".tif"):
        assert shares_alike(usual["OUTPUT"], changed["OUTPUT"]).min() > 0.999
    assert usual | {"OUTPUT": 0} == pytest.approx(changed | {"OUTPUT": 0}, abs=1e-3)
    nothing = write_vector(tmp_path / "nothing.gpkg", [None], **{key: each[:1] for key, each in columns.items()})
    message = refusal(calls, name, tmp_path, **{VECTORS[name]: nothing})
    if name in ("filterdetections", "comparewithregister", "measurefeatures", "survey", "gazetteer"):
        assert message == ""
    elif name == "fieldpackage":
        assert "Review them first" in message
    else:
        assert re.search("has no (points|polygons|features)", message), message


@pytest.mark.parametrize("name", NAMES)
def test_senseless_numbers_are_refused(name, calls, tmp_path):
    for key in (key for key, definition in definitions_of(name).items() if definition.type() == "number"):
        preset = {"PRESET": "paper"} if name == "moundcandidates" and key.endswith(("WINDOW", "AREA")) else {}
        values = (math.nan,) if (name, key) == ("scoredetections", "THRESHOLD") else (-2e9, 2e9, math.nan)
        for value in () if key in ("SEED", "BLACK", "WHITE") else values:
            message = refusal(calls, name, tmp_path, **preset, **{key: value})
            assert key in message, (value, message)


@pytest.fixture(scope="module")
def region(survey, tmp_path_factory):
    """The survey's DEM and labels, repeated over so much ground that any job on it takes seconds."""
    folder, copies = tmp_path_factory.mktemp("region"), 7
    with rasterio.open(survey.dem) as dataset:
        heights, side = np.tile(dataset.read(1), (copies, copies)), dataset.width
        dem = write_raster(folder / "dem.tif", heights, dataset.transform, dataset.crs, tiled=True)
        shifts = [(side * east, -side * south) for east in range(copies) for south in range(copies)]
        mounds = [translate(mound, *shift) for mound in read_vector(survey.labels)[0] for shift in shifts]
        labels = write_vector(folder / "labels.gpkg", mounds, dataset.crs.to_wkt())
    return dem, labels


@pytest.mark.parametrize(
    "name", ["hillshade", "terrainvariables", "sitefactors", "simulatefeatures", "maketrainingtiles"]
)
def test_a_cancel_in_mid_work_leaves_no_file(name, calls, region, tmp_path):
    dem, labels = region
    values = calls[name] | {"INPUT": dem, "OUTPUT": tmp_path / calls[name]["OUTPUT"].name}
    if name == "maketrainingtiles":
        values["LABELS"] = labels
    job = Task(name, **values)
    wait_until(lambda: files_in(tmp_path) or job.outcome)
    assert job.outcome is None, job.feedback.textLog()
    job.task.cancel()
    assert wait_until(lambda: job.outcome) < 2
    has_succeeded, _ = job.outcome
    assert not has_succeeded and "Cancelled" in job.feedback.textLog() and files_in(tmp_path) == []


@pytest.mark.parametrize(
    "name",
    [
        "trainmoundforest",
        "scoredetections",
        "testassociation",
        "susceptibility",
        "landmask",
        pytest.param("traindetector", marks=pytest.mark.training),
    ],
)
def test_no_report_names_a_layer_or_maps_the_sites_unless_asked(name, calls, tmp_path):
    secret = {
        key: as_given(calls[name], key, shutil.copy(path, tmp_path / f"Barrow Hill {key}{path.suffix}"))[key]
        for key, path in inputs_of(calls[name]).items()
    }
    if "FACTORS" in secret:
        secret["FACTORS"] = [str(shutil.copy(calls["slope"]["INPUT"], tmp_path / "Barrow Hill.tif"))]
    for shown in (False, True):
        asked = {"SHOW_COORDINATES": True} if shown else {}
        again(calls, name, tmp_path, **secret, **asked, REPORT=tmp_path / "r.html")
        page = text_of(tmp_path / "r.html")
        assert ("Barrow Hill" in page) == shown
        has_map = shown and name in ("trainmoundforest", "scoredetections")
        assert ("<h2>Hits, misses and false alarms" in page) == has_map
