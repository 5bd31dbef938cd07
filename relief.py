"""The relief visualisations, each for an array, a masked array, a DataArray or a file."""

from fieldwalker.core.interface import public_visualisation
from fieldwalker.core.relief.catalogue import VISUALISATIONS

__all__ = list(VISUALISATIONS)
globals().update({name: public_visualisation(function) for name, function in VISUALISATIONS.items()})
