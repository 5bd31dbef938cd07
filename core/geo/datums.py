"""The transformations between datums that the user's project has chosen, for the length of one job."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from pyproj import CRS, Transformer, datadir
from pyproj.enums import TransformDirection
from pyproj.exceptions import ProjError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr


class Operation(NamedTuple):
    """The way from the x and y of one CRS to those of another, both as WKT: PROJ pipelines, each forward or not."""

    source: str
    target: str
    pipelines: tuple[tuple[str, bool], ...]


class Step(NamedTuple):
    """One part of the way from one CRS to another."""

    transformer: Transformer
    direction: TransformDirection = TransformDirection.FORWARD


# Not a context variable, since the threads of a job must see it. An engine runs one job at a time.
_chosen: tuple[Operation, ...] = ()


def chosen_operations() -> tuple[Operation, ...]:
    """The operations that were chosen for the job in hand."""
    return _chosen


def choose_operations(operations: Sequence[Operation], grid_folders: Sequence[str] = ()) -> None:
    """From now on, every conversion between the datums of an operation takes that operation."""
    global _chosen
    for folder in grid_folders:
        _search_for_grids(folder)
    _chosen = tuple(operations)


@lru_cache(maxsize=64)
def steps_between(source: str, target: str, operations: tuple[Operation, ...]) -> list[Step]:
    """The way between two CRSs: by the operation that fits best, or else as PROJ chooses. Raises ProjError."""
    start, end = CRS(source).to_2d(), CRS(target).to_2d()
    ways = []
    for operation in operations:
        first, last = CRS(operation.source).to_2d(), CRS(operation.target).to_2d()
        for near, far, is_forward in ((first, last, True), (last, first, False)):
            if _same_datum(start, near) and _same_datum(end, far) and not _same_datum(near, far):
                ways.append(((start == near) + (end == far), near, far, is_forward, operation.pipelines))
    if not ways:
        return [_usual_step(start, end)]
    _, near, far, is_forward, pipelines = max(ways, key=lambda way: way[0])
    chosen = []
    for text, is_own_way in pipelines if is_forward else reversed(pipelines):
        direction = TransformDirection.FORWARD if is_own_way == is_forward else TransformDirection.INVERSE
        chosen.append(Step(_pipeline(text, near, far), direction))
    return [_usual_step(start, near), *chosen, _usual_step(far, end)]


def _usual_step(source: CRS, target: CRS) -> Step:
    return Step(Transformer.from_crs(source, target, always_xy=True))


def _same_datum(first: CRS, second: CRS) -> bool:
    datums = [crs.geodetic_crs.datum if crs.geodetic_crs else None for crs in (first, second)]
    # One file says "ETRS89" where another says "ETRS89 ensemble".
    names = {datum.name.removesuffix(" ensemble") if datum else None for datum in datums}
    return len(names) == 1 and None not in names


def _pipeline(text: str, source: CRS, target: CRS) -> Transformer:
    try:
        return Transformer.from_pipeline(text)
    except ProjError as error:
        raise FieldwalkerError(
            tr(
                "The project's transformation between {} and {} cannot be used ({}). Choose another in the "
                "project's properties, or save the layers in one CRS."
            ).format(source.name, target.name, error)
        ) from error


@cache
def _search_for_grids(folder: str) -> None:
    datadir.append_data_dir(folder)
