"""More variables.

AP on Laboreiro with its patches held out in eight folds. Selection and tuning are inside the folds. With 40 mounds, a
gain of under 0.1 is within the uncertainty.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fieldwalker.benchmarks.harness import own_copy, print_table
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import read_whole_rows
from fieldwalker.test.harness import run

EVERYTHING = {"VARIABLES": ["all"], "EXTRA_SHAPES": True}
PAPER = {"PRESET": "paper", "CELL_SIZE": 2}
# Each is a way to find candidates, with the ways to train on them.
CASES: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "default": ({}, ("none", "tuned")),
    "default, all layers": (EVERYTHING, ("none", "elimination", "boruta")),
    "paper at 2 m": (PAPER, ("none",)),
    "paper at 2 m, all layers": (PAPER | EVERYTHING, ("none", "elimination")),
}


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    laboreiro, merged = own_copy("laboreiro-mounds", folder), folder / "merged.gpkg"
    mounds = f'{laboreiro / "mounds.gpkg"}|subset="visible"'
    labels = {"LABELS": f"{mounds} = 1", "UNCERTAIN": f"{mounds} = 0", "GROUP_FIELD": "patch", "FOLDS": 8}
    for name, (settings, trainings) in CASES.items():
        # Patch by patch, since the flow layers would need the whole sparse mosaic in memory.
        parts = [
            run("moundcandidates", INPUT=patch, OUTPUT=folder / f"{patch.stem}.gpkg", **settings)["OUTPUT"]
            for patch in sorted((laboreiro / "patches").glob("*.tif"))
        ]
        merged.unlink(missing_ok=True)
        write_features(merged, map(read_whole_rows, parts), "Polygon")
        for training in trainings:
            choice, start = {"TUNE": True} if training == "tuned" else {"SELECTION": training}, time.perf_counter()
            result = run("trainmoundforest", CANDIDATES=merged, OUTPUT=folder / "a.fwmodel", **labels, **choice)
            yield name, training, f"{result['AP']:.3f}", f"{time.perf_counter() - start:.0f}"


def main(folder: Path) -> None:
    """Selection and tuning happen inside the folds."""
    print_table(("Candidates", "Selection", "AP", "Training, s"), _rows(folder))
