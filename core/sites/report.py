"""The report on a susceptibility map."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from fieldwalker.common.language import label_of, tr
from fieldwalker.common.terrain_words import factor_title
from fieldwalker.core.feedback import stage
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Report, Table, names_if
from fieldwalker.core.sites import report_checks as checks
from fieldwalker.core.sites.description import responses, where_sites_lie
from fieldwalker.core.sites.ensemble import Ensemble
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.models import CITATION
from fieldwalker.core.sites.outcome import KnownSites, Outcome
from fieldwalker.core.sites.prediction import SitePrediction
from fieldwalker.core.sites.site_map import Overview, SiteMap
from fieldwalker.core.sites.study import without_file_names
from fieldwalker.core.sites.validation import levels_of, random_site_gains
from fieldwalker.core.version import VERSION

_ENSEMBLE = tr(
    "The ensemble is the mean rank of three models: a spline regression, Maxent (Phillips et al. 2006, fitted "
    "after Fithian and Hastie 2013) and balanced trees. The next source applies only to the frequency ratio and "
    "the entropy."
)


@dataclass(frozen=True)
class Shown:
    """What every report shows. `layers` are the inputs by parameter, and `settings` the plain values."""

    site_map: SiteMap
    overview: Overview
    class_rule: str
    shows_coordinates: bool
    layers: Mapping[str, object]
    settings: Mapping[str, object]

    @property
    def named_map(self) -> SiteMap:
        """The map, with its factors under the names that may be shown."""
        saved = self.site_map.saved
        factors = saved.factors if self.shows_coordinates else without_file_names(saved.factors)
        return replace(self.site_map, saved=replace(saved, factors=factors))


def report_on(shown: Shown, outcome: Outcome, simulations: int) -> Report:
    """On a model that was just fitted, or on a saved one."""
    if outcome.prediction and outcome.sites:
        return _fitted_report(shown, outcome.prediction, outcome.sites, simulations)
    figures, warnings = [_responses(shown), _map(shown)], shown.named_map.warnings()
    return Report(_title(shown), outcome.summary, warnings, figures, [_factors(shown)], _settings(shown))


def _fitted_report(shown: Shown, prediction: SitePrediction, sites: KnownSites, simulations: int) -> Report:
    """Run every method on the same folds, and the remaining checks."""
    if not shown.shows_coordinates:
        prediction = replace(prediction, study=prediction.study.without_file_names())
    study, settings, chosen = prediction.study, prediction.settings, prediction.settings.estimator.title
    with stage(0, 0.3):
        skills = checks.compare_methods(prediction)
    figures = [_responses(shown), checks.roc(prediction, skills), _map(shown), checks.gain_curves(skills, chosen)]
    tables = [checks.comparison(prediction, skills), checks.by_distance(prediction), _levels(shown, prediction)]
    with stage(0.3, 0.5):
        tables.append(checks.contributions(prediction))
    tables += [checks.t_tests(skills), _factors(shown), *_ratios(prediction)]
    if simulations:
        with stage(0.5, 1):
            on_real, on_refitted = random_site_gains(study, settings.estimator, simulations, settings.seed)
        figures.append(checks.random_sites(on_real, on_refitted, skills[chosen].in_sample.ranks.gain))
    # Sites that cluster at random pass the tests of single factors, but not that of held-out blocks.
    where = where_sites_lie(study, settings.seed) if prediction.figures(is_terrain_alone=True)[0].low > 0.5 else []
    explanation = tr(
        "The layer's {:,} rows make {:,} sites, after repeated and rejected rows are left out. {:,} of them lie "
        "on the {:,.1f} km² that the model learned from, in {} blocks. AUC is the chance that a site gets a "
        "higher value than a random place, so 0.5 is no better than chance. Gain = 1 - (share of area / share of "
        "sites), so 0 is no better than chance."
    ).format(
        sites.row_count, sites.site_count, study.site_count, study.km2, len(np.unique(prediction.by_block.folds.groups))
    )
    bias = tr(
        "The map shows where sites like the known ones lie. If people looked for sites only on some kinds of "
        "ground, the map has the same bias."
    )
    if shown.layers["EFFORT"] is not None:
        bias = tr(
            "The model allows for where people have looked, as far as the layer that you gave shows it. Any other "
            "bias remains."
        )
    clustering = prediction.clustering
    more: dict[str, object] = {
        "BLOCK_SIZE": f"{prediction.block_size:,.0f} m",
        "FOLDS": settings.folds,
        "SIMULATIONS": simulations,
    }
    more["CLUSTERING"] = settings.uses_clustering
    if settings.uses_clustering:
        more[tr("Radius and weight of the known sites nearby")] = (
            f"{clustering.bandwidth:,.0f} m; {clustering.weight:g}" if clustering else tr("they do not help")
        )
    return Report(
        title=_title(shown),
        finding=" ".join(
            [
                *(where or [tr("No single factor clearly separates the sites from other ground.")]),
                prediction.summary,
            ]
        ),
        remarks=[f"{explanation} {bias}", *prediction.warnings(), *shown.named_map.warnings()],
        figures=figures,
        tables=tables,
        settings=_settings(shown) | more,
        citation=f"{_ENSEMBLE} {CITATION}" if isinstance(settings.estimator, Ensemble) else CITATION,
    )


def _title(shown: Shown) -> str:
    return tr("Archaeological potential: {}").format(METHODS[shown.site_map.saved.method].title)


def _settings(shown: Shown) -> dict[str, object]:
    given = {name: layer for name, layer in shown.layers.items() if layer is not None}
    names = {name: getattr(layer, "name", None) or getattr(layer, "path", layer) for name, layer in given.items()}
    cell = " × ".join(f"{side:.3g}" for side in shown.site_map.cell_sides)
    settings = {tr("Layers given"): ", ".join(map(label_of, given)), **names_if(shown.shows_coordinates, names)}
    return settings | {"Fieldwalker": VERSION, tr("Cell size, m"): cell, **shown.settings}


def _responses(shown: Shown) -> Figure:
    saved = shown.named_map.saved
    titles = [
        factor_title(each.name) + (f" ({each.unit})" if each.unit and not breaks.is_compass else "")
        for each, breaks in zip(saved.factors, saved.model.breaks, strict=True)
    ]
    caption = tr("How the potential changes with one factor, while the others keep their real values.")
    if saved.method == "ensemble":
        caption += " " + tr("A rise of 1 means twice as many sites per km².")
    chart = charts.response_panels(list(responses(saved.model, titles, shown.site_map.values)), tr("Potential"))
    return Figure(tr("Response to each factor"), chart, caption)


def _map(shown: Shown) -> Figure:
    site_map, overview = shown.site_map, shown.overview
    values, sample = (
        (overview.written, site_map.index) if shown.shows_coordinates else (overview.terrain, site_map.terrain_index)
    )
    levels, grid = levels_of(sample, shown.class_rule), site_map.stack.grid
    caption = tr("The sites are not drawn, so that the report can be shared.")
    if site_map.clustering:
        caption += " " + (
            tr("The map counts known sites nearby, so it shows where they cluster.")
            if shown.shows_coordinates
            else tr("This picture uses only the terrain. The map's file also shows where known sites cluster.")
        )
    classes, metres = np.where(np.isnan(values), np.nan, levels(values)), site_map.cell_sides * (grid.rows, grid.cols)
    return Figure(
        tr("Archaeological potential"),
        charts.class_map(classes, levels.labels, metres=metres, doubtful=overview.outside > 0),
        caption,
    )


def _levels(shown: Shown, prediction: SitePrediction) -> Table:
    study, levels = prediction.study, levels_of(shown.site_map.terrain_index, shown.class_rule)
    weights = study.weights(by_cell=prediction.settings.estimator.by_cell)
    areas = levels.counts(prediction.model.predict(study.background)) / study.background.shape[1]
    sites = levels.counts(prediction.model.predict(study.site_values), weights) / weights.sum()
    rows = [
        (label, f"{area:.1%}", f"{share:.1%}") for label, area, share in zip(levels.labels, areas, sites, strict=True)
    ]
    return Table(
        tr("The classes from terrain alone, with the sites that the model learned from"),
        (tr("Class"), tr("Share of area"), tr("Share of sites")),
        rows[::-1],
    )


def _factors(shown: Shown) -> Table:
    rows = []
    for factor, is_new in zip(shown.named_map.saved.factors, shown.site_map.is_new, strict=True):
        seen = tr("{} to {}").format(f"{factor.low:.4g}", f"{factor.high:.4g} {factor.unit}")
        rows.append(
            (
                factor_title(factor.name),
                tr("{} classes").format(len(factor.categories)) if factor.categories else seen,
                f"{is_new.mean():.1%}",
            )
        )
    return Table(
        tr("The values that the model learned from"),
        (tr("Factor"), tr("Range"), tr("Share of the map outside that range")),
        rows,
    )


def _ratios(prediction: SitePrediction) -> list[Table]:
    estimator = prediction.settings.estimator
    columns = {
        tr("Class"): "{class}",
        tr("Share of area"): "{area_share:.1%}",
        tr("Site cells") if estimator.by_cell else tr("Sites"): "{sites:,.1f}",
        tr("Share of sites"): "{site_share:.1%}",
        tr("Plain ratio"): "{raw_ratio:.2f}",
    }
    caption = tr("Plain ratio = share of sites / share of area.")
    if estimator.shrinkage:
        columns[tr("Smoothed ratio")] = "{ratio:.2f}"
        caption += " " + tr(
            "The frequency ratio and the entropy use the smoothed ratio. It adds {:g} sites to both the observed "
            "and the expected number."
        ).format(estimator.shrinkage)
    tables = []
    for name, classes in groupby(prediction.class_rows(), lambda row: row["factor"]):
        rows = [[cell.format_map(row) for cell in columns.values()] for row in classes]
        tables.append(Table(tr("Ratios: {}").format(factor_title(name)), list(columns), rows, caption))
    return tables
