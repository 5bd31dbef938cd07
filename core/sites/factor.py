"""A factor, and the rule by which it is classed."""

from dataclasses import dataclass, replace

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.sites.census import Census
from fieldwalker.core.sites.classing import MOST_CLASSES, Classing, categories, classing_of, compass
from fieldwalker.core.sites.stack import Stack

_LARGEST_EXACT = 2**24


@dataclass(frozen=True)
class Factor:
    """A continuous factor's classes are learned from the ground at hand; the others' are `fixed`."""

    name: str
    method: str
    class_count: int
    span: tuple[float, float]
    fixed: Classing | None

    def classing(self, sample: Array, whole: bool = False, shift: float = 1.0) -> Classing:
        """Its classes, from a sample of the `whole` area or of a part."""
        return self.fixed or classing_of(sample, self.method, self.class_count, self.span if whole else None, shift)


def factors_of(stack: Stack, census: Census, class_count: int) -> list[Factor]:
    """Settle how each band is classed, and log it."""
    factors: list[Factor] = []
    for label, span, distinct in zip(stack.labels, census.spans, census.distinct, strict=True):
        method, fixed = label.classing or "quantile", None
        if method in ("categorical", "ordered"):
            if distinct is None:
                raise FieldwalkerError(
                    tr(
                        "{} is not categorical: it holds fractions, or more than {} values. Class it by another method."
                    ).format(label.name, MOST_CLASSES)
                )
            if np.abs(distinct).max() >= _LARGEST_EXACT:
                raise FieldwalkerError(
                    tr("{} has class numbers over 16 million, which cannot be told apart. Number them from 1.").format(
                        label.name
                    )
                )
            fixed = replace(categories(distinct.astype(np.float64), label.classes), is_ordered=method == "ordered")
        elif method == "compass":
            fixed = compass()
        repeats = [each.name for each in stack.labels[: len(factors)]].count(label.name)
        name = f"{label.name} ({repeats + 1})" if repeats else label.name
        factors.append(Factor(name, method, class_count, span, fixed))
        log.info(
            tr("Factor {}, {}: {} fixed classes.").format(len(factors), name, len(fixed.labels))
            if fixed
            else tr("Factor {}, {}: continuous, classed by {}.").format(len(factors), name, method)
        )
    return factors
