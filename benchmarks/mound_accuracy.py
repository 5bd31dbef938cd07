"""Accuracy of the forest.

The 40 visible mounds of the Laboreiro plateau, in 1.95 km² of 1 m DTM, with each of its 16 patches held out in turn.
Five labels where the DTM shows no mound (model-labelled as such) count neither way. The last two columns are false
alarms per km² when the Laboreiro model searches ground without known mounds: 16.4 km² of arable land, suburb, golf
course and badlands, and 11.9 km² of dunes.

- With 40 mounds, AP is uncertain by more than 0.1 either way.
- No weight was fitted to these mounds outside the folds, but they were looked at while the method was designed.
  Expect somewhat less on other mounds.
- Every patch was cut around a mound, which makes precision optimistic and sets a low threshold.
- At 5 m the paper's segments are large. Only 17 mounds have one of their own whose centre is within 10 m, so the
  scoring rule caps its AP at 0.43. Its figure at 2 m is the fairer comparison.
- Its few false alarms elsewhere are no merit. Its forest has learned the plateau's altitude, and accepts little at
  any other.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fieldwalker.benchmarks.harness import own_copy, print_table
from fieldwalker.test.harness import run

ORDINARY = ("nl_arable_plain_1m", "nl_suburb_1m", "nl_golf_estate_1m", "us_badlands_1m")
DUNES = ("nl_dune_hummocks_1m", "nl_dunes_forest_1m")

SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "default, 2 m cells": {"CELL_SIZE": 2},
    "paper": {"PRESET": "paper"},
    "paper, 2 m cells": {"PRESET": "paper", "CELL_SIZE": 2},
}
SEEDS = (1, 2, 3)


def _false_alarms_per_km2(names: tuple[str, ...], settings: dict[str, Any], model: Path, folder: Path) -> float:
    alarms = area = 0
    for name in names:
        found = run(
            "moundcandidates", INPUT=folder / "terrain-test" / f"{name}.tif", OUTPUT=folder / "other.gpkg", **settings
        )
        alarms += run("classifymounds", CANDIDATES=found["OUTPUT"], MODEL=model, OUTPUT=folder / "alarms.gpkg")[
            "MOUND_COUNT"
        ]
        area += found["SEARCHED_KM2"]
    return alarms / area


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    laboreiro = own_copy("laboreiro-mounds", folder)
    own_copy("terrain-test", folder)
    dem, candidates, model = laboreiro / "dtm.vrt", folder / "candidates.gpkg", folder / "forest.fwmodel"
    mounds = f'{laboreiro / "mounds.gpkg"}|subset="visible"'
    labels = {"LABELS": f"{mounds} = 1", "UNCERTAIN": f"{mounds} = 0"}
    for name, settings in SETTINGS.items():
        count = run("moundcandidates", INPUT=dem, OUTPUT=candidates, **settings)["CANDIDATE_COUNT"]
        training = {
            "CANDIDATES": candidates,
            "INPUT": dem,
            "GROUP_FIELD": "patch",
            "FOLDS": 16,
            "OUTPUT": model,
            **labels,
        }
        # The default seed goes last, so that its model is the one left for the other terrain.
        *others, result = (run("trainmoundforest", SEED=seed, **training) for seed in reversed(SEEDS))
        spread = sorted(each["AP"] for each in (*others, result))
        yield (
            *(
                name,
                count,
                result["LABELS_WITH_CANDIDATE"],
                f"{result['AP']:.3f}",
                f"{spread[0]:.3f} to {spread[-1]:.3f}",
            ),
            *(result["PRECISION"], result["RECALL"], result["FALSE_ALARMS_PER_KM2"]),
            *(_false_alarms_per_km2(names, settings, model, folder) for names in (ORDINARY, DUNES)),
        )


def main(folder: Path) -> None:
    """The last two columns apply the Laboreiro model to terrain without known mounds."""
    header = ("Method", "Candidates", "Mounds with one", "AP", f"AP over {len(SEEDS)} seeds", "Precision", "Recall")
    print_table((*header, "False per km²", "On ordinary terrain", "On dunes"), _rows(folder))
