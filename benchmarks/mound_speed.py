"""Speed of moundcandidates, DEM file to GeoPackage."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fieldwalker.benchmarks.harness import mirrored_terrain, print_table, seconds
from fieldwalker.engine.pool import stop_engines
from fieldwalker.test.harness import run
from fieldwalker.test.saga import CANDIDATE_COMMANDS, HAS_SAGA, convert_for_saga, run_saga

TERRAINS = {"farmland": "terrain-open/slovenia_farmland_1m.tif", "plain": "terrain-test/nl_arable_plain_1m.tif"}


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    output = folder / "candidates.gpkg"
    subprocess.run(["qgis_process", "plugins", "enable", "fieldwalker"], capture_output=True, check=False)
    for name, source in TERRAINS.items():
        dem = mirrored_terrain(folder / f"{name}.tif", source, 2000, 5)
        fine = mirrored_terrain(folder / f"{name}_fine.tif", source, 2000, 1)
        paper = partial(run, "moundcandidates", INPUT=dem, PRESET="paper", OUTPUT=output)
        default = partial(run, "moundcandidates", INPUT=dem, OUTPUT=output)
        paper(), default()
        stop_engines()
        command = [
            "qgis_process",
            "run",
            "fieldwalker:moundcandidates",
            "--",
            f"INPUT={dem}",
            "PRESET=paper",
            f"OUTPUT={output}",
        ]
        times = {
            "paper, cold engine": seconds(paper, 1),
            "paper": seconds(paper, 5),
            "paper, to a temporary layer": seconds(partial(paper, OUTPUT="TEMPORARY_OUTPUT")),
            "paper, qgis_process with its start-up": seconds(
                partial(subprocess.run, command, capture_output=True, check=True)
            ),
            "default": seconds(default),
            "default, as many cells of 1 m": seconds(partial(default, INPUT=fine)),
        }
        if HAS_SAGA:
            convert_for_saga(dem, folder)
            times["SAGA"] = seconds(partial(run_saga, CANDIDATE_COMMANDS, folder, os.cpu_count() or 1), 1)
        for case, time in times.items():
            yield name, case, time, times["SAGA"] / time if HAS_SAGA else "no SAGA", time / times["paper"]


def main(folder: Path) -> None:
    """100 km² at 5 m, through `processing.run` with the engine warm unless stated."""
    print_table(("Terrain", "Run", "Seconds", "Times faster than SAGA", "Times the paper preset"), _rows(folder))
