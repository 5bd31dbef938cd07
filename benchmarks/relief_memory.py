"""Memory of relief pictures.

20,000 cells square at 1 m, with default radii and two threads.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, print_table, seconds
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run
from fieldwalker.test.rvt_peer import VISUALISATIONS


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    dem = mirrored_terrain(folder / "dem.tif", "terrain-open/quebec_forest_1m.tif", 20_000, 1)
    for name in VISUALISATIONS:
        stop_engines()
        time = seconds(partial(run, name, INPUT=dem, OUTPUT=folder / "out.tif"), 1)
        yield name, round(time), engine_peak_megabytes()


def main(folder: Path) -> None:
    """Default radii on 1 m cells, each in a new engine."""
    print_table(("Visualisation", "Seconds", "Engine's peak, MB"), _rows(folder))
