"""The bundled slim YOLO beside Darknet-53, from a DEM file to a layer."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, print_table, seconds
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.networks.architectures import DarknetYolo
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run

TERRAINS = {"farmland": "slovenia_farmland_1m", "forest": "quebec_forest_1m"}


def _darknet(path: Path) -> Path:
    """Untrained, since its weights do not change its speed. At a threshold of 1 it has nothing to measure."""
    slim = Detector.load(BUNDLED)
    darknet = DarknetYolo(**asdict(slim.architecture) | {"backbone": "darknet53"})
    graph = darknet.export(darknet.build())
    replace(slim, architecture=darknet, uses_test_time_augmentation=False, weights={}, graph=graph).save(path)
    return path


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    darknet = _darknet(folder / "darknet.fwmodel")
    for ground, side in (("farmland", 1000), ("farmland", 4000), ("forest", 4000)):
        dem = mirrored_terrain(folder / "dem.tif", f"terrain-open/{TERRAINS[ground]}.tif", side, 1)

        def per_km2(repeats: int, dem: Path = dem, side: int = side, **values: object) -> float:
            took = seconds(lambda: run("detectfeatures", INPUT=dem, OUTPUT=folder / "a.gpkg", **values), repeats)
            return took / (side / 1000) ** 2

        stop_engines()
        cold, warm, peak = per_km2(1), per_km2(3), engine_peak_megabytes()
        slow = per_km2(1, MODEL=darknet, THRESHOLD=1)
        yield f"{side**2 // 10**6} km² of {ground}", f"{warm:.3f}", f"{cold:.3f}", peak, slow, f"{slow / warm:.0f}"


def main(folder: Path) -> None:
    """Both run in ONNX Runtime through the same tiling."""
    print_table(
        ("", "Slim, s per km²", "Cold engine", "Peak, MB", "Darknet-53, s per km²", "Times faster"), _rows(folder)
    )
