"""The report on a susceptibility map."""

import math
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from scipy import stats

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import progress, stage
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Report, Table
from fieldwalker.core.sites.models import METHODS
from fieldwalker.core.sites.prediction import SitePrediction
from fieldwalker.core.sites.statistics import gain, gain_text
from fieldwalker.core.sites.validation import CrossValidation, SiteFolds, Skill, in_sample, random_site_gains

CITATION = tr(
    "Method after Abou Diwan (2025), Journal of Computer Applications in Archaeology 8(1), 59-77, doi 10.5334/jcaa.150."
)
_MAP_PIXELS = 900


class _MethodSkills(NamedTuple):
    by_block: Skill
    by_site: Skill
    in_sample: Skill


def susceptibility_report(
    prediction: SitePrediction, index: Path, inputs: Mapping[str, object], simulations: int
) -> Report:
    """Run every method on the same folds, and the remaining checks. `inputs` are listed with the settings."""
    study, settings = prediction.study, prediction.settings
    chosen = settings.estimator.title
    with stage(0, 0.5):
        skills = _compare_methods(prediction)
    figures = [_map(prediction, index), _gain_curves(skills, chosen)]
    tables = [_comparison(prediction, skills), _t_tests(skills), _levels(prediction), _factors(prediction)]
    if simulations:
        with stage(0.6, 1):
            on_real, on_refitted = random_site_gains(study, settings.estimator, simulations, settings.seed)
        figures.append(_simulations(on_real, on_refitted, skills[chosen].in_sample.ranks.gain))
    explanation = tr(
        "{:,} sites on {:,.1f} km², in {} blocks with sites. AUC is the chance that a site outranks a random "
        "place: 0.5 is chance. Gain = 1 - (share of area / share of sites): 0 is chance. The map shows where "
        "sites like the known ones lie, so it inherits any bias of the survey."
    ).format(study.site_count, study.km2, len(np.unique(prediction.by_block.folds.groups)))
    return Report(
        title=tr("Site susceptibility: {}").format(chosen),
        finding=prediction.summary,
        remarks=[explanation, *study.water_warnings(), *study.correlation_warnings()],
        figures=figures,
        tables=[*tables, *_ratios(prediction)],
        settings={
            **inputs,
            "PRESET": settings.estimator.preset,
            "BLOCK_SIZE": f"{prediction.block_size:,.0f} m",
            "FOLDS": settings.folds,
            "CLASS_RULE": settings.class_rule,
            "SEED": settings.seed,
        },
        citation=CITATION,
    )


def _compare_methods(prediction: SitePrediction) -> dict[str, _MethodSkills]:
    """The skills of each method, by its title."""
    study, settings = prediction.study, prediction.settings
    by_site = CrossValidation(study, SiteFolds.random(study, settings.folds, settings.seed))
    skills = {}
    for done, method in enumerate(METHODS.values(), start=1):
        estimator = method(settings.estimator.preset)
        skills[estimator.title] = _MethodSkills(
            by_block=prediction.by_block.held_out(estimator, rule=settings.class_rule),
            by_site=by_site.held_out(estimator, rule=settings.class_rule),
            in_sample=in_sample(study, estimator, settings.class_rule),
        )
        progress(done / len(METHODS))
    return skills


def _map(prediction: SitePrediction, index: Path) -> Figure:
    with rasterio.open(index) as dataset:
        step = max(max(dataset.shape) / _MAP_PIXELS, 1)
        values = dataset.read(1, out_shape=tuple(max(1, round(side / step)) for side in dataset.shape))
        if dataset.transform.e > 0:
            values = np.flipud(values)
    classes = np.where(np.isnan(values), np.nan, prediction.levels(values))
    caption = tr(
        "The map from all sites. The sites themselves are not drawn, since a report may travel "
        "further than its authors."
    )
    return Figure(tr("Susceptibility"), charts.class_map(classes, prediction.levels.labels), caption)


def _gain_curves(skills: Mapping[str, _MethodSkills], chosen: str) -> Figure:
    areas = np.linspace(0.02, 1, 50)
    ranks = {title: skill.by_block.ranks for title, skill in skills.items()}
    ranks[tr("In-sample")] = skills[chosen].in_sample.ranks
    lines = {
        name: (areas, np.array([gain(area, each.captured(area)) for area in areas])) for name, each in ranks.items()
    }
    caption = tr(
        "The gain of ever larger zones, on held-out blocks. The in-sample line is that of {} on the "
        "sites that it learned from, so it is optimistic."
    ).format(chosen)
    chart = charts.line_panels({"": lines}, tr("Share of the area, best first"), tr("Gain"))
    return Figure(tr("Kvamme's gain curve"), chart, caption)


def _comparison(prediction: SitePrediction, skills: Mapping[str, _MethodSkills]) -> Table:
    def plain_cells(skill: Skill) -> tuple[str, ...]:
        return f"{skill.ranks.auc:.2f}", gain_text(skill.ranks.gain), gain_text(skill.top_class_gain)

    def interval_cells(skill: Skill) -> tuple[str, ...]:
        auc, top_tenth = skill.ranks.intervals(prediction.by_block.folds.groups)
        return (
            tr("{:.2f} ({:.2f} to {:.2f})").format(*auc),
            tr("{} ({} to {})").format(*map(gain_text, top_tenth)),
            gain_text(skill.top_class_gain),
        )

    methods = skills.items()
    rows = [(tr("{}, held-out blocks").format(title), *interval_cells(each.by_block)) for title, each in methods]
    rows += [(tr("{}, random folds of sites").format(title), *plain_cells(each.by_site)) for title, each in methods]
    rows += [(tr("{}, in-sample").format(title), *plain_cells(each.in_sample)) for title, each in methods]
    caption = tr(
        "Quote the held-out blocks; brackets are 95% intervals. With random folds, the model learns from a "
        "site's neighbours. In-sample figures test the model on the sites that it learned from. Abou Diwan "
        "(2025) gives the gain of the top class, in-sample."
    )
    header = ("", "AUC", tr("Gain, top 10%"), tr("Gain, top class"))
    return Table(tr("All methods on the same folds"), header, rows, caption)


def _t_tests(skills: Mapping[str, _MethodSkills]) -> Table:
    rows = []
    for title, skill in skills.items():
        gains, whole = np.array(skill.by_site.fold_gains), skill.in_sample.top_class_gain
        can_test = gains.std() > 1e-9 and not math.isnan(whole)
        p = f"{stats.ttest_1samp(gains, whole).pvalue:.3f}" if can_test else tr("undefined")
        rows.append((title, ", ".join(map(gain_text, gains)), gain_text(gains.mean()), gain_text(whole), p))
    caption = tr(
        "Top-class gains of random folds of sites against that of all sites. A large p does not show "
        "that they are equal: so few folds could not tell."
    )
    header = ("", tr("Folds"), tr("Mean"), tr("In-sample"), "p")
    return Table(tr("The t-test of Abou Diwan (2025)"), header, rows, caption)


def _levels(prediction: SitePrediction) -> Table:
    study, levels = prediction.study, prediction.levels
    weights = study.weights(by_cell=prediction.settings.estimator.by_cell)
    areas = levels.counts(prediction.background_index) / len(prediction.background_index)
    sites = levels.counts(prediction.model.predict(study.site_values), weights) / weights.sum()
    rows = [
        (label, f"{area:.1%}", f"{share:.1%}") for label, area, share in zip(levels.labels, areas, sites, strict=True)
    ]
    return Table(tr("The classes of the map, in-sample"), (tr("Class"), tr("Area"), tr("Sites")), rows[::-1])


def _factors(prediction: SitePrediction) -> Table:
    rows = []
    for index, row in enumerate(prediction.factor_rows()):
        auc_without = prediction.by_block.held_out(prediction.settings.estimator, without=index).ranks.auc
        figures = [f"{row[name]:.3f}" for name in ("entropy", "info", "weight")]
        rows.append((row["factor"], *figures, f"{prediction.auc.value - auc_without:+.3f}"))
    caption = tr(
        "The entropy weight is the information times the factor's mean ratio. The contribution is "
        "how much held-out AUC falls when the factor is left out; factors that say the same thing "
        "cover for each other."
    )
    header = (tr("Factor"), tr("Entropy, bits"), tr("Information"), tr("Weight"), tr("Contribution"))
    return Table(tr("Factors"), header, rows, caption)


def _simulations(on_real: Array, on_refitted: Array, observed: float) -> Figure:
    def p_of(gains: Array) -> float:
        # An undefined gain is the worst.
        as_good = np.nan_to_num(gains, nan=-np.inf) >= np.nan_to_num(observed, nan=-np.inf)
        return float(1 + as_good.sum()) / (1 + len(gains))

    runs = {tr("On the real map"): on_real, tr("On maps fitted to them"): on_refitted}
    caption = tr(
        "{} sets of as many sites, placed at random; the line is the real sites. On the real map, as in "
        "Abou Diwan (2025), p = {:.3f}, but nearly any map passes that test. The fair one fits a new map "
        "to each set: p = {:.3f}."
    ).format(len(on_real), p_of(on_real), p_of(on_refitted))
    return Figure(tr("Random sites"), charts.histograms(runs, observed, tr("In-sample gain, top 10%")), caption)


def _ratios(prediction: SitePrediction) -> list[Table]:
    estimator = prediction.settings.estimator
    columns = {
        tr("Class"): "{class}",
        tr("Area"): "{area_share:.1%}",
        tr("Site cells") if estimator.by_cell else tr("Sites"): "{sites:,.1f}",
        tr("Share of sites"): "{site_share:.1%}",
        tr("Plain ratio"): "{raw_ratio:.2f}",
    }
    caption = tr("Plain ratio = share of sites / share of area.")
    if estimator.shrinkage:
        columns[tr("Smoothed ratio")] = "{ratio:.2f}"
        caption += " " + tr(
            "The map uses the smoothed ratio, which adds {:g} sites to both the number found and the number expected."
        ).format(estimator.shrinkage)
    tables = []
    for name, classes in groupby(prediction.class_rows(), lambda row: row["factor"]):
        rows = [[cell.format_map(row) for cell in columns.values()] for row in classes]
        tables.append(Table(tr("Ratios: {}").format(name), list(columns), rows, caption))
    return tables
