"""The methods of site prediction by name. A new one is a subclass of `Estimator` and an entry here."""

from fieldwalker.core.sites.ensemble import Ensemble
from fieldwalker.core.sites.models import EntropyWeighted, Estimator, FrequencyRatio, SplineLogistic

METHODS: dict[str, type[Estimator]] = {
    "ensemble": Ensemble,
    "entropy": EntropyWeighted,
    "ratio": FrequencyRatio,
    "logistic": SplineLogistic,
}
