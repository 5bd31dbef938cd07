"""An arctangent for compiled loops."""

import math

import numpy as np

from fieldwalker.core.arrays import kernel


@kernel
def arctangent(tangent: np.float32) -> np.float32:
    """Abramowitz and Stegun 4.4.47, good to 0.0007°. Unlike the library's, it runs on many cells at once."""
    size = abs(tangent)
    x = size if size <= 1 else np.float32(1) / size
    square = x * x
    inner = np.float32(0.1801410) + square * (np.float32(-0.0851330) + square * np.float32(0.0208351))
    angle = x * (np.float32(0.9998660) + square * (np.float32(-0.3302995) + square * inner))
    angle = angle if size <= 1 else np.float32(math.pi / 2) - angle
    return angle if tangent >= 0 else -angle
