"""Random values that vary smoothly over a grid, and smoothing."""

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.resampling import spline_weights, weighted_means
from fieldwalker.core.terrain.smoothing import gaussian


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], wavelength: float) -> Array:
    """A field of mean 0 and deviation about 1, whose bumps lie about `wavelength` cells apart."""
    spacing = max(wavelength / 2, 1)
    nodes = rng.standard_normal([int(side / spacing) + 6 for side in shape], dtype=np.float32) / np.float32(0.48)
    rows, cols = (spline_weights(np.arange(side) / spacing + 2 + rng.random()) for side in shape)
    return weighted_means(nodes, *rows, *cols, 0.0)


def fractal_noise(
    rng: np.random.Generator, shape: tuple[int, ...], longest: float, shortest: float, decay: float
) -> Array:
    """Noise at every octave from `longest` to `shortest` cells, each `decay` times as strong as the one before."""
    field = np.zeros(shape, dtype=np.float32)
    strength = 1.0
    while longest >= max(shortest, 1):
        field += np.float32(strength) * smooth_noise(rng, shape, longest)
        longest, strength = longest / 2, strength * decay
    return field


def smoothed(values: Array, sigma: float) -> Array:
    """A Gaussian mean over `sigma` cells that does not sag at the border."""
    pad = int(3 * sigma) + 1
    padded = np.pad(values.astype(np.float32, copy=False), pad, mode="reflect", reflect_type="odd")
    return gaussian(padded, sigma)[pad:-pad, pad:-pad]
