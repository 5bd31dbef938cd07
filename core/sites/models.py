"""Site models and their methods, with the three that add up a score for each factor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.sites.breaks import Breaks
from fieldwalker.core.sites.study import Study

CITATION = tr(
    "Method after Abou Diwan (2025), Journal of Computer Applications in Archaeology 8(1), 59-77, doi 10.5334/jcaa.150."
)

_SHRINKAGE = 2
_LOGISTIC_BACKGROUND = 5000


# A method of classing, and a number of classes.
Classing = tuple[str, int]


@dataclass(frozen=True)
class SiteModel(ABC):
    """What gives a cell its index from its factors alone. Values and classes have a row per factor."""

    breaks: list[Breaks]

    def classes(self, values: Array) -> Array:
        """The class numbers of cells with these values."""
        return _classes(self.breaks, values)

    def predict(self, values: Array) -> Array:
        """The index of cells with these values."""
        return self.predict_classed(self.classes(values))

    @abstractmethod
    def predict_classed(self, classes: Array) -> Array:
        """The index of cells that are already in its classes."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """All but its breaks, as a model file holds it."""

    @classmethod
    @abstractmethod
    def of_arrays(cls, breaks: list[Breaks], arrays: Mapping[str, Array]) -> Self:
        """From its breaks and its `arrays`."""


@dataclass(frozen=True)
class SumOfScores(SiteModel):
    """A cell's index is the sum, over the factors, of the score of its class."""

    scores: list[Array]

    def predict_classed(self, classes: Array) -> Array:
        """Add the scores up."""
        index = np.zeros(classes.shape[1:], dtype=np.float32)
        for scores, row in zip(self.scores, classes, strict=True):
            index += scores.astype(np.float32).take(row)
        return index

    def arrays(self) -> dict[str, Array]:
        """Each factor's scores."""
        return {f"scores/{factor}": each for factor, each in enumerate(self.scores)}

    @classmethod
    def of_arrays(cls, breaks: list[Breaks], arrays: Mapping[str, Array]) -> Self:
        """It raises unless each class has a score."""
        return cls(breaks, [arrays[f"scores/{index}"].reshape(len(each.labels)) for index, each in enumerate(breaks)])


@dataclass(frozen=True)
class ClassedStudy:
    """A study's background and site cells as class numbers, so that many models can be fitted quickly.

    `breaks` and `cell_counts` come only from the part of the background that `is_training` marks.
    """

    breaks: list[Breaks]
    cell_counts: list[Array]
    background: Array
    sites: Array
    is_training: Booleans

    @classmethod
    def of(cls, study: Study, classing: Classing | None = None, is_training: Booleans | None = None) -> Self:
        """Class each continuous factor by its own method, or else by `classing`."""
        is_whole_area = is_training is None
        if is_training is None:
            is_training = np.ones(study.background.shape[1], dtype=bool)
        factors = study.factors
        if classing:
            factors = [replace(factor, method=classing[0], class_count=classing[1]) for factor in factors]
        breaks = [
            factor.breaks(row[is_training], is_whole_area=is_whole_area)
            for factor, row in zip(factors, study.background, strict=True)
        ]
        background = _classes(breaks, study.background)
        counts = [
            np.bincount(row[is_training], minlength=len(each.labels))
            for each, row in zip(breaks, background, strict=True)
        ]
        return cls(breaks, counts, background, _classes(breaks, study.site_values), is_training)


def _classes(breaks: list[Breaks], values: Array) -> Array:
    return np.stack([each(row) for each, row in zip(breaks, values, strict=True)])


class FactorRatios(NamedTuple):
    """Each class's ratio, and the factor's entropy in bits, information from 0 to 1, and weight."""

    ratios: Array
    entropy: float
    information: float
    weight: float


def factor_ratios(cells: Array, sites: Array, shrinkage: float = 0) -> FactorRatios:
    """The ratio of observed to expected sites, with `shrinkage` sites added to both. The weight is I × mean ratio.

    A class without cells has the ratio 1, which says nothing, and no part in the entropy.

    >>> np.round(factor_ratios(np.array([4000, 4000, 2000]), np.array([0, 20, 30]))[1:], 6).tolist()
    [0.811278, 0.48814, 0.650854]
    """
    present = cells > 0
    expected = sites[present].sum() * cells[present] / cells.sum()
    ratios = np.ones(len(cells))
    if expected.sum() > 0:
        ratios[present] = (sites[present] + shrinkage) / (expected + shrinkage)
    shares = ratios[present] / ratios[present].sum()
    entropy = float(-xlogy(shares, shares).sum() / np.log(2))
    max_entropy = float(np.log2(present.sum()))
    information = max(1 - entropy / max_entropy, 0.0) if max_entropy else 0.0
    return FactorRatios(ratios, entropy, information, information * float(ratios[present].mean()))


class Estimator(ABC):
    """A method of fitting a `SiteModel`.

    The preset `paper` counts cells and leaves ratios as they are, so one site in a tiny class can rule the map.
    """

    title: ClassVar[str]
    model_type: ClassVar[type[SiteModel]] = SumOfScores
    # If it is set, continuous factors get these classes instead of their own.
    classing: ClassVar[Classing | None] = None

    def __init__(self, preset: str) -> None:
        self.preset = preset
        self.by_cell = preset == "paper"
        self.shrinkage = 0 if preset == "paper" else _SHRINKAGE

    @abstractmethod
    def fit(self, classed: ClassedStudy, sites: Array, weights: Array, without: int | None = None) -> SiteModel:
        """Learn from site cells with these classes and weights. The factor `without` scores 0."""

    def fit_all(self, study: Study) -> tuple[ClassedStudy, SiteModel]:
        """Learn from all sites, with the exact number of cells in each of the factors' own classes."""
        classed = ClassedStudy.of(study, self.classing)
        if not self.classing:
            classed = replace(classed, cell_counts=study.cell_counts)
        return classed, self.fit(classed, classed.sites, study.weights(by_cell=self.by_cell))


class FrequencyRatio(Estimator):
    """A class scores its frequency ratio."""

    title = tr("Frequency ratio")

    def fit(self, classed: ClassedStudy, sites: Array, weights: Array, without: int | None = None) -> SiteModel:
        """Count the sites in each class."""
        scores = []
        for index, (cells, row) in enumerate(zip(classed.cell_counts, sites, strict=True)):
            ratios = factor_ratios(cells, np.bincount(row, weights, len(cells)), self.shrinkage)
            scores.append(np.zeros(len(cells)) if index == without else self._scores(ratios))
        return SumOfScores(classed.breaks, scores)

    def _scores(self, factor: FactorRatios) -> Array:
        return factor.ratios


class EntropyWeighted(FrequencyRatio):
    """A class scores its frequency ratio times its factor's entropy weight."""

    title = tr("Shannon's entropy")

    def _scores(self, factor: FactorRatios) -> Array:
        return factor.ratios * factor.weight


class SplineLogistic(Estimator):
    """A ridge-penalised logistic regression of sites against background, on cubic splines of each factor's rank."""

    title = tr("Spline logistic")
    classing = "quantile", 40

    def fit(self, classed: ClassedStudy, sites: Array, weights: Array, without: int | None = None) -> SiteModel:
        """Fit the regression, and take each class's part of the log-odds as its score."""
        # Imported here, since the other methods do not need it.
        from sklearn.linear_model import LogisticRegression

        sites, inverse = np.unique(sites, axis=1, return_inverse=True)
        weights = np.bincount(inverse.ravel(), weights)
        background = classed.background[:, np.flatnonzero(classed.is_training)[:_LOGISTIC_BACKGROUND]]
        bases = [_basis(len(breaks.labels), breaks.is_ordered) for breaks in classed.breaks]
        if without is not None:
            bases[without] = np.zeros_like(bases[without])
        table = np.hstack([basis[row] for basis, row in zip(bases, np.hstack([sites, background]), strict=True)])
        is_site = np.arange(len(table)) < sites.shape[1]
        # The background weighs as much as the sites, so the penalty fades as sites are added.
        balanced = np.concatenate([weights, np.full(background.shape[1], weights.sum() / background.shape[1])])
        regression = LogisticRegression(C=0.3, solver="newton-cholesky").fit(table, is_site, sample_weight=balanced)
        parts = np.split(regression.coef_[0], np.cumsum([basis.shape[1] for basis in bases])[:-1])
        offset = regression.intercept_[0] / len(bases)
        return SumOfScores(classed.breaks, [basis @ part + offset for basis, part in zip(bases, parts, strict=True)])


@cache
def _basis(class_count: int, is_ordered: bool) -> Array:
    """A row for each class: seven splines over ordered classes, or else a column for each class."""
    from sklearn.preprocessing import SplineTransformer

    if is_ordered and class_count > 7:
        return np.asarray(SplineTransformer(n_knots=5).fit_transform(np.arange(class_count)[:, None]))
    return np.eye(class_count)
