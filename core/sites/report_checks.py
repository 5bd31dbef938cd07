"""The checks of a susceptibility map that its report shows."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial import KDTree

from fieldwalker.common.language import tr
from fieldwalker.common.terrain_words import factor_title
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import progress
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Table
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.prediction import SitePrediction
from fieldwalker.core.sites.statistics import SiteRanks, gain, gain_text
from fieldwalker.core.sites.validation import CrossValidation, HeldOut, SiteFolds, Skill, in_sample

# As shares of the blocks' size.
_DISTANCES = (0, 1 / 8, 1 / 4, 1 / 2, math.inf)
_FEWEST_SITES, _FEWEST_CELLS = 5, 20


class MethodSkills(NamedTuple):
    """Of one method, by the factors alone."""

    by_block: Skill
    by_site: Skill
    in_sample: Skill


def compare_methods(prediction: SitePrediction) -> dict[str, MethodSkills]:
    """The skills of each method, by its title."""
    study, settings = prediction.study, prediction.settings
    by_site = CrossValidation(study, SiteFolds.random(study, settings.folds, settings.seed))
    skills = {}
    for done, method in enumerate(METHODS.values(), start=1):
        estimator = method(settings.estimator.preset)
        skills[estimator.title] = MethodSkills(
            by_block=prediction.by_block.held_out(estimator, rule=settings.class_rule),
            by_site=by_site.held_out(estimator, rule=settings.class_rule),
            in_sample=in_sample(study, estimator, settings.class_rule),
        )
        progress(done / len(METHODS))
    return skills


def roc(prediction: SitePrediction, skills: Mapping[str, MethodSkills]) -> Figure:
    """The map's own curve, and every method's."""
    chosen, areas = prediction.settings.estimator.title, np.linspace(0, 1, 101)
    ranks = {title: skills[title].by_block.ranks for title in (chosen, *skills)}
    if prediction.settings.uses_clustering:
        ranks = {_with_neighbours(): prediction.by_block.ranks(prediction.held_out)} | ranks
    lines = {
        f"{name} ({each.auc:.2f})": (areas, np.array(list(map(each.captured, areas)))) for name, each in ranks.items()
    }
    caption = tr(
        "Measured on the test blocks. The area under each curve (AUC) is in brackets. The dotted line is chance."
    )
    return Figure(
        tr("ROC curve"),
        charts.roc_curves(lines, tr("Share of the area, best first"), tr("Share of the sites")),
        caption,
    )


def _with_neighbours() -> str:
    return tr("Ensemble with known sites nearby")


def by_distance(prediction: SitePrediction) -> Table:
    """The skill with and without clustering, near to and far from the sites that the model knew."""
    study, folds = prediction.study, prediction.by_block.folds
    distances = []
    for fold, part in enumerate(prediction.held_out):
        known = KDTree(study.site_places[folds.of_site != fold])
        places = study.site_places[study.site_of[part.site_cells]], study.background_places[part.ground]
        distances.append([known.query(each)[0] for each in places])

    def ranks_within(parts: list[HeldOut], near: float, far: float) -> Iterator[SiteRanks]:
        for part, pair in zip(parts, distances, strict=True):
            sites, ground = ((near <= each) & (each < far) for each in pair)
            if sites.any() and ground.sum() >= _FEWEST_CELLS:
                own = part._replace(
                    site_cells=part.site_cells[sites],
                    site_index=part.site_index[sites],
                    ground_index=part.ground_index[ground],
                )
                yield own.ranks(study)

    rows = []
    for near, far in pairwise(np.multiply(_DISTANCES, prediction.block_size)):
        both = [list(ranks_within(parts, near, far)) for parts in (prediction.held_out, prediction.by_terrain)]
        count = round(sum(each.weights.sum() for each in both[0]))
        aucs = [f"{SiteRanks.joined(each).auc:.2f}" if count >= _FEWEST_SITES else tr("too few") for each in both]
        span = tr("over {:,.0f} m").format(near) if math.isinf(far) else tr("{:,.0f} to {:,.0f} m").format(near, far)
        rows.append((span, count, *aucs))
    caption = tr(
        "Each test site is compared only with ground that lies as far from the sites that the model learned from."
    )
    header = (tr("Nearest known site"), tr("Sites"), tr("AUC of the map"), tr("AUC of terrain alone"))
    return Table(tr("Prediction by distance from a known site"), header, rows, caption)


def gain_curves(skills: Mapping[str, MethodSkills], chosen: str) -> Figure:
    """Of the chosen method, held out and in-sample."""
    areas = np.linspace(0.02, 1, 50)
    ranks = {tr("Test blocks"): skills[chosen].by_block.ranks, tr("In-sample"): skills[chosen].in_sample.ranks}
    lines = {
        name: (areas, np.array([gain(area, each.captured(area)) for area in areas])) for name, each in ranks.items()
    }
    caption = tr(
        "The gain of larger and larger zones, on the test blocks. The in-sample line tests the method '{}' on the "
        "sites that it learned from, so it is optimistic."
    ).format(chosen)
    chart = charts.line_panels({"": lines}, tr("Share of the area, best first"), tr("Gain"))
    return Figure(tr("Kvamme's gain curve"), chart, caption)


def comparison(prediction: SitePrediction, skills: Mapping[str, MethodSkills]) -> Table:
    """The figures of every method."""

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
    rows = [(tr("{}, test blocks").format(title), *interval_cells(each.by_block)) for title, each in methods]
    if prediction.settings.uses_clustering:
        rows.insert(
            0,
            (
                tr("{}, test blocks").format(_with_neighbours()),
                *interval_cells(Skill(prediction.by_block.ranks(prediction.held_out)))[:2],
                "",
            ),
        )
    rows += [(tr("{}, random groups of sites").format(title), *plain_cells(each.by_site)) for title, each in methods]
    rows += [(tr("{}, in-sample").format(title), *plain_cells(each.in_sample)) for title, each in methods]
    caption = tr(
        "Quote the figures for the test blocks. The brackets are 95% intervals. With random groups, the model "
        "also learns from a site's neighbours. In-sample figures test the model on the sites that it learned "
        "from. Abou Diwan (2025) gives the in-sample gain of the top class."
    )
    header = ("", "AUC", tr("Gain, top 10%"), tr("Gain, top class"))
    return Table(tr("All methods in the same tests"), header, rows, caption)


def t_tests(skills: Mapping[str, MethodSkills]) -> Table:
    """The test by which Abou Diwan (2025) validates."""
    rows = []
    for title, skill in skills.items():
        gains, whole = np.array(skill.by_site.fold_gains), skill.in_sample.top_class_gain
        can_test = gains.std() > 1e-9 and not math.isnan(whole)
        p = f"{stats.ttest_1samp(gains, whole).pvalue:.3f}" if can_test else tr("undefined")
        rows.append((title, ", ".join(map(gain_text, gains)), gain_text(gains.mean()), gain_text(whole), p))
    caption = tr(
        "It compares the top class's gain for random groups of sites with its gain for all sites. A large p does "
        "not show that they are equal, because there are too few groups to tell."
    )
    header = ("", tr("Number of test rounds (folds)"), tr("Mean"), tr("In-sample"), "p")
    return Table(tr("The t-test of Abou Diwan (2025)"), header, rows, caption)


def contributions(prediction: SitePrediction) -> Table:
    """What each factor adds to the chosen method."""
    rows, by_block = [], prediction.by_block
    auc = by_block.ranks(prediction.by_terrain).auc
    for index, row in enumerate(prediction.factor_rows()):
        auc_without = by_block.ranks(by_block.each_fold(prediction.settings.estimator, without=index)).auc
        figures = [f"{row[name]:.3f}" for name in ("entropy", "info", "weight")]
        rows.append((factor_title(row["factor"]), *figures, f"{auc - auc_without:+.3f}"))
        progress((index + 1) / len(prediction.study.factors))
    caption = tr(
        "The entropy weight is the information times the factor's mean ratio. The contribution is how much the "
        "AUC on the test blocks falls without the factor. Factors that say the same thing can replace each other."
    )
    header = (tr("Factor"), tr("Entropy, bits"), tr("Information"), tr("Weight"), tr("Contribution"))
    return Table(tr("Factors"), header, rows, caption)


def random_sites(on_real: Array, on_refitted: Array, observed: float) -> Figure:
    """The gains of random sites beside that of the real ones."""

    def p_of(gains: Array) -> float:
        # An undefined gain is the worst.
        as_good = np.nan_to_num(gains, nan=-np.inf) >= np.nan_to_num(observed, nan=-np.inf)
        return float(1 + as_good.sum()) / (1 + len(gains))

    runs = {tr("On the real map"): on_real, tr("On maps made from each set"): on_refitted}
    caption = tr(
        "{} sets of random places, each as many as the known sites. The line shows the real sites. On the real "
        "map, as in Abou Diwan (2025), p = {:.3f}, but almost any map passes that test. The fair test makes a new "
        "map from each set: p = {:.3f}."
    ).format(len(on_real), p_of(on_real), p_of(on_refitted))
    return Figure(tr("Random sites"), charts.histograms(runs, observed, tr("In-sample gain, top 10%")), caption)
