"""A random forest that tells ground where mounds are possible from roofs, rock and water."""

import math
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.landcover.samples import Samples
from fieldwalker.core.learning.folds import deal_into_folds
from fieldwalker.core.learning.forest import Forest, ForestRecipe
from fieldwalker.core.learning.growing import GrownForest, grow_forest
from fieldwalker.core.learning.model_file import damaged_model, read_model, write_model

_KIND, _FOLDS = "land forest", 5
# One large forest polygon would otherwise outvote all the roofs.
_MOST_IMBALANCE = 8


class HeldOutVotes(NamedTuple):
    """For each sampled cell, the share of votes from a forest that saw none of its polygon."""

    samples: Samples
    votes: Array


class LandForest(NamedTuple):
    """A forest and the names of its bands. Only a newly trained one has the bands' importance and held-out votes."""

    forest: Forest
    bands: list[str]
    importance: Array | None = None
    held_out: HeldOutVotes | None = None

    @classmethod
    def train(cls, samples: Samples, bands: list[str], trees: int, seed: int) -> Self:
        """Learn from sampled cells, and cross-validate by polygon."""
        # Earth Engine's defaults, which Berganzo-Besga et al. (2021) used.
        recipe = ForestRecipe(trees, variables_per_split=math.isqrt(len(bands)), bag_share=0.5)
        with stage(0, 0.85):
            held_out = _cross_validate(samples, recipe, seed)
        with stage(0.85, 1):
            grown = _grow_balanced(samples.table, samples.truth, recipe, seed)
        return cls(grown.forest, bands, grown.importance, held_out)

    @classmethod
    def load(cls, path: AnyPath, bands: list[str]) -> Self:
        """Read a model file. Refuse one that learned from other bands."""
        header, arrays = read_model(path, _KIND)
        try:
            forest, learned = Forest(**arrays), [str(name) for name in header["variables"]]
        except (KeyError, TypeError) as error:
            raise damaged_model(path) from error
        if not forest.is_sound(len(learned)):
            raise damaged_model(path)
        if learned != bands:
            message = tr(
                "The model learned from {}, but the composite has {}. Make the composite as before, or train "
                "on this one."
            )
            raise FieldwalkerError(message.format(", ".join(learned), ", ".join(bands)))
        return cls(forest, bands)

    def save(self, path: Path) -> None:
        """Write a model file."""
        write_model(path, _KIND, {"variables": self.bands}, self.forest._asdict())

    def probability(self, image: Array) -> Array:
        """For each cell of a stack of bands, the share of trees that call it suitable; NaN if a band is missing."""
        columns = image.reshape(len(image), -1)
        shares = np.where(np.isfinite(columns).all(axis=0), self.forest.votes(columns), np.nan)
        return shares.astype(np.float32).reshape(image.shape[1:])


def _grow_balanced(table: Array, truth: Booleans, recipe: ForestRecipe, seed: int) -> GrownForest:
    """A forest from all cells of the rarer kind of ground, and from not too many of the other."""
    rng, kinds = np.random.default_rng(seed), (np.flatnonzero(truth), np.flatnonzero(~truth))
    most = _MOST_IMBALANCE * min(map(len, kinds))
    rows = np.concatenate([rng.permutation(kind)[:most] for kind in kinds])
    return grow_forest(table[rows], truth[rows], recipe, seed)


def _cross_validate(samples: Samples, recipe: ForestRecipe, seed: int) -> HeldOutVotes | None:
    sizes = np.bincount(samples.polygon, minlength=len(samples.values))
    fold_of_polygon = np.zeros(len(sizes), dtype=int)
    for wanted in (True, False):
        own = (samples.is_suitable == wanted) & (sizes > 0)
        if own.sum() < 2:
            log.warning(tr("Accuracy cannot be measured with one polygon of a kind. Draw several of each."))
            return None
        fold_of_polygon[own] = deal_into_folds(sizes[own], _FOLDS)
    folds, votes = fold_of_polygon[samples.polygon], np.empty(len(samples.table))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        with stage(fold / _FOLDS, (fold + 1) / _FOLDS):
            grown = _grow_balanced(samples.table[~is_held_out], samples.truth[~is_held_out], recipe, seed)
        votes[is_held_out] = grown.forest.predict(samples.table[is_held_out])
    return HeldOutVotes(samples, votes)
