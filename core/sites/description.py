"""Where sites lie, in words and as a model's response to each factor."""

import math
from collections.abc import Iterator

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.reports.charts import Response
from fieldwalker.core.sites.association import factor_tests
from fieldwalker.core.sites.models import SiteModel
from fieldwalker.core.sites.study import Study
from fieldwalker.core.sites.terrain_factors import DEVIATION, ELEVATION, SLOPE, TO_WATER

_MOST_NAMED, _SIGNIFICANCE = 3, 0.05
_CELLS, _STEPS, _MOST_CATEGORIES = 400, 30, 12


def where_sites_lie(study: Study, seed: int) -> list[str]:
    """A sentence for each of the factors that set the sites apart most."""
    tests = factor_tests(study, seed)
    liked = [_preference(study, index) for index, test in enumerate(tests) if test.p_holm < _SIGNIFICANCE]
    text = tr("{:.0%} of the sites lie {}, against {:.0%} of the ground.")
    return [text.format(sites, words, area) for _, sites, area, words in sorted(liked, reverse=True)[:_MOST_NAMED]]


def _preference(study: Study, index: int) -> tuple[float, float, float, str]:
    """The classes that hold the most sites beyond their share: that excess, both shares, and the classes in words."""
    breaks, factor = study.breaks[index], study.factors[index]
    sites = breaks.counts(study.centre_values[index]) / study.site_count
    area = study.cell_counts[index] / study.cell_counts[index].sum()
    if factor.fixed:
        best = [each for each in np.argsort(area - sites)[:_MOST_NAMED] if sites[each] >= area[each]]
        words = tr("where {} is {}").format(factor.name, tr(" or ").join(breaks.labels[each] for each in best))
    else:
        excess = np.append(0, np.cumsum(sites - area))
        first, end = map(int, np.unravel_index(np.triu(excess - excess[:, None]).argmax(), (len(excess),) * 2))
        limits = [-math.inf, *breaks.limits.tolist(), math.inf]
        best, words = list(range(first, end)), _range_in_words(factor.name, factor.unit, limits[first], limits[end])
    return float(np.sum((sites - area)[best])), float(sites[best].sum()), float(area[best].sum()), words


def _range_in_words(name: str, unit: str, low: float, high: float) -> str:
    kind, _, radius = name.partition(", ")
    if name == TO_WATER and unit == "h":
        return tr("{} minutes' walk from water").format(_span(60 * low, 60 * high))
    if kind == DEVIATION and low >= 0:
        return tr("higher than their surroundings within {} (deviation {})").format(radius, _span(low, high))
    if kind == DEVIATION and high <= 0:
        return tr("lower than their surroundings within {} (deviation {})").format(radius, _span(low, high))
    span = f"{_span(low, high)} {unit}".strip()
    phrases = {SLOPE: tr("on slopes of {}"), ELEVATION: tr("at heights of {}")}
    return phrases[name].format(span) if name in phrases else tr("where {} is {}").format(name, span)


def _span(low: float, high: float) -> str:
    least, most = (f"{each:.0f}" if abs(each) >= 10 else f"{each:.2g}" for each in (low, high))
    if math.isinf(high):
        return tr("over {}").format(least)
    return tr("up to {}").format(most) if math.isinf(low) else tr("{} to {}").format(least, most)


def responses(model: SiteModel, titles: list[str], values: Array) -> Iterator[Response]:
    """The mean index of some of the ground as one factor varies, and the others stay as they are."""
    classes = model.classes(values[:, : 50 * _CELLS])
    for factor, (title, breaks) in enumerate(zip(titles, model.breaks, strict=True)):
        x: Array | list[str]
        if breaks.is_ordered and len(np.unique(values[factor, : 50 * _CELLS])) > _MOST_CATEGORIES:
            low, high = np.quantile(values[factor], [0.005, 0.995]).tolist()
            x = steps = np.linspace(low, high, _STEPS)
            tried = breaks(steps)
        else:
            counts = np.bincount(classes[factor])
            tried = np.sort(np.argsort(-counts)[: min(_MOST_CATEGORIES, np.count_nonzero(counts))])
            x = [breaks.labels[each] for each in tried]
        varied = np.repeat(classes[:, None, :_CELLS], len(tried), axis=1)
        varied[factor] = tried[:, None]
        yield Response(title, x, model.predict_classed(varied).mean(axis=1))
