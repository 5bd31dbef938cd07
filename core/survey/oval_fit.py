"""Finding the outline of a rise or a hollow, by fitting an oval of any profile to the heights.

The model is a quadratic ground, a body `(1 - r**p)**q`, and two small dents in its middle for a robbers' pit. `r` is 1
on the outline. Cones, domes, bells and platforms are all such bodies. Places and lengths are in pixels of the grid.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Window, pixels_to_cells
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.terrain.rays import sample_rays

# Heights are sampled on a disc that reaches this far, in units of the oval's radius.
_REACH = 1.7
_SAMPLES_ACROSS = 31
_LEAST_SHARE_SEEN = 0.4
_DENT_RADII = (0.25, 0.45)
# Of p and q. With a greater q, the outline of a real mound would follow its faint skirt far beyond the foot.
_FIRST_EXPONENTS, _LEAST_EXPONENTS, _MOST_EXPONENTS = (2, 1.4), (1, 0.4), (8, 1.5)
_NUDGE = 1e-6
# How far one fit may move the centre, in radii, and change the logarithm of a radius.
_MOST_SHIFT, _MOST_GROWTH = 0.5, 0.5
# Of the shift in radii, the logarithms of the radii's growth, the turn, and p and q.
_MIDDLE = np.array([0, 0, 0, 0, 0, *np.add(_MOST_EXPONENTS, _LEAST_EXPONENTS) / 2])
_HALF_RANGE = np.array([_MOST_SHIFT, _MOST_SHIFT, _MOST_GROWTH, _MOST_GROWTH, np.pi, *_MOST_EXPONENTS]) - _MIDDLE
_FITS = 3
# A fit that grows beyond this many times its first guess has run off onto a ridge or a hill.
_MOST_STRETCH = 2
_GUESSES = 3
_GOOD_FIT = 0.8
_RADIUS_STEP = 1.25
_LEAST_RISE = 0.02


class Oval(NamedTuple):
    """Its centre, its radii, and the angle from the x axis to the first radius."""

    x: float
    y: float
    long: float
    short: float
    angle: float

    def places(self, unit_places: Array) -> Array:
        """Where points of the unit circle's plane lie, if that circle is this oval."""
        along = (unit_places.real * self.long + 1j * unit_places.imag * self.short) * np.exp(1j * self.angle)
        return np.stack([self.x + along.real, self.y + along.imag], axis=-1)

    def radii_at(self, places: Array) -> Array:
        """How far places lie from the centre, with the outline at 1."""
        turned = (places[:, 0] - self.x + 1j * (places[:, 1] - self.y)) * np.exp(-1j * self.angle)
        return np.asarray(np.hypot(turned.real / self.long, turned.imag / self.short))

    def outline(self, vertices: int) -> Array:
        """Vertices that go evenly round it."""
        return self.places(np.exp(2j * np.pi * np.arange(vertices) / vertices))


class Fit(NamedTuple):
    """An oval, and the share of the relief on and round it that its model explains."""

    oval: Oval
    explained: float


@cache
def _disc() -> Array:
    steps = np.linspace(-_REACH, _REACH, _SAMPLES_ACROSS)
    square = (steps + 1j * steps[:, None]).ravel()
    return np.asarray(square[np.abs(square) <= _REACH])


# The last few are kept, since mostly all samples have heights.
@lru_cache(4)
def _quadratics(is_seen: bytes) -> Array:
    """An orthonormal basis of the quadratic surfaces, on some samples of the disc."""
    seen = _disc()[np.frombuffer(is_seen, dtype=bool)]
    x, y = seen.real, seen.imag
    return np.linalg.qr(np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)).Q


@lru_cache(4)
def _seen_templates(is_seen: bytes) -> tuple[Array, Array]:
    """The templates' bodies on some samples, and the sum of squares of each that no quadratic explains."""
    bodies = _templates()[1][np.frombuffer(is_seen, dtype=bool)]
    return bodies, np.einsum("ij,ij->j", bodies, bodies) - np.sum((_quadratics(is_seen).T @ bodies) ** 2, axis=0) + 1e-9


class _Ground(NamedTuple):
    """The samples of the disc that have heights, their places, and their heights above the best quadratic surface."""

    is_seen: Array
    places: Array
    relief: Array
    quadratics: Array

    @classmethod
    def round(cls, oval: Oval, tile: Tile) -> "_Ground | None":
        places = oval.places(_disc())
        rows, cols = pixels_to_cells(places)
        window = Window.around(rows, cols, margin=1)
        rays = np.stack([rows - window.top, cols - window.left], axis=1)
        heights = sample_rays(tile.values_of(window), np.zeros((1, 2)), rays[None], np.ones(1)).ravel()
        is_seen = np.isfinite(heights)
        if is_seen.mean() < _LEAST_SHARE_SEEN:
            return None
        quadratics = _quadratics(is_seen.tobytes())
        relief = heights[is_seen] - quadratics @ (quadratics.T @ heights[is_seen])
        return cls(is_seen, places[is_seen], relief, quadratics)


@cache
def _templates() -> tuple[list[Oval], Array]:
    """Round and long ovals that hold the middle of the disc, and each one's body by sample."""
    shifts = np.linspace(-0.6, 0.6, 7)
    shapes = [(1.0, 1.0, 0.0), *((1.3, 0.6, angle) for angle in np.arange(6) * np.pi / 6)]
    ovals = [Oval(x, y, *shape) for x in shifts for y in shifts for shape in shapes]
    ovals = [each for each in ovals if each.radii_at(np.zeros((1, 2))) < 0.75]
    places = np.stack([_disc().real, _disc().imag], axis=1)
    p, q = _FIRST_EXPONENTS
    return ovals, (1 - np.stack([each.radii_at(places) for each in ovals], axis=1).clip(0, 1) ** p) ** q


def fit_at(x: float, y: float, tile: Tile, least_radius: float, most_radius: float) -> Fit | None:
    """The rise or the hollow that a point lies on. None if the ground is even or missing."""
    fits = [fit for guess in _guesses(x, y, tile, least_radius, most_radius) if (fit := _fit_oval(guess, tile))]
    fits = [fit for fit in fits if fit.oval.radii_at(np.array([[x, y]])) < 1]
    # A robbers' pit fits as well as its mound does, and a hill is larger. The mound is both large and well fitted.
    return max(fits, key=lambda fit: fit.explained**4 * fit.oval.short**0.5, default=None)


def fit_near(drawn: Oval, tile: Tile) -> Fit | None:
    """The rise or the hollow that a rough outline stands for. If that fits badly, others of its size are tried."""
    fit = _fit_oval(drawn, tile)
    if fit and fit.explained >= _GOOD_FIT:
        return fit
    other = fit_at(drawn.x, drawn.y, tile, 0.7 * drawn.short, 1.4 * drawn.long)
    return max(filter(None, (fit, other)), key=lambda each: each.explained, default=None)


def _guesses(x: float, y: float, tile: Tile, least_radius: float, most_radius: float) -> list[Oval]:
    """The templates that explain more than any of the next size up or down, the best first."""
    ovals, guesses, shares = _templates()[0], [], []
    for radius in np.exp(np.arange(np.log(least_radius), np.log(most_radius * _RADIUS_STEP), np.log(_RADIUS_STEP))):
        if (ground := _Ground.round(Oval(x, y, radius, radius, 0), tile)) is None:
            continue
        bodies, sizes = _seen_templates(ground.is_seen.tobytes())
        rises = ground.relief @ bodies / sizes
        explained = (np.abs(rises) > _LEAST_RISE) * rises**2 * sizes / (ground.relief @ ground.relief + 1e-12)
        own = ovals[explained.argmax()]
        guesses.append(Oval(x + radius * own.x, y + radius * own.y, radius * own.long, radius * own.short, own.angle))
        shares.append(explained.max())
    padded = np.pad(shares, 1)
    is_peak = (padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:])
    peaks = np.flatnonzero(is_peak & (padded[1:-1] > padded.max() / 2))
    return [guesses[index] for index in sorted(peaks, key=lambda index: -shares[index])[:_GUESSES]]


def _fit_oval(first: Oval, tile: Tile) -> Fit | None:
    """The oval near a rough one that best explains the heights. None if there is none, or too few heights."""
    oval = first
    for _ in range(_FITS):
        if (ground := _Ground.round(oval, tile)) is None:
            return None
        fit = _fitted(oval, ground)
        change = np.abs(fit.oval.radii_at(oval.outline(8)) - 1).max()
        oval = fit.oval
        if change < 0.1:
            break
    return fit if oval.long <= _MOST_STRETCH * first.long else None


def _fitted(first: Oval, ground: _Ground) -> Fit:
    spread = np.linalg.norm(ground.relief) + 1e-9
    given = np.array(first, dtype=float), ground.places, ground.relief / spread, ground.quadratics.T.copy()
    start = np.arcsin((np.array([0, 0, 0, 0, 0, *_FIRST_EXPONENTS]) - _MIDDLE) / _HALF_RANGE)
    # With `full_output`, a fit that runs out of steps gives what it has.
    best, _, details, *_ = leastsq(
        _errors, start, given, _gradients, True, True, ftol=1e-3, maxfev=25, diag=np.ones(7), factor=0.5
    )
    oval = Oval(*_model(best, given[0])[:5].tolist())
    if oval.short > oval.long:
        oval = oval._replace(long=oval.short, short=oval.long, angle=oval.angle + np.pi / 2)
    return Fit(oval, 1 - float(np.sum(details["fvec"] ** 2)) if spread > 1e-3 else 0.0)


@kernel
def _model(unknowns: Array, first: Array) -> Array:
    """An oval's five numbers, then p and q. The unknowns are free, and their sines keep each change within bounds."""
    along, across, longer, wider, turn, p, q = _MIDDLE + _HALF_RANGE * np.sin(unknowns)
    x, y, long, short, angle = first
    shift = (along * long + 1j * across * short) * np.exp(1j * angle)
    return np.array([x + shift.real, y + shift.imag, long * np.exp(longer), short * np.exp(wider), angle + turn, p, q])


@kernel
def _gradients(unknowns: Array, first: Array, places: Array, relief: Array, quadratics: Array) -> Array:
    here, gradients = _errors(unknowns, first, places, relief, quadratics), np.empty((len(unknowns), len(relief)))
    for index in range(len(unknowns)):
        nudged = unknowns.copy()
        nudged[index] += _NUDGE
        gradients[index] = (_errors(nudged, first, places, relief, quadratics) - here) / _NUDGE
    return gradients


@kernel
def _errors(unknowns: Array, first: Array, places: Array, relief: Array, quadratics: Array) -> Array:
    """What is left of the relief after the best body and dents."""
    x, y, long, short, angle, p, q = _model(unknowns, first)
    cos, sin = np.cos(angle), np.sin(angle)
    terms = np.zeros((1 + len(_DENT_RADII), len(relief)))
    for sample in range(len(relief)):
        east, south = places[sample, 0] - x, places[sample, 1] - y
        squared = ((east * cos + south * sin) / long) ** 2 + ((south * cos - east * sin) / short) ** 2
        if squared < 1:
            terms[0, sample] = (1 - squared ** (p / 2)) ** q
            for dent, radius in enumerate(_DENT_RADII):
                terms[1 + dent, sample] = max(1 - squared / radius**2, 0) ** 2
    rest = relief.copy()
    for index in range(len(terms)):
        for quadratic in quadratics:
            _take_out(terms[index], quadratic)
        for earlier in terms[:index]:
            _take_out(terms[index], earlier)
        _take_out(rest, terms[index])
    return rest


@kernel
def _take_out(values: Array, term: Array) -> None:
    """Subtract the multiple of a term that fits the values best."""
    shared, size = 0.0, 1e-9
    for sample in range(len(term)):
        shared, size = shared + values[sample] * term[sample], size + term[sample] ** 2
    factor = shared / size
    for sample in range(len(term)):
        values[sample] -= factor * term[sample]
