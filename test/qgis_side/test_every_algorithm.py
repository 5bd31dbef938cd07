"""What users bring and do, against every algorithm that it can reach. The core's own tests check the values."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer
from qgis.core import QgsApplication, QgsProcessingException

from fieldwalker.algorithms.provider import ALGORITHMS
from fieldwalker.benchmarks.harness import run
from fieldwalker.benchmarks.usual_calls import RELIEF, usual_calls
from fieldwalker.engine import pool

from awkward import BAD
from helpers import files_in, read_raster, read_vector, text_of, write_raster, write_vector
from tasks import Task, wait_until

pytestmark = pytest.mark.usefixtures("project")

NAMES = [algorithm().name() for algorithm in ALGORITHMS if algorithm().name() != "setup"]
OF_TERRAIN = [*RELIEF, "terrainvariables", "slopeposition", "extractstreams", "walkingtime", "sitefactors"]
OF_TERRAIN += ["moundcandidates", "detectfeatures", "filterdetections"]
OF_DEMS = [*OF_TERRAIN, "invertdem", "simulatefeatures", "maketrainingtiles"]
VECTORS = {
    **dict.fromkeys(("trainmoundforest", "maketrainingtiles", "scoredetections"), "LABELS"),
    **dict.fromkeys(("testassociation", "susceptibility"), "SITES"),
    "walkingtime": "TARGETS",
    "rasterizefactor": "INPUT",
    "landmask": "TRAINING",
    "filterdetections": "DETECTIONS",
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


def again(calls, name, folder, **changes):
    values = calls[name] | {"OUTPUT": folder / f"again{calls[name]['OUTPUT'].suffix}"} | changes
    return run(name, **values)["OUTPUT"]


def refusal(*given, **changes):
    """The message, which must be one that was written for users; or None if the call works."""
    try:
        again(*given, **changes)
    except QgsProcessingException as error:
        assert "unexpectedly" not in str(error) and "Traceback" not in str(error), changes
        return str(error)
    return None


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
        assert refusal(calls, name, tmp_path, OUTPUT=copy, **as_given(calls[name], key, copy))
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
    for index, make in enumerate(BAD.values()):
        (folder := tmp_path / str(index)).mkdir()
        assert refusal(calls, name, tmp_path, INPUT=make(folder))
    for extent in ("5,5,9,9", "0,10,0,10"):
        assert "xtent" in refusal(calls, name, tmp_path, EXTENT=extent)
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
def test_tiles_threads_altitude_a_margin_and_units_do_not_matter(name, calls, three_threads, tmp_path):
    rng = np.random.default_rng(OF_TERRAIN.index(name))
    margin, lift = int(rng.integers(1, 60)), int(rng.integers(-200, 300))
    with rasterio.open(calls[name]["INPUT"]) as dataset:
        feet = np.pad((dataset.read(1).astype("f8") + lift) / 0.3048, margin, constant_values=-9999)
        place = Affine(1, 0, dataset.bounds.left - margin, 0, -1, dataset.bounds.top + margin)
        dem = write_raster(tmp_path / "feet.tif", feet, place, dataset.crs, bands={"units": ["ft"]})
    shares = shares_alike(
        calls[name]["OUTPUT"], again(calls, name, tmp_path, INPUT=dem, TILE_SIZE=int(rng.integers(100, 400))), margin
    )
    elevation = {"terrainvariables": [0], "sitefactors": [4]}.get(name, [])
    assert np.delete(shares, elevation).min() > 0.98


@pytest.mark.parametrize("name", VECTORS)
def test_a_layer_in_degrees_with_heights_and_empty_rows_gives_the_same(name, calls, tmp_path):
    path = calls[name][VECTORS[name]]
    shapes, columns = read_vector(path)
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
    assert refusal(calls, name, tmp_path, **{VECTORS[name]: nothing}) or name == "filterdetections"


@pytest.mark.parametrize("name", NAMES)
def test_senseless_numbers_are_refused(name, calls, tmp_path):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{name}")
    for key in (each.name() for each in algorithm.parameterDefinitions() if each.type() == "number"):
        preset = {"PRESET": "paper"} if name == "moundcandidates" and key.endswith(("WINDOW", "AREA")) else {}
        values = (math.nan,) if (name, key) == ("scoredetections", "THRESHOLD") else (-2e9, 2e9, math.nan)
        for value in () if key in ("SEED", "BLACK", "WHITE") else values:
            assert refusal(calls, name, tmp_path, **preset, **{key: value}), (key, value)


@pytest.mark.parametrize(
    "name", ["hillshade", "terrainvariables", "sitefactors", "simulatefeatures", "maketrainingtiles"]
)
def test_cancel_leaves_no_file(name, calls, tmp_path):
    pool.stop_engines()
    job = Task(name, **calls[name] | {"OUTPUT": tmp_path / calls[name]["OUTPUT"].name})
    wait_until(lambda: files_in(tmp_path))
    job.task.cancel()
    assert wait_until(lambda: job.outcome) < 2 and (job.outcome[0] or files_in(tmp_path) == [])


@pytest.mark.parametrize(
    "name", ["trainmoundforest", "scoredetections", "testassociation", "susceptibility", "landmask", "traindetector"]
)
def test_no_report_names_a_layer_or_maps_the_sites_unless_asked(name, calls, tmp_path):
    secret = {
        key: as_given(calls[name], key, shutil.copy(path, tmp_path / f"Barrow Hill {key}{path.suffix}"))[key]
        for key, path in inputs_of(calls[name]).items()
    }
    if "FACTORS" in secret:
        secret["FACTORS"] = [str(shutil.copy(calls["slope"]["INPUT"], tmp_path / "Barrow Hill.tif"))]
    for shown in (False, True):
        again(
            calls, name, tmp_path, **secret, REPORT=tmp_path / "r.html", **({"SHOW_COORDINATES": True} if shown else {})
        )
        page = text_of(tmp_path / "r.html")
        assert ("Barrow Hill" in page) == shown
        assert ("<h2>Hits, misses and false alarms" in page) == (
            shown and name in ("trainmoundforest", "scoredetections")
        )
