"""Mound candidates beside SAGA.

2,000 cells square, to a new GeoPackage. The rough ground is real lowland whose cells of 1 m are taken as 5 m. SAGA
GIS 8.5 runs the commands in `test/saga.py` on all cores. It describes every segment, where Fieldwalker describes and
measures the candidates.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fieldwalker.benchmarks.harness import lowland, mirrored_terrain, print_table, seconds
from fieldwalker.test.harness import run
from fieldwalker.test.saga import CANDIDATE_COMMANDS, convert_for_saga, run_saga


def _candidates(dem: Path, preset: str) -> int:
    (output := dem.with_suffix(".gpkg")).unlink(missing_ok=True)
    return int(run("moundcandidates", INPUT=dem, PRESET=preset, OUTPUT=output)["CANDIDATE_COUNT"])


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    terrains = {
        "Farmland, mirrored": mirrored_terrain(
            folder / "farmland.tif", "terrain-open/slovenia_farmland_1m.tif", 2000, 5
        ),
        "Rough ground": lowland(folder / "rough.tif", 2000, 2000, cell=5),
    }
    for name, dem in terrains.items():
        count = _candidates(dem, "paper")
        paper, default = (seconds(partial(_candidates, dem, preset)) for preset in ("paper", "default"))
        convert_for_saga(dem, folder)
        saga = seconds(partial(run_saga, CANDIDATE_COMMANDS, folder, os.cpu_count() or 1), 1)
        yield name, f"{count:,}", paper, saga, f"{saga / paper:.1f}", default


def main(folder: Path) -> None:
    """Print the table."""
    print_table(("", "Candidates", "`PRESET=paper`", "SAGA", "Times faster", "Default preset"), _rows(folder))
