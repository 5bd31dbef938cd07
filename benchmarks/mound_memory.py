"""Memory of mound candidates.

20,000 cells square, with two threads. Each further thread holds one more tile.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from fieldwalker.benchmarks.harness import engine_peak_megabytes, mirrored_terrain, print_table
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    for preset, cell in (("default", 1), ("paper", 5)):
        dem = mirrored_terrain(folder / "dem.tif", "terrain-open/slovenia_farmland_1m.tif", 20_000, cell)
        stop_engines()
        start = time.perf_counter()
        count = run("moundcandidates", INPUT=dem, PRESET=preset, OUTPUT=folder / "candidates.gpkg")["CANDIDATE_COUNT"]
        yield preset, cell, f"{count:,}", round(time.perf_counter() - start), engine_peak_megabytes()


def main(folder: Path) -> None:
    """Each preset works on all 400 million cells, in a new engine."""
    print_table(("Preset", "Cell, m", "Candidates", "Seconds", "Engine's peak, MB"), _rows(folder))
