"""Terrain variables beside SAGA.

100 km² at 5 m (real terrain, mirrored), beside SAGA GIS 8.5 on all cores. Each of SAGA's times includes its start,
which takes up to about a second.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, print_table, seconds
from fieldwalker.test.harness import run
from fieldwalker.test.saga import LAYER_COMMANDS, convert_for_saga, run_saga


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    dem = mirrored_terrain(folder / "terrain.tif", "terrain-open/quebec_forest_1m.tif", 2000, 5)
    ours = partial(run, "terrainvariables", INPUT=dem, OUTPUT=folder / "layers.tif")
    everything, total = seconds(ours), 0.0
    peak = engine_peak_megabytes()
    convert_for_saga(dem, folder)
    for names, command in LAYER_COMMANDS.items():
        own = seconds(partial(ours, VARIABLES=names.split(",")))
        theirs = seconds(partial(run_saga, (command,), folder, os.cpu_count() or 1), repeats=1)
        total += theirs
        yield names.replace(",", ", "), own, theirs, f"{theirs / own:.1f}"
    yield f"All 29, in {peak} MB", everything, total, f"{total / everything:.1f}"


def main(folder: Path) -> None:
    """Layers that one command of SAGA makes are timed together."""
    print_table(("Layers", "Fieldwalker, s", "SAGA, s", "Times faster"), _rows(folder))
