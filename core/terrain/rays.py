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
    places = (np.ascontiguousarray(each, dtype=np.float64) for each in (centres, rays, steps))
    return _sample(np.ascontiguousarray(heights), *places)


def low_harmonics(radii: Array, count: int) -> Array:
    """Values round a circle, along the last axis, less all waves of more than `count` rises per turn."""
    waves = np.fft.rfft(radii)
    waves[..., count + 1 :] = 0
    return np.fft.irfft(waves, radii.shape[-1])


@kernel
def _sample(heights: Array, centres: Array, rays: Array, steps: Array) -> Array:
    count = rays.shape[1]
    samples = np.empty((len(centres), len(steps), count))
    down, across = np.empty(count), np.empty(count)
    corners, shares = np.empty(len(steps) * count, dtype=np.uint32), np.empty((2, len(steps) * count))
    last_step = np.abs(steps).max()
    for index in range(len(centres)):
        row, col = centres[index]
        room, is_inside = min(row, col, heights.shape[0] - 2 - row, heights.shape[1] - 2 - col), True
        for ray in range(count):
            down[ray], across[ray] = rays[index, ray, 0], rays[index, ray, 1]
            is_inside &= (abs(down[ray]) * last_step < room) & (abs(across[ray]) * last_step < room)
        own = samples[index].ravel()
        # Most samples are far from edges and voids, so the quick way checks for neither.
        if is_inside:
            _locate(row, col, down, across, steps, heights.shape[1], corners, shares)
            if not _blend_all(heights, corners, shares, own):
                continue
        for place in range(len(own)):
            if not is_inside or np.isnan(own[place]):
                step, ray = steps[place // count], place % count
                own[place] = bilinear(heights, row + step * down[ray], col + step * across[ray])
    return samples


@kernel
def _locate(
    row: float, col: float, down: Array, across: Array, steps: Array, width: int, corners: Array, shares: Array
) -> None:
    """Note the flat index of the cell north-west of each sample, and how far down and across from it that lies."""
    for place, step in enumerate(steps):
        first = place * len(down)
        ring, shares_down, shares_across = corners[first:], shares[0, first:], shares[1, first:]
        for ray in range(len(down)):
            y, x = row + step * down[ray], col + step * across[ray]
            top, left = np.int32(y), np.int32(x)
            ring[ray] = np.uint32(top) * np.uint32(width) + np.uint32(left)
            shares_down[ray], shares_across[ray] = y - top, x - left


@kernel
def _blend_all(heights: Array, corners: Array, shares: Array, samples: Array) -> int:
    """Fill in the samples, and return how many of them touch a void."""
    above, below, one = heights.ravel(), heights.ravel()[heights.shape[1] :], np.uint32(1)
    down, across, gaps = shares[0], shares[1], 0
    for place in range(len(samples)):
        at = corners[place]
        samples[place] = blend(above[at], above[at + one], below[at], below[at + one], down[place], across[place])
    for place in range(len(samples)):
        gaps += samples[place] != samples[place]
    return gaps
