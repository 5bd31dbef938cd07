"""A site model with what it has seen of each factor, so that it can map other ground."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.learning.model_file import damaged_model, read_model, write_model
from fieldwalker.core.sites.breaks import MOST_CLASSES, Breaks
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.models import SiteModel
from fieldwalker.core.sites.stack import distinct_names
from fieldwalker.core.sites.study import Study
from fieldwalker.core.terrain.water import water_levels

_KIND = "site prediction"


@dataclass(frozen=True)
class SeenFactor:
    """A factor on the ground that a model learned from.

    `categories` are its values with any names, the commonest first. `levels` are exact values that were not water.
    """

    name: str
    unit: str
    is_named_after_file: bool
    low: float
    high: float
    categories: list[tuple[float, str]]
    levels: list[float]

    @classmethod
    def of(cls, study: Study, index: int) -> Self:
        """One of a study's."""
        factor, categories = study.factors[index], []
        if factor.values is not None:
            values = factor.values[np.argsort(-study.cell_counts[index], kind="stable")].tolist()
            categories = [(each, factor.class_names.get(int(each), "")) for each in values]
        low, high = (-1.0, 360.0) if study.breaks[index].is_compass else factor.span
        levels = water_levels(study.background[index]).tolist()
        return cls(factor.name, factor.unit, factor.is_named_after_file, low, high, categories, levels)

    def as_seen(self, values: Array, label: BandLabel) -> tuple[Array, Array]:
        """The values as the model knows them, and which it has not seen. A new category counts as the commonest."""
        if not self.categories:
            return values, (values < self.low) | (values > self.high)
        own = {value: value for value, _ in self.categories}
        # Another region's raster numbers its classes anew.
        if label.classes and all(name for _, name in self.categories):
            by_name = {plain_name(name): value for value, name in self.categories}
            own = {
                float(new): by_name[key] for new, name in label.classes.items() if (key := plain_name(name)) in by_name
            }
        known, targets = np.array([*sorted(own.items()), (np.inf, 0)], np.float32).T
        places = np.searchsorted(known[:-1], values)
        is_new = known[places] != values
        return np.where(is_new, np.float32(self.categories[0][0]), targets[places]), is_new


@dataclass(frozen=True)
class SavedModel:
    """It knows terrain alone, and so holds nothing that locates a site. `cell` is that of its factors, in metres."""

    method: str
    preset: str
    model: SiteModel
    factors: list[SeenFactor]
    cell: float

    @classmethod
    def of(cls, study: Study, model: SiteModel, method: str, preset: str) -> Self:
        """For a model that was fitted to a study."""
        return cls(
            method, preset, model, [SeenFactor.of(study, index) for index in range(len(study.factors))], study.cell
        )

    def bands_among(self, labels: Sequence[BandLabel]) -> list[int]:
        """The band of each of its factors: by name, and for those that are named after their files, by order."""
        names = [plain_name(each) for each in distinct_names(labels)]
        wanted = [plain_name(each.name) for each in self.factors]
        spare = [band for band, name in enumerate(names) if name not in wanted and labels[band].is_named_after_file]
        missing = [each for each, name in zip(self.factors, wanted, strict=True) if name not in names]
        if missing and (len(missing) != len(spare) or not all(each.is_named_after_file for each in missing)):
            text = tr("The model needs factors that are not among those given: {}. Add them, under these names.")
            named = [each for each in missing if not each.is_named_after_file]
            raise FieldwalkerError(text.format("; ".join(each.name for each in named or missing)))
        bands = [names.index(name) if name in names else spare.pop(0) for name in wanted]
        for factor, label in zip(self.factors, (labels[band] for band in bands), strict=True):
            if factor.unit and label.unit and factor.unit != label.unit:
                text = tr("The model knows {} in {}, and the factor that is given is in {}. Convert it.")
                raise FieldwalkerError(text.format(factor.name, factor.unit, label.unit))
        return bands

    def reader(self, labels: Sequence[BandLabel]) -> Callable[[Array], tuple[Array, Array]]:
        """A function from the values of these bands to the model's own, and to which of those it has not seen."""
        pairs = list(zip(self.factors, self.bands_among(labels), strict=True))

        def read(values: Array) -> tuple[Array, Array]:
            own, is_new = zip(*(factor.as_seen(values[band], labels[band]) for factor, band in pairs), strict=True)
            return np.stack(own), np.stack(is_new)

        return read

    def save(self, path: Path) -> None:
        """Write the model file."""
        header: dict[str, Any] = {"method": self.method, "preset": self.preset, "cell": self.cell}
        header["factors"] = [vars(each) for each in self.factors]
        header["breaks"] = [vars(each) | {"limits": each.limits.tolist()} for each in self.model.breaks]
        write_model(path, _KIND, header, self.model.arrays(), version=2)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read and check a model file."""
        header, arrays = read_model(path, _KIND)
        try:
            factors, breaks = list(map(_seen_factor, header["factors"])), list(map(_breaks, header["breaks"]))
            model = METHODS[header["method"]].model_type.of_arrays(breaks, arrays)
            is_finite = all(np.isfinite(each).all() for each in model.arrays().values())
            if not (is_finite and len(factors) == len(breaks) > 0 < float(header["cell"])):
                raise ValueError(header)
            return cls(
                header["method"],
                "paper" if header["preset"] == "paper" else "default",
                model,
                factors,
                float(header["cell"]),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged_model(path) from error


def _seen_factor(stored: dict[str, Any]) -> SeenFactor:
    name, unit, is_named_after_file, low, high, categories, levels = astuple(SeenFactor(**stored))
    categories = [(float(value), str(text)) for value, text in categories]
    return SeenFactor(
        str(name), str(unit), is_named_after_file, float(low), float(high), categories, list(map(float, levels))
    )


def _breaks(stored: dict[str, Any]) -> Breaks:
    labels = list(map(str, stored["labels"]))[: MOST_CLASSES + 1]
    limits = np.array(stored["limits"], np.float32).reshape(len(labels) - 1)
    return Breaks(limits, labels, bool(stored["is_ordered"]), bool(stored["is_compass"]))
