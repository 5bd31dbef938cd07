"""Whether a scene that does not say so holds the 1,000 that ESA has added to its values since January 2022."""

import re
from dataclasses import replace

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.landcover.scene import BANDS, USUAL_DIVISOR, SentinelScene, date_in

OFFSET, _FIRST_DATE, FIRST_BASELINE = -1000.0, "20220125", 400
# In stored values. Noise and atmospheric correction take reflectance only so far below 0.
_MOST_NEGATIVE = 150
# Leaves reflect this much more near infrared than red, and the greenest less than 0.1 of the red.
_LEAF_CONTRAST, _LEAF_RED = 1500, 1000
_PATCHES_ACROSS, _PATCH, _SEARCH_TILE = 4, 64, 1024


def with_offset(scene: SentinelScene, given: float | None) -> SentinelScene:
    """The scene with its offset: the `given` one if its values allow that. Refuse if nothing settles it."""
    if not scene.is_offset_unknown:
        return scene
    values = _clear_sample(scene) * USUAL_DIVISOR
    if not values.size:
        return scene
    offset = _offset_of(scene, values, given)
    log.info(tr("{} does not state an offset, and is read with an offset of {:g}.").format(scene.name, offset))
    return shifted(scene, offset)


def shifted(scene: SentinelScene, offset: float) -> SentinelScene:
    """The scene with this offset, in stored values."""
    bands = [band._replace(offset=offset / USUAL_DIVISOR * band.divisor) for band in scene.bands]
    return replace(scene, bands=bands, is_offset_unknown=False)


def _offset_of(scene: SentinelScene, values: Array, given: float | None) -> float:
    offset = OFFSET if given is None else given
    if np.quantile(values, 0.005, axis=1).min() + offset < -_MOST_NEGATIVE:
        return 0
    if given is not None:
        return given
    if scene.cirrus is not None:
        # Water vapour hides the ground from this band, so it shows the offset alone.
        return offset if scene.cirrus + offset > -_MOST_NEGATIVE else 0
    date, baseline = date_in(scene.name), re.search(r"_N(0\d{3})(?!\d)", scene.name)
    is_recent = date >= _FIRST_DATE if date else None
    if baseline:
        is_recent = int(baseline[1]) >= FIRST_BASELINE
    red, infrared = values[BANDS.index("B4")], values[BANDS.index("B8")]
    leaves = red[infrared - red > _LEAF_CONTRAST]
    has_bright_leaves = len(leaves) > 0.01 * len(red) and np.quantile(leaves, 0.01) > _LEAF_RED
    if is_recent is not False and has_bright_leaves:
        return offset
    if is_recent is False and not has_bright_leaves:
        return 0
    raise FieldwalkerError(
        tr(
            "{} does not state whether its values include ESA's offset, and the values do not show it. Set OFFSET "
            "to -1000 if they are as ESA has delivered them since January 2022, or else to 0."
        ).format(scene.name)
    )


def _clear_sample(scene: SentinelScene) -> Array:
    """A row of reflectances per band, from the clear cells of patches all over the scene. Empty if no cell is clear."""
    grid = scene.grid
    tops, lefts = (
        {int(length * (step + 0.5) / _PATCHES_ACROSS) // _PATCH * _PATCH for step in range(_PATCHES_ACROSS)}
        for length in (grid.rows, grid.cols)
    )
    windows = (Window(top, left, _PATCH, _PATCH).overlap(grid.window) for top in tops for left in lefts)
    values = np.hstack([_clear_cells(scene, window) for window in windows])
    if values.size:
        return values
    everywhere = (_clear_cells(scene, window) for window in grid.window.split(_SEARCH_TILE))
    return next((each for each in everywhere if each.size), values)


def _clear_cells(scene: SentinelScene, window: Window) -> Array:
    values = scene.read(scene.grid, window).reshape(len(BANDS), -1)
    return values[:, np.isfinite(values[0])]
