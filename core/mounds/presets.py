"""Which method a search used, and whether two searches can share a model."""

from collections.abc import Mapping
from typing import Any

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import label_of, tr
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import column_names
from fieldwalker.core.mounds.method import Method
from fieldwalker.core.mounds.paper_method import PaperMethod
from fieldwalker.core.mounds.relief_method import ReliefMethod
from fieldwalker.core.survey.record import Searched
from fieldwalker.core.survey.searched_table import searches_behind

METHODS: dict[str, Any] = {method.preset: method for method in (ReliefMethod, PaperMethod)}

Settings = Mapping[str, Any]

# Variables are in metres or scale-free, so cells need only be alike.
_CELL_TOLERANCE = 0.15
_FEWEST_CELLS_ACROSS = 6
_WIDEST_HALO = 1000


def method_of(settings: Settings) -> Method:
    """The method that recorded these settings."""
    try:
        own = {name: value for name, value in settings.items() if name not in ("preset", "cell_size")}
        method: Method = METHODS[settings["preset"]](**own)
    except (KeyError, TypeError) as error:
        raise FieldwalkerError(
            tr("These candidates' settings are unknown. Run 'Find mound candidates' again.")
        ) from error
    return method


def working_dem(dem: Dem, method: Method, cell_size: float | None) -> Dem:
    """The DEM at the resolution at which the method works. Refuse one that cannot show the mounds."""
    working = dem.coarsened(cell_size or method.ideal_cell)
    coarsest = method.largest_diameter / _FEWEST_CELLS_ACROSS
    if working.cell > coarsest:
        raise FieldwalkerError(
            tr(
                "Cells of {:.3g} m are too coarse for mounds up to {:.3g} m across. Use cells of {:.2g} m or "
                "finer, or search for larger mounds."
            ).format(working.cell, method.largest_diameter, coarsest)
        )
    if method.halo(working.cell) > _WIDEST_HALO:
        raise FieldwalkerError(
            tr(
                "Cells of {:.3g} m are finer than needed for mounds up to {:.3g} m across. Raise CELL_SIZE or "
                "leave it empty."
            ).format(working.cell, method.largest_diameter)
        )
    return working


def differences(first: Settings, second: Settings) -> list[str]:
    """The settings in which two searches differ, in words.

    >>> differences({"preset": "paper", "cell_size": 5.0}, {"preset": "paper", "cell_size": 2.0})
    ['CELL_SIZE is 5.0, not 2.0']
    """

    def differs(name: str) -> bool:
        if name == "cell_size":
            return bool(abs(first[name] - second[name]) > _CELL_TOLERANCE * min(first[name], second[name]))
        return bool(first[name] != second.get(name))

    names = ["preset"] if differs("preset") else filter(differs, first)
    return [tr("{} is {}, not {}").format(label_of(name.upper()), first[name], second.get(name)) for name in names]


def searches_of(candidates: VectorInput) -> list[Searched]:
    """The searches that a layer's candidates come from, which must have the same settings."""
    source = vector_source(candidates)
    if SEARCH_FIELD not in column_names(source):
        raise FieldwalkerError(
            tr(
                "{} has no '{}' field, so it is not a layer of mound candidates. Use the output of 'Find "
                "mound candidates', with all its fields."
            ).format(source, SEARCH_FIELD)
        )
    searches = searches_behind(source)
    for other in searches[1:]:
        if found := differences(searches[0].record.settings, other.record.settings):
            raise FieldwalkerError(
                tr(
                    "{} mixes candidates made with different settings: {}. Find them all with the same settings."
                ).format(source, "; ".join(found))
            )
    return searches
