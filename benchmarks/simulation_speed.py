"""The steps round training.

The 180 km² at 1 m of Peck et al., each step in a cold engine.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from qgis.core import QgsProcessingException

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, print_table, seconds
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    bare = mirrored_terrain(folder / "bare.tif", "terrain-open/slovenia_farmland_1m.tif", 13_417, 1)
    dem, labels = folder / "dem.tif", folder / "labels.gpkg"

    def refused() -> None:
        with suppress(QgsProcessingException):
            run("simulatefeatures", INPUT=bare, COUNT=200_000, OUTPUT=dem)

    steps: dict[str, Callable[[], object]] = {
        "Refusing 200,000 objects": refused,
        "Planting 379": partial(run, "simulatefeatures", INPUT=bare, COUNT=379, OUTPUT=dem, LABELS=labels),
        "Their tiles": partial(run, "maketrainingtiles", INPUT=dem, LABELS=labels, OUTPUT=folder / "a.fwtiles"),
        "Filtering them": partial(run, "filterdetections", INPUT=dem, DETECTIONS=labels, OUTPUT=folder / "a.gpkg"),
        "Searching with the bundled detector": partial(run, "detectfeatures", INPUT=dem, OUTPUT=folder / "a.gpkg"),
    }
    for name, step in steps.items():
        stop_engines()
        yield name, f"{seconds(step, repeats=1):.1f}", engine_peak_megabytes()


def main(folder: Path) -> None:
    """Each starts a cold engine."""
    print_table(("", "Seconds", "Engine's peak, MB"), _rows(folder))
