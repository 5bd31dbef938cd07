"""Heights along rays from a centre, of which all profiles through an earthwork are made."""

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.resampling import bilinear, blend


def sample_rays(heights: Heights, centres: Array, rays: Array, steps: Array) -> Heights:
    """Interpolated heights by centre, step and ray, at `centre + step * ray`. They are NaN where there are none.

    Centres and rays have a row and a column along their last axis.

    >>> sample_rays(np.float32([[0, 2, 4]] * 3), np.array([[1, 0]]), np.array([[[0, 1]]]), np.array([0.5, 1])).tolist()
    [[[1.0], [2.0]]]
    """
    return _sample(heights, *(np.ascontiguousarray(each, dtype=np.float64) for each in (centres, rays, steps)))


def low_harmonics(radii: Array, count: int) -> Array:
    """Values round a circle, along the last axis, less all waves of more than `count` rises per turn."""
    waves = np.fft.rfft(radii)
    waves[..., count + 1 :] = 0
    return np.fft.irfft(waves, radii.shape[-1])


@kernel
def _sample(heights: Array, centres: Array, rays: Array, steps: Array) -> Array:
    samples = np.full((len(centres), len(steps), rays.shape[1]), np.nan)
    flat, width, one = heights.ravel(), np.uint64(heights.shape[1]), np.uint64(1)
    for index in range(len(centres)):
        row, col = centres[index]
        down, across = rays[index, :, 0], rays[index, :, 1]
        room = min(row, col, heights.shape[0] - 2 - row, heights.shape[1] - 2 - col)
        is_inside = room > np.abs(rays[index]).max() * np.abs(steps).max()
        for place, step in enumerate(steps):
            ring = samples[index, place]
            # Most samples are far from edges and voids, so this loop checks for neither.
            for ray in range(len(ring) if is_inside else 0):
                y, x = row + step * down[ray], col + step * across[ray]
                top, left = np.int32(y), np.int32(x)
                at = np.uint64(top) * width + np.uint64(left)
                ring[ray] = blend(flat[at], flat[at + one], flat[at + width], flat[at + width + one], y - top, x - left)
            for ray in range(len(ring)):
                if np.isnan(ring[ray]):
                    ring[ray] = bilinear(heights, row + step * down[ray], col + step * across[ray])
    return samples
