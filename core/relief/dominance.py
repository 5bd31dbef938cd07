"""Local dominance (Hesse 2016)."""

from typing import Annotated

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, Range, checked
from fieldwalker.core.relief.picture import Picture

_MOST_CELLS = 500
_DIRECTIONS = 24


@checked
def local_dominance(
    patch: Patch,
    *,
    min_radius: Length = 10.0,
    max_radius: Length = 20.0,
    observer_height: Annotated[float, Range(0.01, 1000)] = 1.7,
) -> Picture:
    """How much an observer on each cell looks down on the ground around. Level ground gives 1.

    Args:
        patch: The heights.
        min_radius, max_radius: The ring of ground that is looked at, in metres.
        observer_height: The height of the eye above the ground, in metres.

    Returns:
        A ratio, over 1 on rises and under 1 in hollows.

    Example:
        dominance = fw.relief.local_dominance(heights, cell_size=1, max_radius=15)

    >>> round(float(local_dominance(Patch.of(np.pad([[1.7]], 20), 1.0)).values[20, 20]), 4)
    2.0
    """
    reach = patch.cells("MAX_RADIUS", max_radius, _MOST_CELLS)
    check_range("MIN_RADIUS", min_radius, 0, max_radius)
    distances = np.arange(patch.cells("MIN_RADIUS", max(min_radius, patch.cell), reach), reach + 1)
    angles = np.radians(np.arange(_DIRECTIONS) * 360 / _DIRECTIONS)
    offsets = -np.round(distances[:, None, None] * np.stack([np.sin(angles), np.cos(angles)], axis=1))
    # Each row is an offset and the opposite one.
    pairs = np.concatenate(np.split(offsets, 2, axis=1), axis=2).reshape(-1, 4).astype(np.int64) + reach
    weights = np.repeat(2 + 1 / distances, _DIRECTIONS // 2)
    weights = (weights / (2 * weights.sum() * observer_height)).astype(np.float32)
    values = _dominance(patch.heights(reach), reach, pairs, weights, np.float32(observer_height))
    caption = tr("Local dominance over the ground from {:g} to {:g} m away, for an observer {:g} m high.")
    name = f"local_dominance_R{min_radius:g}-{max_radius:g}_H{observer_height:g}"
    return Picture(values, 0.5, 1.8, name=name, caption=caption.format(min_radius, max_radius, observer_height))


@kernel
def _dominance(heights: Array, reach: int, pairs: Array, weights: Array, eye: np.float32) -> Array:
    values = np.zeros((heights.shape[0] - 2 * reach, heights.shape[1] - 2 * reach), dtype=np.float32)
    zero = np.float32(0)
    for row in range(len(values)):
        centres, line = heights[row + reach, reach:], values[row]
        for k, weight in enumerate(weights):
            ahead, behind = heights[row + pairs[k, 0], pairs[k, 1] :], heights[row + pairs[k, 2], pairs[k, 3] :]
            for col in range(len(line)):
                a, b = centres[col] - ahead[col], centres[col] - behind[col]
                # Missing ground continues the slope of the opposite side, or else is level.
                near = eye + (a if a == a else (-b if b == b else zero))
                far = eye + (b if b == b else (-a if a == a else zero))
                line[col] += weight * ((near if near > 0 else zero) + (far if far > 0 else zero))
        for col in range(len(line)):
            line[col] = line[col] if centres[col] == centres[col] else np.nan
    return values
