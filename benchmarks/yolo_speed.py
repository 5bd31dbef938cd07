"""The bundled detector's speed.

From a DEM file at 1 m to a layer. The detector of version 0.1 and Darknet-53 run through the same code. Darknet-53
finds nothing, so it is spared all further views and the measuring.
"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, own_copy, print_table, seconds
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.networks.architectures import DarknetYolo
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.data_folder import FIRST_DETECTOR
from fieldwalker.test.harness import run


def _darknet(path: Path) -> Path:
    """Untrained, since its weights do not change its speed. At a threshold of 1 it has nothing to measure."""
    slim = Detector.load(FIRST_DETECTOR)
    darknet = DarknetYolo(**asdict(slim.architecture) | {"backbone": "darknet53"})
    graph = darknet.export(darknet.build())
    replace(slim, architecture=darknet, uses_test_time_augmentation=False, weights={}, graph=graph).save(path)
    return path


def _grounds(folder: Path) -> Iterator[tuple[str, Path]]:
    yield "farmland", own_copy("terrain-open", folder) / "slovenia_farmland_1m.tif"
    unseen = own_copy("terrain-test", folder)
    yield "suburb", unseen / "nl_suburb_1m.tif"
    yield "dunes", unseen / "nl_dune_hummocks_1m.tif"
    yield "forest, mirrored", mirrored_terrain(folder / "dem.tif", "terrain-open/quebec_forest_1m.tif", 4000, 1)


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    darknet = _darknet(folder / "darknet.fwmodel")
    for ground, dem in _grounds(folder):
        search = partial(run, "detectfeatures", INPUT=dem, OUTPUT=folder / "a.gpkg")
        stop_engines()
        km2 = search()["SEARCHED_KM2"]
        ours, peak = seconds(search) / km2, engine_peak_megabytes()
        first = seconds(partial(search, MODEL=FIRST_DETECTOR)) / km2
        slow = seconds(partial(search, MODEL=darknet, THRESHOLD=1), 1) / km2
        yield f"{km2:.0f} km² of {ground}", f"{ours:.3f}", peak, f"{first / ours:.1f}", f"{slow / ours:.0f}"


def main(folder: Path) -> None:
    """All run in ONNX Runtime through the same tiling, with the engine warm."""
    print_table(("", "Seconds per km²", "Peak, MB", "Times faster than version 0.1", "Than Darknet-53"), _rows(folder))
