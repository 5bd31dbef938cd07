"""Sky-view factor and openness, from the horizon in each direction (Zakšek et al. 2011; Yokoyama et al. 2002)."""

import math
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, OneOf, Range, checked
from fieldwalker.core.relief.picture import Azimuth, Picture
from fieldwalker.core.terrain.angles import arctangent

# The key in `Patch.shared` for what is asked of each search.
HORIZONS = "horizons"
_MOST_CELLS = 500
# The share of the radius, nearest the observer, that is ignored.
_NOISE_REMOVAL = {"none": 0.0, "low": 0.1, "medium": 0.2, "high": 0.4}
# The exponent of the brightness towards the azimuth, and the least brightness.
_ANISOTROPY = {"none": (0, 1.0), "low": (4, 0.4), "high": (8, 0.1)}
_Directions = Annotated[int, Range(4, 64)]


@checked
def sky_view_factor(
    patch: Patch,
    *,
    radius: Length = 10.0,
    directions: _Directions = 16,
    noise_removal: Annotated[str, OneOf(_NOISE_REMOVAL)] = "none",
    anisotropy: Annotated[str, OneOf(_ANISOTROPY)] = "none",
    azimuth: Azimuth = 315.0,
) -> Picture:
    """The share of the sky that is visible.

    Args:
        patch: The heights.
        radius: The metres within which the horizon is sought.
        directions: An even number of rays.
        noise_removal: Ignores the nearest 10%, 20% or 40% of the radius.
        anisotropy, azimuth: How much brighter the sky is on one side, and that side in degrees clockwise from north.

    Returns:
        A share from 0 to 1.

    Example:
        svf = fw.relief.sky_view_factor(heights, cell_size=1)

    >>> float(sky_view_factor(Patch.of(np.zeros((1, 1)), 1.0)).values[0, 0])
    1.0
    """
    search = _Search(radius, directions, noise_removal, sign=1)
    if anisotropy == "none":
        sky, caption = search.result(patch, _Sky("none", 0)), tr("Sky-view factor.")
        return Picture(sky, 0.6375, 1, name=f"svf_{search.name}", caption=f"{caption} {search.caption}")
    caption = tr("Anisotropic sky-view factor, with the sky somewhat brighter at an azimuth of {:g}°.")
    if anisotropy == "high":
        caption = tr("Anisotropic sky-view factor, with the sky much brighter at an azimuth of {:g}°.")
    sky, name = search.result(patch, _Sky(anisotropy, azimuth)), f"asvf_{anisotropy}_A{azimuth:g}_{search.name}"
    return Picture(sky, 0.7, 0.9, name=name, caption=f"{caption.format(azimuth)} {search.caption}")


@checked
def openness(
    patch: Patch,
    *,
    sign: Literal["positive", "negative"] = "positive",
    radius: Length = 10.0,
    directions: _Directions = 16,
    noise_removal: Annotated[str, OneOf(_NOISE_REMOVAL)] = "none",
) -> Picture:
    """The mean angle, in degrees, from the zenith to the horizon.

    Args:
        patch: The heights.
        sign: Negative openness is that of the inverted ground.
        radius: The metres within which the horizon is sought.
        directions: An even number of rays.
        noise_removal: Ignores the nearest 10%, 20% or 40% of the radius.

    Returns:
        Degrees. A plane gives 90.

    Example:
        hollows = fw.relief.openness(heights, cell_size=1, sign="negative")
    """
    search = _Search(radius, directions, noise_removal, sign=1 if sign == "positive" else -1)
    stretch = (60, 95) if sign == "positive" else (95, 60)
    caption = tr("Positive openness, in degrees.") if sign == "positive" else tr("Negative openness, in degrees.")
    name = f"openness_{sign}_{search.name}"
    return Picture(search.result(patch, None), *stretch, name=name, caption=f"{caption} {search.caption}")


class _Sky(NamedTuple):
    """How the sky's brightness varies, and where it is greatest."""

    anisotropy: str
    azimuth: float

    def weights(self, directions: int) -> Array:
        exponent, least = _ANISOTROPY[self.anisotropy]
        off_azimuth = np.arange(directions) * 2 * np.pi / directions - math.radians(self.azimuth)
        return np.asarray(least + (1 - least) * np.cos(off_azimuth / 2) ** exponent)


class _Search(NamedTuple):
    """One search for the horizon. With a `sign` of -1 the ground is inverted."""

    radius: float
    directions: int
    noise_removal: str
    sign: int

    @property
    def name(self) -> str:
        return f"R{self.radius:g}_D{self.directions}_N{self.noise_removal}".removesuffix("_Nnone")

    @property
    def caption(self) -> str:
        caption = tr("The horizon was searched in {} directions, within {:g} m.").format(self.directions, self.radius)
        if share := _NOISE_REMOVAL[self.noise_removal]:
            caption += " " + tr("The nearest {:g} m are ignored as noise.").format(share * self.radius)
        return caption

    def result(self, patch: Patch, sky: _Sky | None) -> Array:
        """The sky-view factor under a sky, or else the openness.

        One pass also gives all that earlier patches of the raster asked of this search.
        """
        asked = patch.shared.setdefault(HORIZONS, {})
        wanted = asked[self] = asked.get(self, frozenset()) | {sky}
        made: dict[_Sky | None, Array] = patch.once(self, dict)
        if sky not in made:
            made.update(self._scanned(patch, wanted.difference(made)))
        return made[sky]

    def _scanned(self, patch: Patch, wanted: frozenset[_Sky | None]) -> dict[_Sky | None, Array]:
        radius, directions, noise_removal, sign = self
        if directions % 2:
            raise FieldwalkerError(
                tr("DIRECTIONS is {}. Give an even number, so that a slope is seen both ways.").format(directions)
            )
        reach, skies = patch.cells("RADIUS", radius, _MOST_CELLS), list(filter(None, wanted))
        nearest = max(1, round(reach * _NOISE_REMOVAL[noise_removal]))
        rays = [ray_cells(nearest, reach, way * 2 * np.pi / directions) for way in range(directions)]
        offsets, starts = np.concatenate(rays), np.cumsum([0, *map(len, rays)])
        per_metre = (sign / (np.hypot(*offsets.T) * patch.cell)).astype(np.float32)
        weights = np.array([sky.weights(directions) for sky in skies], dtype=np.float32).reshape(-1, directions)
        shares, angles = _scan(patch.heights(reach), reach, offsets + reach, per_metre, starts, weights, None in wanted)
        return {**dict(zip(skies, shares, strict=True)), **({None: angles} if None in wanted else {})}


@lru_cache(maxsize=1024)
def ray_cells(nearest: int, farthest: int, azimuth: float) -> Array:
    """The rows and columns of the cells along an azimuth in radians, met in steps of a third of a cell."""
    distances = np.arange(3 * nearest, 3 * max(farthest, nearest) + 1)[:, None] / 3
    return np.unique(np.round(distances * [-math.cos(azimuth), math.sin(azimuth)]).astype(np.int64), axis=0)


@kernel
def ray_horizon(heights: Array, row: int, centres: Array, offsets: Array, per_metre: Array, tangents: Array) -> None:
    """Fill `tangents` with the steepest rise from a row's `centres` to the cells at some offsets, or with -inf."""
    tangents[:] = -np.inf
    # Two steps at once. With one, the compiler stores only the cells that rise, which is slow on many processors.
    for near in range(0, len(offsets), 2):
        far = min(near + 1, len(offsets) - 1)
        near_line, near_scale = heights[row + offsets[near, 0], offsets[near, 1] :], per_metre[near]
        far_line, far_scale = heights[row + offsets[far, 0], offsets[far, 1] :], per_metre[far]
        for col in range(len(tangents)):
            first, second = (near_line[col] - centres[col]) * near_scale, (far_line[col] - centres[col]) * far_scale
            highest = first if first > tangents[col] else tangents[col]
            tangents[col] = second if second > highest else highest


@kernel
def _scan(
    heights: Array, reach: int, offsets: Array, per_metre: Array, starts: Array, weights: Array, wants_angles: bool
) -> tuple[Array, Array]:
    rows, cols, directions = heights.shape[0] - 2 * reach, heights.shape[1] - 2 * reach, len(starts) - 1
    sky = np.zeros((len(weights), rows, cols), dtype=np.float32)
    angles = np.zeros((rows if wants_angles else 0, cols), dtype=np.float32)
    pair, zero, one = np.empty((2, cols), dtype=np.float32), np.float32(0), np.float32(1)
    ahead, behind = pair[0], pair[1]
    for row in range(rows):
        centres = heights[row + reach, reach:]
        for first in range(directions // 2):
            for side, way in enumerate((first, first + directions // 2)):
                start, end = starts[way], starts[way + 1]
                ray_horizon(heights, row, centres, offsets[start:end], per_metre[start:end], pair[side])
            # A ray wholly in a void continues the slope of the opposite one, or else is level.
            for col in range(cols):
                a, b = ahead[col], behind[col]
                ahead[col] = a if a > -np.inf else (-b if b > -np.inf else zero)
                behind[col] = b if b > -np.inf else (-a if a > -np.inf else zero)
            for side, way in enumerate((first, first + directions // 2)):
                tangents = pair[side]
                for kind in range(len(weights)):
                    line, weight = sky[kind, row], weights[kind, way]
                    for col in range(cols):
                        rise = tangents[col] if tangents[col] > 0 else zero
                        line[col] += weight * rise / np.sqrt(one + rise * rise)
                if wants_angles:
                    line = angles[row]
                    for col in range(cols):
                        line[col] += arctangent(tangents[col])
        for kind in range(len(weights)):
            _finish(sky[kind, row], centres, one, one / np.float32(weights[kind].sum()))
        if wants_angles:
            _finish(angles[row], centres, np.float32(90), np.float32(180 / math.pi / directions))
    return sky, angles


@kernel
def _finish(totals: Array, centres: Array, level: np.float32, scale: np.float32) -> None:
    for col in range(len(totals)):
        totals[col] = level - scale * totals[col] if centres[col] == centres[col] else np.nan
