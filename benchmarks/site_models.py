"""Site prediction on held-out blocks, beside Maxent."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import elapid
import numpy as np

from fieldwalker.benchmarks.harness import own_copy, print_table, seconds
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.sites.stack import open_stack
from fieldwalker.core.sites.statistics import SiteRanks
from fieldwalker.core.sites.study import Study
from fieldwalker.core.sites.validation import SiteFolds
from fieldwalker.core.survey.labels import read_labels
from fieldwalker.test.harness import run

SEEDS = range(1, 11)
_MAXENT_BACKGROUND = 10_000


def _maxent(study: Study, folds: SiteFolds, factors: Path, output: Path) -> float:
    """Run five folds and the map with elapid's defaults, on the same study and blocks. Return the held-out AUC."""
    categorical = [index for index, factor in enumerate(study.factors) if factor.method == "categorical"]

    def fit(sites: Any, background: Any) -> Any:
        table = np.hstack([sites, background[:, :_MAXENT_BACKGROUND]]).T
        model = elapid.MaxentModel()
        model.fit(table, (np.arange(len(table)) < sites.shape[1]).astype(int), categorical=categorical)
        return model

    parts = []
    for fold in range(5):
        tested, held_out = folds.of_site == fold, folds.of_background == fold
        model = fit(study.centre_values[:, ~tested], study.background[:, ~held_out])
        background, sites = (
            model.predict(values.T).ravel()
            for values in (study.background[:, held_out][:, :20_000], study.centre_values[:, tested])
        )
        parts.append(SiteRanks.of(background, sites, np.flatnonzero(tested), np.ones(tested.sum())))
    elapid.apply_model_to_rasters(fit(study.centre_values, study.background), [str(factors)], str(output), quiet=True)
    return SiteRanks.joined(parts).auc


def _rows(folder: Path, times: list[tuple[object, ...]]) -> Iterator[tuple[object, ...]]:
    danish, ecuador = own_copy("danish-wohld-sites", folder), own_copy("ecuador-landslides", folder)
    points = read_features(ecuador / "points.gpkg", ["landslide"])
    write_features(ecuador / "landslides.gpkg", [points[points.columns["landslide"] == 1]], "Point")
    sets = {
        # The sea is 0, so the DEM is its own mask.
        "Danish Wohld": (danish / "dem_50m.tif", danish / "tumuli.gpkg", {"MASK": danish / "dem_50m.tif"}, 4000),
        "Ecuador": (ecuador / "dem_10m.tif", ecuador / "landslides.gpkg", {}, 800),
    }
    for name, (dem, sites, mask, block_size) in sets.items():
        for preset in ("paper", "default"):
            factors = Path(
                run("sitefactors", INPUT=dem, PRESET=preset, OUTPUT=folder / f"{name} {preset}.tif", **mask)["OUTPUT"]
            )
            model = partial(
                run,
                "susceptibility",
                FACTORS=[str(factors)],
                SITES=sites,
                PRESET=preset,
                BLOCK_SIZE=block_size,
                OUTPUT=folder / "index.tif",
            )
            aucs = [
                [model(METHOD=method, SEED=seed)["AUC"] for seed in SEEDS]
                for method in ("entropy", "ratio", "logistic")
            ]
            with open_stack([factors]) as stack:
                study = Study.of(stack, read_labels(sites), footprint=1, class_count=10, seed=1)
            start = time.perf_counter()
            peer = _maxent(study, SiteFolds.by_block(study, block_size, 5, 1), factors, folder / "maxent.tif")
            theirs, ours = time.perf_counter() - start, seconds(partial(model, CLASSES=folder / "classes.tif"))
            whole = seconds(partial(model, CLASSES=folder / "classes.tif", REPORT=folder / "report.html"))
            times.append((name, preset, ours, theirs, f"{theirs / ours:.0f}", whole))
            yield name, preset, *(f"{each[0]:.3f} ({min(each):.3f} to {max(each):.3f})" for each in aucs), f"{peer:.3f}"


def main(folder: Path) -> None:
    """AUC at the default seed, with its range over ten deals of the blocks into folds."""
    times: list[tuple[object, ...]] = []
    print_table(("Sites", "Preset", "Entropy", "Ratio", "Logistic", "Maxent"), _rows(folder, times))
    print_table(
        ("Sites", "Preset", "Five folds and the map, s", "elapid, s", "Times faster", "With the whole report, s"), times
    )
