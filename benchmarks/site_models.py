"""Accuracy beside Maxent.

AUC on five folds of held-out blocks: 434 tumuli of the Danish Wohld on a 50 m DEM with blocks of 4 km, and 175
landslides in Ecuador on a 10 m DEM with blocks of 800 m. Figures are the mean and the range over ten deals of the
blocks. Maxent is elapid's default, on the same factors and folds. The ensemble's settings were chosen on these two
sets.
"""

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import elapid
import numpy as np

from fieldwalker.benchmarks.harness import engine_peak_megabytes, own_copy, print_table, seconds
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

    # elapid fails on a category that it has not seen, so it is shown a cell of each.
    firsts = [cell for factor in categorical for cell in np.unique(study.background[factor], return_index=True)[1]]

    def fit(sites: Any, background: Any) -> Any:
        table = np.hstack([sites, background[:, :_MAXENT_BACKGROUND], study.background[:, firsts]]).T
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


def _sets(folder: Path) -> dict[str, tuple[Path, Path, int]]:
    """Each with its default factors, its sites and the size of its blocks."""
    danish, ecuador = own_copy("danish-wohld-sites", folder), own_copy("ecuador-landslides", folder)
    points = read_features(ecuador / "points.gpkg", ["landslide"])
    write_features(ecuador / "landslides.gpkg", [points[points.columns["landslide"] == 1]], "Point")
    for own, dem in ((danish, "dem_50m.tif"), (ecuador, "dem_10m.tif")):
        for preset in ("default", "paper"):
            run("sitefactors", INPUT=own / dem, PRESET=preset, OUTPUT=own / f"{preset}.tif")
    return {
        "Danish Wohld": (danish / "default.tif", danish / "tumuli.gpkg", 4000),
        "Ecuador": (ecuador / "default.tif", ecuador / "landslides.gpkg", 800),
    }


def _figures(factors: Path, sites: Path, block_size: int) -> dict[str, str]:
    folder = factors.parent
    usual = {"FACTORS": [str(factors)], "SITES": sites, "BLOCK_SIZE": block_size, "OUTPUT": folder / "index.tif"}
    model = partial(run, "susceptibility", **usual)
    defaults = [model(SEED=seed) for seed in SEEDS]
    aucs = {
        "AUC, default": [each["AUC"] for each in defaults],
        "Terrain alone": [each["TERRAIN_AUC"] for each in defaults],
    }
    aucs["Maxent"], theirs = [], []
    for seed in SEEDS:
        with open_stack([factors]) as stack:
            study = Study.of(stack, read_labels(sites), footprint=1, class_count=10, seed=seed)
        start = time.perf_counter()
        aucs["Maxent"].append(
            _maxent(study, SiteFolds.by_block(study, block_size, 5, seed), factors, folder / "maxent.tif")
        )
        theirs.append(time.perf_counter() - start)
    for method in ("logistic", "entropy", "ratio"):
        aucs[f"`{method}`"] = [model(METHOD=method, SEED=seed)["AUC"] for seed in SEEDS]
    paper = [str(factors.with_stem("paper"))]
    aucs["`PRESET=paper`"] = [model(FACTORS=paper, PRESET="paper", SEED=seed)["AUC"] for seed in SEEDS]
    ours = seconds(partial(model, CLASSES=folder / "classes.tif"))
    return {name: f"{np.mean(each):.3f} ({min(each):.3f} to {max(each):.3f})" for name, each in aucs.items()} | {
        "Five folds and the map, s": f"{ours:.2f}",
        "elapid, s": f"{np.median(theirs):.1f}, or {np.median(theirs) / ours:.0f} times as long",
        "With the whole report, s": f"{seconds(partial(model, REPORT=folder / 'report.html'), repeats=1):.1f}",
    }


def _large(factors: Path, sites: Path) -> Iterator[tuple[str, float, int]]:
    """The factors are copied to ever finer cells."""
    for side in (3000, 10_000):
        fine = factors.with_stem(f"fine{side}")
        subprocess.run(
            [
                "gdal_translate",
                "-q",
                "-outsize",
                str(side),
                str(side),
                "-co",
                "TILED=YES",
                "-co",
                "INTERLEAVE=BAND",
                factors,
                fine,
            ],
            check=True,
        )
        job = partial(run, "susceptibility", FACTORS=[str(fine)], SITES=sites, OUTPUT=fine.with_stem("map"))
        yield f"{side**2 / 1e6:.0f} million", seconds(job, repeats=1), engine_peak_megabytes()


def main(folder: Path) -> None:
    """The mean and the range over ten deals of the blocks into folds."""
    sets = _sets(folder)
    columns = [_figures(*each) for each in sets.values()]
    print_table(("", *sets), ([name, *(each[name] for each in columns)] for name in columns[0]))
    print_table(("Cells", "s", "Peak, MB"), _large(*sets["Ecuador"][:2]))
