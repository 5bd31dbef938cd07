"""The model that makes a map, and how well it does."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from fieldwalker.common.language import tr
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.sites.prediction import SitePrediction, figures_of, skill_in_words
from fieldwalker.core.sites.saved_model import SavedModel
from fieldwalker.core.sites.stack import FactorStack
from fieldwalker.core.sites.study import Study

_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class KnownSites(NamedTuple):
    """A layer, the number of sites that its rows make, and the study of those in the area."""

    layer: VectorInput
    site_count: int
    study: Study

    @property
    def row_count(self) -> int:
        """Of the layer."""
        return len(read_features(self.layer))


@dataclass(frozen=True)
class Outcome:
    """A saved model has no `prediction`, and may have no `sites` to test it."""

    saved: SavedModel
    summary: str
    auc: Estimate = _UNKNOWN
    gain: Estimate = _UNKNOWN
    terrain_auc: Estimate = _UNKNOWN
    sites: KnownSites | None = None
    prediction: SitePrediction | None = None

    @classmethod
    def of_fitting(cls, prediction: SitePrediction, sites: KnownSites, method: str) -> Self:
        """By held-out blocks."""
        saved = SavedModel.of(sites.study, prediction.model, method, prediction.settings.estimator.preset)
        (auc, gain), by_terrain = prediction.figures(), prediction.figures(is_terrain_alone=True)[0]
        return cls(saved, prediction.summary, auc, gain, by_terrain, sites, prediction)

    @classmethod
    def of_applying(cls, saved: SavedModel, sites: KnownSites | None, stack: FactorStack) -> Self:
        """By the sites of the new area, if there are any."""
        if sites is None:
            return cls(
                saved, tr("A saved model made this map. Without known sites in this area, the map cannot be tested.")
            )
        read = saved.reader(stack.labels)
        auc, gain = figures_of(lambda values: saved.model.predict(read(values)[0]), sites.study)
        summary = skill_in_words(auc, gain) + " " + tr("A saved model made it, and the given sites tested it.")
        return cls(saved, summary, auc, gain, auc, sites)

    def figures(self) -> dict[str, Any]:
        """By the names that users see. What is not known is None."""
        values = *self.auc, self.gain.value, self.terrain_auc.value
        pairs = zip(("auc", "auc_low", "auc_high", "gain", "terrain_auc"), values, strict=True)
        return {name: None if math.isnan(value) else value for name, value in pairs}
