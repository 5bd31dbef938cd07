"""A few figures that tell bare ground from pictures, trees and wrong units, from a fixed sample of patches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window

_SIDE, _LONGEST_STRIDE = 64, 4
_TRIES_PER_PATCH, _FEWEST_CELLS = 3, 100
# Multiples of these, less their whole part, spread evenly over a list and over a square (Roberts 2018).
_SPREAD = np.array([0.6180339887, 0.7548776662, 0.5698402910])
# A tree is this many metres higher than the ground so many metres away on all four sides. Hardly any landform is.
_TREE_HEIGHT, _TREE_REACH = 3.0, 5.0
# Smaller bends, in metres, may be the rounding of 32-bit floats.
_LEAST_BEND = 0.002


class Traits(NamedTuple):
    """Heights are in metres and slopes in metres per metre, if the values are read in the right unit.

    `slope` is from cell to cell and `broad_slope` over half a patch, both as medians. `bend` is the usual change of
    slope from one cell to the next, and `step` the unit to which heights are rounded, or near 0 if they are not.
    """

    lowest: float
    middle: float
    highest: float
    slope: float
    broad_slope: float
    bend: float
    step: float
    tree_share: float


def sample_traits(read: Callable[[Window], Array], regions: Sequence[Window], cell: float, count: int) -> Traits | None:
    """The traits of up to `count` patches in `regions`, whose cells are `cell` metres wide. None if all are level."""
    stride = min(max(round(1 / cell), 1), _LONGEST_STRIDE)
    side, patches = _SIDE * stride, dict[Window, Array]()
    for which, down, across in (np.arange(_TRIES_PER_PATCH * count if regions else 0)[:, None] * _SPREAD % 1).tolist():
        region = regions[int(which * len(regions))]
        # On a lattice, so that each patch needs one block of a tiled file. The first is in a top left corner.
        top = region.top + int(down * region.rows) // side * side
        strip = Window(top, region.left, side, region.cols).overlap(region)
        patches.update(_patch_in(read, strip, across, stride))
        if len(patches) == count:
            break
    return _traits_of(np.stack(list(patches.values())), cell * stride) if patches else None


def _patch_in(read: Callable[[Window], Array], strip: Window, across: float, stride: int) -> dict[Window, Array]:
    """The patch so far across a strip. If that is empty or water, another, since heights may be a mere corridor."""
    windows = strip.split(_SIDE * stride)
    window = windows[int(across * len(windows))]
    patch = read(window)[::stride, ::stride]
    if not _is_telling(patch) and len(windows) > 1:
        parts = np.split(read(strip)[::stride, ::stride], range(_SIDE, len(windows) * _SIDE, _SIDE), axis=1)
        telling = [pair for pair in zip(windows, parts, strict=True) if _is_telling(pair[1])]
        window, patch = telling[int(across * len(telling))] if telling else (window, patch)
    return {window: Window(0, 0, _SIDE, _SIDE).cut_from(patch)} if _is_telling(patch) else {}


def _is_telling(patch: Array) -> bool:
    known = patch[np.isfinite(patch)]
    return len(known) >= _FEWEST_CELLS and bool(known.min() < known.max())


def _traits_of(patches: Array, cell: float) -> Traits:
    def slope(lag: int) -> float:
        corners = patches[:, :-lag:2, :-lag:2]
        return _quantile(np.hypot(patches[:, lag::2, :-lag:2] - corners, patches[:, :-lag:2, lag::2] - corners), 0.5)

    bends = np.abs(np.concatenate([np.diff(patches[:, ::4], 2), np.diff(patches.swapaxes(1, 2)[:, ::4], 2)]))
    return Traits(
        lowest=float(np.nanmin(patches)),
        middle=_quantile(patches[:, ::4, ::4], 0.5),
        highest=float(np.nanmax(patches)),
        slope=slope(1) / cell,
        broad_slope=slope(_SIDE // 2) / (_SIDE // 2 * cell),
        bend=_quantile(bends, 0.5) / cell,
        step=_step(bends[bends > _LEAST_BEND]),
        tree_share=_tree_share(patches, max(round(_TREE_REACH / cell), 1)) if cell < _TREE_REACH else 0.0,
    )


def _quantile(values: Array, share: float) -> float:
    known = values[np.isfinite(values)]
    place = int(share * len(known))
    return float(np.partition(known, place)[place]) if len(known) else 0.0


def _step(bends: Array) -> float:
    """The smallest bend that is common, if nearly all the others are multiples of it."""
    step = _quantile(bends, 0.01)
    multiples = bends[bends < 20 * step] / step if step else bends
    is_rounded = len(multiples) and np.mean(np.abs(multiples - multiples.round()) < 0.1) > 0.9
    return float(f"{step:.2g}") if is_rounded else 0.0


def _tree_share(patches: Array, lag: int) -> float:
    lag = min(lag, _SIDE // 3)
    inner, before, after = slice(lag, -lag), slice(None, -2 * lag), slice(2 * lag, None)
    sides = (patches[:, before, inner], patches[:, after, inner], patches[:, inner, before], patches[:, inner, after])
    above = patches[:, inner, inner] - np.maximum.reduce(sides)
    return int(np.count_nonzero(above > _TREE_HEIGHT)) / max(int(np.count_nonzero(np.isfinite(above))), _FEWEST_CELLS)
