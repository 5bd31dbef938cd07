"""Where sites lie, in words and as a model's response to each factor."""

import math
from collections.abc import Iterator

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.terrain_words import DEVIATION, TO_WATER, factor_title
from fieldwalker.core.arrays import Array
from fieldwalker.core.reports.charts import Response
from fieldwalker.core.sites.association import factor_tests
from fieldwalker.core.sites.models import SiteModel
from fieldwalker.core.sites.study import Study

_MOST_NAMED, _SIGNIFICANCE = 3, 0.05
_CELLS, _STEPS, _MOST_CATEGORIES = 400, 30, 12


def where_sites_lie(study: Study, seed: int) -> list[str]:
    """A sentence for each of the factors that set the sites apart most."""
    tests = factor_tests(study, seed)
    liked = [_preference(study, index) for index, test in enumerate(tests) if test.p_holm < _SIGNIFICANCE]
    return [sentence for _, sentence in sorted(liked, reverse=True)[:_MOST_NAMED]]


def _preference(study: Study, index: int) -> tuple[float, str]:
    """Of the classes that hold the most sites beyond their share: that excess, and a sentence."""
    breaks, factor = study.breaks[index], study.factors[index]
    sites = breaks.counts(study.centre_values[index]) / study.site_count
    area = study.cell_counts[index] / study.cell_counts[index].sum()
    if factor.fixed:
        best = [each for each in np.argsort(area - sites)[:_MOST_NAMED] if sites[each] >= area[each]]
        text, values = _plain_sentence(), ", ".join(breaks.labels[each] for each in best)
    else:
        excess = np.append(0, np.cumsum(sites - area))
        first, end = map(int, np.unravel_index(np.triu(excess - excess[:, None]).argmax(), (len(excess),) * 2))
        limits = [-math.inf, *breaks.limits.tolist(), math.inf]
        best = list(range(first, end))
        text, values = _sentence_and_range(factor.name, factor.unit, limits[first], limits[end])
    words = {"factor": factor_title(factor.name), "values": values, "radius": factor.name.partition(", ")[2]}
    return float(np.sum((sites - area)[best])), text.format(sites=sites[best].sum(), area=area[best].sum(), **words)


def _plain_sentence() -> str:
    return tr("{sites:.0%} of the sites lie where the factor '{factor}' is {values}, against {area:.0%} of the area.")


def _sentence_and_range(name: str, unit: str, low: float, high: float) -> tuple[str, str]:
    if name == TO_WATER and unit == "h":
        text = tr("{sites:.0%} of the sites lie {values} minutes' walk from water, against {area:.0%} of the area.")
        return text, _span(60 * low, 60 * high)
    if name.startswith(DEVIATION) and low >= 0:
        text = tr(
            "{sites:.0%} of the sites lie higher than the ground within {radius} of them (deviation {values}), "
            "against {area:.0%} of the area."
        )
        return text, _span(low, high)
    if name.startswith(DEVIATION) and high <= 0:
        text = tr(
            "{sites:.0%} of the sites lie lower than the ground within {radius} of them (deviation {values}), "
            "against {area:.0%} of the area."
        )
        return text, _span(low, high)
    return _plain_sentence(), f"{_span(low, high)}{'°' if unit == 'degrees' else f' {unit}'}".strip()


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
