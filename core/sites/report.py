"""The report on a susceptibility map."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from scipy import special

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import progress, stage
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Report, Table
from fieldwalker.core.sites.fitted import Fitted, gain_text
from fieldwalker.core.sites.models import METHODS, Classed, index_of
from fieldwalker.core.sites.skill import Standing, gain
from fieldwalker.core.sites.validation import HeldOut, Validator, folds_by_site, levels_of, simulate, top_class_shares

CITATION = tr(
    "Method after Abou Diwan (2025), Journal of Computer Applications in Archaeology 8(1), 59-77, doi 10.5334/jcaa.150."
)


def susceptibility_report(
    fitted: Fitted,
    index: Path,
    warnings: Sequence[str],
    settings: Mapping[str, object],
    folds: int,
    simulations: int,
    seed: int,
) -> Report:
    """Run the remaining checks, with every method on the same folds, and describe them."""
    study, chosen = fitted.study, fitted.recipe.method
    by_site = Validator(study, folds_by_site(study, folds, seed), fitted.spatial.rule)
    spatial, random, in_sample = {}, {}, {}
    for done, method in enumerate(METHODS):
        recipe = fitted.recipe._replace(method=method)
        spatial[method], random[method] = (
            each.held_out(recipe, with_classes=True) for each in (fitted.spatial, by_site)
        )
        classed = Classed.of(study, method) if method == "logistic" else fitted.classed
        tables = classed.fit(recipe, classed.sites, study.shares(recipe.by_cell))
        ground, cells = index_of(tables, classed.ground), index_of(tables, classed.sites)
        top = gain(*top_class_shares(levels_of(ground, by_site.rule), ground, cells, study.shares(recipe.by_cell)))
        in_sample[method] = HeldOut(Standing.of(ground, cells, study.site_of, study.shares(False)), [], top)
        if method == chosen:
            own = classed, cells
        progress((done + 1) / 6)

    figures = [_map(fitted, index), _curves(spatial, in_sample[chosen], chosen)]
    parts = [
        _comparison(fitted, spatial, random, in_sample),
        _t_tests(random, in_sample),
        _levels(fitted, own[1]),
        _factors(fitted),
    ]
    if simulations:
        with stage(0.6, 1):
            runs = simulate(own[0], fitted.tables, fitted.recipe, study, simulations, seed)
        figures.append(_simulations(runs.fixed, runs.refitted, in_sample[chosen].standing.gain))
    remarks = [
        tr(
            "{:,} sites on {:,.1f} km², in {} blocks with sites. AUC is the chance that a site outranks "
            "a random place: 0.5 is chance. Gain is 1 less the share of the area over the share of the "
            "sites: 0 is chance. The map shows where sites like the known ones lie, so it inherits any "
            "bias of the survey."
        ).format(study.sites, study.km2, len(np.unique(fitted.spatial.folds.groups))),
        *warnings,
    ]
    return Report(
        tr("Site susceptibility: {}").format(METHODS[chosen]),
        fitted.finding,
        remarks,
        figures,
        [*parts, *_ratios(fitted)],
        settings,
        CITATION,
    )


def _map(fitted: Fitted, index: Path) -> Figure:
    with rasterio.open(index) as dataset:
        step = max(dataset.shape) / 900
        values = dataset.read(1, out_shape=tuple(max(1, round(side / max(step, 1))) for side in dataset.shape))
        values = values[::-1] if dataset.transform.e > 0 else values
    classes = np.where(np.isnan(values), np.nan, fitted.levels(values))
    caption = tr(
        "The map from all sites. The sites themselves are not drawn, since a report may travel "
        "further than its authors."
    )
    return Figure(tr("Susceptibility"), charts.class_map(classes, fitted.levels.labels), caption)


def _curves(spatial: Mapping[str, HeldOut], in_sample: HeldOut, chosen: str) -> Figure:
    areas = np.linspace(0.02, 1, 50)
    lines = {METHODS[method]: each.standing for method, each in spatial.items()} | {tr("In-sample"): in_sample.standing}
    gains = {
        name: (areas, np.array([gain(area, each.captured(area)) for area in areas])) for name, each in lines.items()
    }
    return Figure(
        tr("Kvamme's gain curve"),
        charts.line_panels({"": gains}, tr("Share of the area, best first"), tr("Gain")),
        tr(
            "The gain of ever larger zones, on held-out blocks. The in-sample line is that of {} on the "
            "sites that it was fitted to, and flatters."
        ).format(METHODS[chosen]),
    )


def _comparison(fitted: Fitted, *checks: Mapping[str, HeldOut]) -> Table:
    rows = []
    for name, results in zip(
        (tr("held-out blocks"), tr("random folds of sites"), tr("in-sample")), checks, strict=True
    ):
        for method, each in results.items():
            auc, top = f"{each.standing.auc:.2f}", gain_text(each.standing.gain)
            if results is checks[0]:
                aucs, gains = each.standing.intervals(fitted.spatial.folds.groups)
                auc, top = (
                    tr("{:.2f} ({:.2f} to {:.2f})").format(*aucs),
                    tr("{} ({} to {})").format(*map(gain_text, gains)),
                )
            rows.append((f"{METHODS[method]}, {name}", auc, top, gain_text(each.top_class_gain)))
    caption = tr(
        "Quote the held-out blocks; brackets are 95% intervals. Random folds leave a site's "
        "neighbours in the training set, and in-sample figures leave the site itself. The paper's "
        "gain is that of the top class, in-sample."
    )
    return Table(
        tr("All methods on the same folds"), ("", "AUC", tr("Gain, top 10%"), tr("Gain, top class")), rows, caption
    )


def _t_tests(random: Mapping[str, HeldOut], in_sample: Mapping[str, HeldOut]) -> Table:
    rows = []
    for method, each in random.items():
        gains, whole = np.array(each.top_class_gains), in_sample[method].top_class_gain
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        p = f"{2 * special.stdtr(len(gains) - 1, -abs(gains.mean() - whole) / error):.3f}" if error > 0 else "undefined"
        rows.append((METHODS[method], ", ".join(map(gain_text, gains)), gain_text(gains.mean()), gain_text(whole), p))
    caption = tr(
        "Top-class gains of random folds of sites against that of all sites. A large p does not show "
        "that they are equal: so few folds could not tell."
    )
    return Table(tr("The paper's t-test"), ("", tr("Folds"), tr("Mean"), tr("In-sample"), "p"), rows, caption)


def _levels(fitted: Fitted, cells: Array) -> Table:
    count, weights = len(fitted.levels.labels), fitted.study.shares(fitted.recipe.by_cell)
    areas = np.bincount(fitted.levels(fitted.index), minlength=count) / len(fitted.index)
    sites = np.bincount(fitted.levels(cells), weights, count) / weights.sum()
    rows = [
        (label, f"{area:.1%}", f"{share:.1%}")
        for label, area, share in zip(fitted.levels.labels, areas, sites, strict=True)
    ]
    return Table(tr("The classes of the map, in-sample"), (tr("Class"), tr("Area"), tr("Sites")), rows[::-1])


def _factors(fitted: Fitted) -> Table:
    rows = [
        (
            factor.name,
            f"{each.entropy:.3f}",
            f"{each.information:.3f}",
            f"{each.weight:.3f}",
            f"{fitted.auc.value - fitted.spatial.held_out(fitted.recipe, without=index).standing.auc:+.3f}",
        )
        for index, (factor, each) in enumerate(zip(fitted.study.factors, fitted.ratios, strict=True))
    ]
    caption = tr(
        "The entropy weight is the information times the factor's mean ratio. The contribution is "
        "how much held-out AUC falls when the factor is left out; factors that say the same thing "
        "cover for each other."
    )
    return Table(
        tr("Factors"),
        (tr("Factor"), tr("Entropy, bits"), tr("Information"), tr("Weight"), tr("Contribution")),
        rows,
        caption,
    )


def _simulations(fixed: Array, refitted: Array, observed: float) -> Figure:
    p = [
        (1 + np.sum(np.nan_to_num(runs, nan=-np.inf) >= np.nan_to_num(observed, nan=-np.inf))) / (1 + len(runs))
        for runs in (fixed, refitted)
    ]
    return Figure(
        tr("Random sites"),
        charts.histograms(
            {tr("On the real map"): fixed, tr("On maps fitted to them"): refitted},
            observed,
            tr("In-sample gain, top 10%"),
        ),
        tr(
            "{} sets of as many sites, placed at random; the line is the real sites. On the real map, as "
            "in the paper, p = {:.3f}, but nearly any map passes that test. The fair one fits a new map "
            "to each set: p = {:.3f}."
        ).format(len(fixed), p[0], p[1]),
    )


def _ratios(fitted: Fitted) -> list[Table]:
    shrinkage = fitted.recipe.shrinkage

    def cells(row: Mapping[str, Any]) -> tuple[object, ...]:
        return (
            row["class"],
            f"{row['area_share']:.1%}",
            f"{row['sites']:,.1f}",
            f"{row['site_share']:.1%}",
            f"{row['raw_ratio']:.2f}",
            *([f"{row['ratio']:.2f}"] if shrinkage else []),
        )

    header = (
        tr("Class"),
        tr("Area"),
        tr("Site cells") if fitted.recipe.by_cell else tr("Sites"),
        tr("Share of sites"),
        tr("Plain ratio"),
        *([tr("Smoothed ratio")] if shrinkage else []),
    )
    caption = tr("Plain ratio = share of sites / share of area.")
    if shrinkage:
        caption += " " + tr(
            "The map uses the smoothed ratio, which adds {:g} sites to both the number found and the number expected."
        ).format(shrinkage)
    return [
        Table(tr("Ratios: {}").format(name), header, list(map(cells, rows)), caption)
        for name, rows in groupby(fitted.class_rows(), lambda row: row["factor"])
    ]
