"""The transformations between datums that the user's project has chosen, for the length of one job."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from pyproj import CRS, Transformer, datadir, network
from pyproj.enums import TransformDirection
from pyproj.exceptions import ProjError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log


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


def follow(steps: Sequence[Step], points: Array, *, is_checked: bool = False) -> Array:
    """The points at the end of the way. One that fails is infinite or, if `is_checked`, raises ProjError."""
    x, y = np.array(points[..., 0]), np.array(points[..., 1])
    for transformer, direction in steps:
        x, y = transformer.transform(x, y, direction=direction, errcheck=is_checked)
    return np.stack([x, y], axis=-1)


def gives_up_on_network(steps: Sequence[Step], points: Array) -> bool:
    """If the way fails for a grid that PROJ cannot download, let all later ways do without, and return True.

    Conda's QGIS allows such downloads by default, and an office network may forbid them.
    """
    try:
        follow(steps, points, is_checked=True)
    except ProjError as error:
        if "Network error" in str(error):
            log.warning(tr("A datum grid cannot be downloaded, so only the grids on this computer are used."))
            network.set_network_enabled(False)  # type: ignore[attr-defined]
            steps_between.cache_clear()
            return True
    return False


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
        grids = re.findall(r"grids=(\S+)", text)
        cause = tr("it needs the grid {}, which cannot be found").format(", ".join(grids)) if grids else error
        raise FieldwalkerError(
            tr(
                "The project's transformation between {} and {} cannot be used ({}). Choose another in the "
                "project's properties, or save the layers in one CRS."
            ).format(source.name, target.name, cause)
        ) from error


@cache
def _search_for_grids(folder: str) -> None:
    datadir.append_data_dir(folder)
