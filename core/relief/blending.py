"""Pictures laid over each other, by the blend modes of image editors as Kokalj and Somrak (2019) use them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.relief.picture import Draw, Picture, stretch

MODES = ("normal", "multiply", "screen", "overlay", "soft_light", "luminosity")
_NORMAL, _MULTIPLY, _SCREEN, _OVERLAY, _SOFT_LIGHT, _LUMINOSITY = range(len(MODES))
_RAMP_STEPS = 256


class Ramp(NamedTuple):
    """One of Matplotlib's colour maps, or a part of it."""

    name: str
    start: float = 0.0
    end: float = 1.0


class Layer(NamedTuple):
    """A picture, the values that become black and white, and how it is laid on those below. `opacity` is a share."""

    draw: Draw
    black: float
    white: float
    mode: str = "normal"
    opacity: float = 1.0
    ramp: Ramp | None = None


def blended(patch: Patch, layers: Sequence[Layer], name: str = "blend", caption: str = "") -> Picture:
    """The layers, from the top one down, as one grey or colour picture. The bottom one is opaque."""
    below = stretch(*_shown(patch, layers[-1]))
    for layer in layers[-2::-1]:
        above, black, white = _shown(patch, layer)
        is_luminosity = layer.mode == "luminosity"
        if len(above) > len(below) and not is_luminosity:
            below = np.repeat(below, 3, axis=0)
        scale, opacity = np.float32(1 / (white - black)), np.float32(layer.opacity)
        tops, bases = [np.ascontiguousarray(each).reshape(len(each), -1) for each in (above, below)]
        _lay(tops, bases, np.float32(black), scale, MODES.index(layer.mode), opacity)
    if len(below) == 1:
        return Picture(below[0], 0, 1, name=name, caption=caption)
    return Picture(below, 0, 1, ("Red", "Green", "Blue"), (1, 2, 3), name=name, caption=caption)


def _shown(patch: Patch, layer: Layer) -> tuple[Array, float, float]:
    """Its bands, with their black and white."""
    bands = layer.draw(patch).shown
    if layer.ramp is None or len(bands) > 1:
        return bands, layer.black, layer.white
    return _coloured(stretch(bands[0], layer.black, layer.white), _colours_of(layer.ramp)), 0, 1


@cache
def _colours_of(ramp: Ramp) -> Array:
    # Matplotlib takes longer to load than most pictures take to draw.
    from matplotlib import colormaps

    if ramp.name not in colormaps:
        message = tr("There is no colour ramp '{}'. Give the name of one of Matplotlib's, such as OrRd or viridis.")
        raise FieldwalkerError(message.format(ramp.name))
    return np.array(colormaps[ramp.name](np.linspace(ramp.start, ramp.end, _RAMP_STEPS))[:, :3].T, np.float32)


@kernel
def _coloured(shares: Array, colours: Array) -> Array:
    bands = np.empty((3, *shares.shape), dtype=np.float32)
    for row in range(shares.shape[0]):
        for col in range(shares.shape[1]):
            share = shares[row, col]
            step = min(int(share * _RAMP_STEPS), _RAMP_STEPS - 1) if share == share else 0
            for band in range(3):
                bands[band, row, col] = colours[band, step] if share == share else share
    return bands


@kernel
def _share(value: np.float32, black: np.float32, scale: np.float32) -> np.float32:
    share = (value - black) * scale
    return np.float32(0) if share < 0 else (np.float32(1) if share > 1 else share)


@kernel
def _mixed(top: np.float32, base: np.float32, mode: int) -> np.float32:
    one, two, half = np.float32(1), np.float32(2), np.float32(0.5)
    if mode == _MULTIPLY:
        return top * base
    if mode == _SCREEN:
        return one - (one - top) * (one - base)
    if mode == _OVERLAY:
        return two * top * base if base <= half else one - two * (one - top) * (one - base)
    if mode == _SOFT_LIGHT:
        lighter = two * base * (one - top) + np.sqrt(abs(base)) * (two * top - one)
        return two * base * top + base * base * (one - two * top) if top < half else np.float32(lighter)
    return top


@kernel
def _luminance(red: np.float32, green: np.float32, blue: np.float32) -> np.float32:
    return np.float32(0.3) * red + np.float32(0.59) * green + np.float32(0.11) * blue


@kernel
def _lay(above: Array, below: Array, black: np.float32, scale: np.float32, mode: int, opacity: np.float32) -> None:
    """Change `below` in place. Both have a row of cells for each band."""
    if mode == _LUMINOSITY and max(len(above), len(below)) > 1:
        _relight(above, below, black, scale, opacity)
        return
    for band in range(len(below)):
        tops, bases = above[band % len(above)], below[band]
        for cell in range(len(bases)):
            bases[cell] += opacity * (_mixed(_share(tops[cell], black, scale), bases[cell], mode) - bases[cell])


@kernel
def _relight(above: Array, below: Array, black: np.float32, scale: np.float32, opacity: np.float32) -> None:
    """Give the colours below the luminance above, with as much of their saturation as fits between 0 and 1."""
    lights, one = np.empty(below.shape[1], dtype=np.float32), np.float32(1)
    first, second, third = above[0], above[1 % len(above)], above[2 % len(above)]
    for cell in range(len(lights)):
        lights[cell] = _luminance(
            _share(first[cell], black, scale), _share(second[cell], black, scale), _share(third[cell], black, scale)
        )
    if len(below) == 1:
        below[0] += opacity * (lights - below[0])
        return
    reds, greens, blues = below[0], below[1], below[2]
    for cell in range(len(lights)):
        red, green, blue, light = reds[cell], greens[cell], blues[cell], lights[cell]
        own = _luminance(red, green, blue)
        under, over = own - min(red, green, blue), max(red, green, blue) - own
        kept = light / under if under > light and under > 0 else one
        kept = (one - light) / over if over > one - light and over > 0 else kept
        reds[cell] = red + opacity * (light + kept * (red - own) - red)
        greens[cell] = green + opacity * (light + kept * (green - own) - green)
        blues[cell] = blue + opacity * (light + kept * (blue - own) - blue)
