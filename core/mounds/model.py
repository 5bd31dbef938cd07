"""A trained mound forest, with all that prediction needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD, SIZE_FIELDS
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.forest import Forest
from fieldwalker.core.learning.model_file import damaged_model, is_model_of_kind, read_model, write_model

_KIND = "mound forest"


@dataclass(frozen=True)
class MoundModel:
    """`settings` are those of the candidates that it learned from. It holds no coordinates."""

    forest: Forest
    variables: list[str]
    settings: dict[str, Any]
    threshold: float

    def save(self, path: Path) -> None:
        """Write the model file."""
        header = {"classes": ["mound"], "settings": self.settings, "threshold": self.threshold}
        write_model(path, _KIND, header | {"variables": self.variables}, self.forest._asdict())

    @staticmethod
    def is_in(path: AnyPath) -> bool:
        """Whether a file says that it holds such a model."""
        return is_model_of_kind(path, _KIND)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read and check a model file."""
        header, arrays = read_model(path, _KIND)
        try:
            variables = [str(name) for name in header["variables"]]
            model = cls(Forest(**arrays), variables, dict(header["settings"]), float(header["threshold"]))
            is_sound = "preset" in model.settings and model.settings["cell_size"] > 0 and 0 <= model.threshold <= 1
        except (KeyError, TypeError, ValueError) as error:
            raise damaged_model(path) from error
        if not (is_sound and model.forest.is_sound(len(variables))):
            raise damaged_model(path)
        return model

    def likely_mounds(self, candidates: Features, threshold: float) -> Features:
        """The candidates that score at least `threshold`, with their score, class and size."""
        columns = {
            "score": self.forest.predict(variable_table(candidates, self.variables)),
            "class": np.full(len(candidates), "mound", dtype=object),
            # Released candidates lack some sizes.
            **{name: candidates.columns.get(name, np.full(len(candidates), np.nan)) for name in SIZE_FIELDS},
        }
        if SEARCH_FIELD in candidates.columns:
            columns[SEARCH_FIELD] = candidates.columns[SEARCH_FIELD]
        return Features(candidates.shapes, columns, candidates.crs)[columns["score"] >= threshold]


def variable_table(candidates: Features, variables: list[str]) -> Array:
    """The named columns as one float32 table."""
    table = np.empty((len(candidates), len(variables)), dtype=np.float32)
    for index, name in enumerate(variables):
        try:
            table[:, index] = candidates.columns[name]
        except (TypeError, ValueError):
            table[:, index] = np.nan
    if len(unusable := np.flatnonzero(~np.isfinite(table).all(axis=0))):
        raise FieldwalkerError(
            tr(
                "The candidates' field '{}' is empty or not a number in some rows. Use the layer as 'Find "
                "mound candidates' made it."
            ).format(variables[unusable[0]])
        )
    return table
