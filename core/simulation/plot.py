"""What the function of a kind of object takes and returns, and the shapes that such functions are built from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.noise import fractal_noise

_ANGLES = np.linspace(-np.pi, np.pi, 49)
_HARMONICS = np.arange(1, 7)[:, None]


class Form(NamedTuple):
    """The heights to add to a plot, and the x and y of the object's outline."""

    relief: Array
    outline: Array


class Shape(NamedTuple):
    """Each cell's distance from a shape's centre, as 1 on its outline; and that outline."""

    distance: Array
    outline: Array


@dataclass(frozen=True)
class Plot:
    """The cells around one object: metres east and north of its centre, and the ground above the centre's level."""

    x: Array
    y: Array
    ground: Array
    radius: float
    height: float
    rng: np.random.Generator

    def between(self, low: float, high: float) -> float:
        """A random number."""
        return float(self.rng.uniform(low, high))

    def sometimes(self, chance: float) -> bool:
        """True with this chance."""
        return bool(self.rng.random() < chance)

    def aside(self, distance: float, angle: float | None = None) -> tuple[float, float]:
        """A point so many radii from the centre, in a given or a random direction."""
        angle = self.between(0, 2 * np.pi) if angle is None else angle
        return distance * self.radius * float(np.cos(angle)), distance * self.radius * float(np.sin(angle))

    def oval(self, stretch: float, wobble: float, size: float = 1.0, at: tuple[float, float] = (0, 0)) -> Shape:
        """An ellipse of `size` radii, `stretch` times as long as wide, turned at random and with a wavy edge."""
        turned = _ANGLES - self.between(0, np.pi)
        strengths, phases = self.rng.normal(0, wobble, (6, 1)), self.rng.uniform(0, 2 * np.pi, (6, 1))
        waves = (strengths / _HARMONICS * np.cos(_HARMONICS * _ANGLES + phases)).sum(axis=0)
        flattening = np.hypot(np.cos(turned), np.sin(turned) * stretch)
        reach = size * self.radius * np.exp(waves) / flattening * stretch**0.5
        x, y = self.x - at[0], self.y - at[1]
        distance = np.sqrt(x * x + y * y) / np.interp(np.arctan2(y, x), _ANGLES, reach)
        return Shape(distance, np.stack([reach * np.cos(_ANGLES), reach * np.sin(_ANGLES)], axis=1)[:-1] + at)

    def axes(self, angle: float | None = None) -> tuple[Array, Array]:
        """Metres along and across a given or a random direction."""
        cos, sin = np.divide(self.aside(1, angle), self.radius)
        return self.x * cos + self.y * sin, self.y * cos - self.x * sin

    def lumps(self, across: float) -> Array:
        """Roughness of deviation about 1, with about so many bumps across the plot."""
        return fractal_noise(self.rng, self.x.shape, max(len(self.x) / across, 2), 2, 0.6)

    def round_form(self, relief: Array) -> Form:
        """A form whose outline is the circle of the plot's radius."""
        return Form(relief, self.radius * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)[:-1])


def dome(distance: Array, sharpness: float) -> Array:
    """1 at distance 0, and 0 beyond ±1. The greater the sharpness, the softer the foot."""
    return np.asarray(np.maximum(1 - distance * distance, 0) ** sharpness)


def bell(distance: Array, width: float) -> Array:
    """A Gaussian curve: 1 at distance 0, and about a third at ±`width`."""
    return np.asarray(np.exp(-np.minimum((distance / width) ** 2, 50)))


def plateau(beyond: Array, width: float | Array) -> Array:
    """1 inside an edge and 0 outside, joined by a smooth slope of this width.

    >>> plateau(np.array([-1, 0, 1]), 2).tolist()
    [1.0, 0.5, 0.0]
    """
    share = np.clip(0.5 - beyond / width, 0, 1)
    return np.asarray(share * share * (3 - 2 * share))
