"""The paper's 20 shape indices, as SAGA defines them."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.outlines import Outlines

# No column's name passes ten characters, so that all survive a shapefile.
SHAPE_VARIABLES = (
    *("area", "perimeter", "p_a", "p_sqrt_a", "depqc", "sphericity", "shape_idx"),
    *("dmax", "dmax_dir", "dmax_a", "dmax_sqrta", "dgyros"),
    *("fmax", "fmax_dir", "fmin", "fmin_dir", "fmean", "fmax90", "fmin90", "fvol"),
)

# Each of ten azimuths is followed by its perpendicular.
FERET_AZIMUTHS = (np.arange(10)[:, None] * 180 / 19 + [0, 90]).ravel()


def shape_indices(outlines: Outlines, cell: float) -> dict[str, Array]:
    """The columns SHAPE_VARIABLES for each outline, in metres and degrees from north."""
    angles = np.radians(FERET_AZIMUTHS)
    basics, widths = _measure(*outlines, np.sin(angles), np.cos(angles))
    area, perimeter, longest, azimuth, gyros = basics.T * np.array([cell**2, cell, cell, 1, cell])[:, None]
    widths = widths * cell
    each, widest, narrowest = np.arange(len(area)), widths.argmax(axis=1), widths.argmin(axis=1)
    fmax, fmin = widths[each, widest], widths[each, narrowest]
    sphericity = 2 * np.sqrt(np.pi * area) / perimeter
    values = (
        *(area, perimeter, perimeter / area, perimeter / np.sqrt(area), 2 * np.sqrt(area / np.pi)),
        *(sphericity, 1 / sphericity, longest, azimuth, longest / area, longest / np.sqrt(area), gyros),
        *(fmax, FERET_AZIMUTHS[widest], fmin, FERET_AZIMUTHS[narrowest], widths.mean(axis=1)),
        *(widths[each, widest ^ 1], widths[each, narrowest ^ 1], np.cbrt(3 * fmin * fmax)),
    )
    return dict(zip(SHAPE_VARIABLES, values, strict=True))


@kernel
def _measure(
    corners: Array, ring_starts: Array, first_rings: Array, sines: Array, cosines: Array
) -> tuple[Array, Array]:
    basics = np.empty((len(first_rings) - 1, 5))
    widths = np.empty((len(basics), len(sines)))
    for patch in range(len(basics)):
        rings = ring_starts[first_rings[patch] : first_rings[patch + 1] + 1]
        # Relative to the first corner, so that rounding does not depend on the place in the tile.
        x, y = np.empty(rings[-1] - rings[0]), np.empty(rings[-1] - rings[0])
        for i in range(len(x)):
            x[i] = corners[rings[0] + i, 0] - corners[rings[0], 0]
            y[i] = corners[rings[0], 1] - corners[rings[0] + i, 1]
        area = perimeter = moment_x = moment_y = 0.0
        for ring in range(len(rings) - 1):
            for i in range(rings[ring] - rings[0], rings[ring + 1] - rings[0] - 1):
                cross = x[i + 1] * y[i] - x[i] * y[i + 1]
                area += cross / 2
                moment_x += (x[i] + x[i + 1]) * cross / 6
                moment_y += (y[i] + y[i + 1]) * cross / 6
                perimeter += abs(x[i + 1] - x[i]) + abs(y[i + 1] - y[i])
        outside = rings[1] - rings[0] - 1
        longest = east = north = farthest = 0.0
        # Of equally long diagonals the first counts, and SAGA starts a corner earlier if the southern edge is one cell.
        for i in range(-1 if x[outside - 1] == 1 else 0, outside):
            i %= outside
            farthest = max(farthest, (x[i] - moment_x / area) ** 2 + (y[i] - moment_y / area) ** 2)
            for j in range(outside):
                distance = (x[j] - x[i]) ** 2 + (y[j] - y[i]) ** 2
                if distance > longest:
                    longest, east, north = distance, x[j] - x[i], y[j] - y[i]
        azimuth = math.degrees(math.atan2(east, north)) % 180
        for k, value in enumerate((area, perimeter, math.sqrt(longest), azimuth, 2 * math.sqrt(farthest))):
            basics[patch, k] = value
        for k in range(len(sines)):
            low = high = 0.0
            for i in range(outside):
                along = x[i] * sines[k] + y[i] * cosines[k]
                low, high = min(low, along), max(high, along)
            widths[patch, k] = high - low
    return basics, widths
