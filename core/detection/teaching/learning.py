"""From examples and verdicts on a DEM to a lesson."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import rotate
from scipy.spatial import KDTree

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.teaching.lesson import BLOCK, Judge, in_blocks, swept
from fieldwalker.core.detection.teaching.linear import SLOPE, Line, Spread, judge_of
from fieldwalker.core.detection.teaching.shape_network import FEATURES, VIEW, ShapeNetwork, view_at
from fieldwalker.core.detection.teaching.template import Template
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.parallel import in_threads

# Squares of ground that show what is usual, and larger ones that are searched for look-alikes.
_USUAL_VIEWS, _SEARCHED_SQUARES, _SQUARE = 96, 24, 2 * BLOCK
_MOST_LOOK_ALIKES = 160
# A few examples are also shown turned by so many degrees, since their copies only turn by right angles.
_FEW_EXAMPLES, _ANGLES = 30, (0, 30, 60)
# In cells: how far a click may be from the middle of its site, and how far from a label look-alikes must be.
_MOST_OFFSET, _CLEARANCE = 6, 10
# The sweep passes on places that reach this share of the way from usual ground to its faintest examples.
_GATE_SHARE = 0.45
_FOLDS = 5
_MOST_IN_TEMPLATE = 100
_TEMPLATE_SHARES = (0, 0.1, 0.25, 0.5, 0.75, 1)
# Of the correlations of examples and of look-alikes.
_LEAST_GAP, _CLEAR_GAP = 0.05, 0.15


class Marks(NamedTuple):
    """The x and y on the working grid's map of a class's examples, of rejected places, and of all other labels."""

    examples: Array
    rejected: Array
    others: Array


class Learned(NamedTuple):
    """The parts of a lesson, and the judge's logits for the examples and the rejected places, each while held out.

    `of_look_alikes` are those for the best places without a label.
    """

    sweep: Line
    gate: float
    judge: Judge
    held_out: Array
    of_look_alikes: Array


class Classroom:
    """A DEM in the cells of one lesson, with a sample of its ground: half round the examples, and half anywhere."""

    def __init__(self, network: ShapeNetwork, dem: Dem, examples: Array, seed: int) -> None:
        self._network, self._dem, self._rng = network, dem, np.random.default_rng(seed)
        self._examples = dem.grid.map_to_pixels(examples)
        self.template, self._own_matches = Template.of(self._views(self._examples[:_MOST_IN_TEMPLATE]))

    def learn(self, marks: Marks) -> Learned:
        """Fit the sweep and the judge."""
        usual = self._views(self._sample(_USUAL_VIEWS))
        ground = Spread.of(_inner_rows(self._network.early_features(usual)), shrinkage=1)
        pixels = self._centred(ground.towards(self._turned(self._examples, is_deep=False).mean(axis=1)))
        early = self._turned(pixels, is_deep=False).mean(axis=1)
        sweep = ground.towards(early)
        rejected = self._dem.grid.map_to_pixels(marks.rejected)
        labelled = np.concatenate([pixels, rejected, self._dem.grid.map_to_pixels(marks.others)])
        wrong_views, unknown_views = self._views(rejected), self._views(self._look_alikes(sweep, labelled))
        examples = self._turned(pixels, is_deep=True).mean(axis=1)
        wrong, unknown = self._describe(wrong_views), self._describe(unknown_views)
        fit = partial(judge_of, Spread.of(self._deep_ground(usual)), unknown=unknown)

        rows, is_example = np.concatenate([examples, wrong]), np.arange(len(examples) + len(wrong)) < len(examples)
        fold_of, line = np.concatenate([_folds(pixels), _folds(rejected)]), fit(examples, wrong)
        logits = np.concatenate([np.empty(len(rows)), line(unknown)])
        for is_held in (fold_of == fold for fold in np.unique(fold_of)):
            logits[: len(rows)][is_held] = fit(rows[is_example & ~is_held], rows[~is_example & ~is_held])(rows[is_held])

        others = np.concatenate([self._views(pixels[_MOST_IN_TEMPLATE:]), wrong_views, unknown_views])
        matches = np.concatenate([self._own_matches, self.template.match(others).correlations])
        share, slope, constant = _mix(logits, matches, len(examples))
        judge = Judge(
            line=Line((1 - share) * line.weights, (1 - share) * line.constant + constant),
            template=self.template,
            template_weight=slope,
        )
        logits = (1 - share) * logits + slope * matches + constant
        gate = _GATE_SHARE * float(np.quantile(sweep(early), 0.2))
        return Learned(sweep, gate, judge, logits[: len(rows)], logits[len(rows) :])

    def _sample(self, count: int) -> Array:
        """Random pixels with heights."""
        grid, near = self._dem.grid, self._examples[self._rng.integers(len(self._examples), size=20 * count)]
        tries = near + self._rng.normal(0, _SQUARE, near.shape), self._rng.random(near.shape) * (grid.cols, grid.rows)
        found: list[Array] = []
        for pixel in np.stack(tries, axis=1).reshape(-1, 2):
            cell = Window(int(pixel[1]), int(pixel[0]), 1, 1)
            if grid.window.contains(cell) and self._dem.may_have_data(cell) and np.isfinite(self._dem.read(cell)).all():
                found.append(pixel)
            if len(found) == count:
                break
        return np.array([*found, *self._examples[: max(0, 2 - len(found))]])

    def _views(self, pixels: Array, side: int = VIEW) -> Array:
        views = list(in_threads(partial(view_at, self._dem, side=side), pixels))
        return np.reshape(views, (len(pixels), 3, side, side))

    def _describe(self, views: Array, *, is_deep: bool = True) -> Array:
        return np.concatenate(list(in_threads(partial(self._network.describe, is_deep=is_deep), _parcels(views))))

    def _deep_ground(self, views: Array) -> Array:
        features = in_threads(partial(self._network.from_all_sides, is_deep=True), _parcels(views))
        return _inner_rows(np.concatenate(list(features)))

    def _turned(self, pixels: Array, *, is_deep: bool) -> Array:
        """Features by example and angle."""
        wide, inner = self._views(pixels, VIEW + 32), slice(16, VIEW + 16)
        angles = _ANGLES if len(pixels) <= _FEW_EXAMPLES else _ANGLES[:1]
        views = (rotate(wide, angle, (2, 3), reshape=False, order=1)[..., inner, inner] for angle in angles)
        return np.stack([self._describe(each, is_deep=is_deep) for each in views], axis=1)

    def _centred(self, sweep: Line) -> Array:
        """The examples, each moved to where a search would place it if that is near."""

        def centred(pixel: Array) -> Array:
            left, top = (np.round(pixel).astype(int) - 16).tolist()
            peaks, _ = swept(self._network, sweep, self._dem, Window(top, left, 32, 32))
            gaps = np.hypot(*(peaks - pixel).T)
            return peaks[gaps.argmin()] if gaps.min(initial=np.inf) < _MOST_OFFSET else pixel

        return np.array(list(in_threads(centred, self._examples)))

    def _look_alikes(self, sweep: Line, labelled: Array) -> Array:
        """The best places of the sweep that have no label."""
        corners = (in_blocks(Window(int(y), int(x), 1, 1), self._dem) for x, y in self._sample(_SEARCHED_SQUARES))
        squares = {each._replace(rows=_SQUARE, cols=_SQUARE) for each in corners}
        found = list(in_threads(partial(swept, self._network, sweep, self._dem), sorted(squares)))
        pixels, values = (np.concatenate(each) for each in zip(*found, strict=True))
        first = np.unique(pixels.round(), axis=0, return_index=True)[1]
        free = first[KDTree(labelled).query(pixels[first])[0] > _CLEARANCE]
        return np.asarray(pixels[free[np.argsort(-values[free])[:_MOST_LOOK_ALIKES]]])


def _mix(logits: Array, matches: Array, examples: int) -> tuple[float, float, float]:
    """The template's share that best sets the first rows apart, and the line that turns matches into logits."""
    own, rest = slice(examples), slice(examples, None)
    if len(logits[rest]) < _FOLDS or (gap := matches[own].mean() - np.median(matches[rest])) < _LEAST_GAP:
        return 0, 0, 0
    slope = max(logits[own].mean() - np.median(logits[rest]), SLOPE / 2) / gap
    constant = logits[own].mean() - slope * matches[own].mean()

    def separation(share: float) -> float:
        mixed = (1 - share) * logits + share * slope * matches
        return float((mixed[own].mean() - np.median(mixed[rest])) / (mixed[own].std() + mixed[rest].std() + 1e-9))

    # A clear template gets some share in any case, since it also tells where an object's middle is.
    share = max(_TEMPLATE_SHARES[1:] if gap > _CLEAR_GAP else _TEMPLATE_SHARES, key=separation)
    return share, float(share * slope), float(share * constant)


def _parcels(views: Array) -> list[Array]:
    return np.array_split(views, len(views) // 16 + 1)


def _inner_rows(features: Array) -> Array:
    """A row for each step of the grid that lies well inside a view."""
    return features[..., 4:-4, 4:-4].transpose(0, 2, 3, 1).reshape(-1, FEATURES)


def _folds(pixels: Array) -> Array:
    """Strips from west to east with equally many places, since neighbours are alike."""
    return np.asarray(np.argsort(np.argsort(pixels[:, 0])) * _FOLDS // max(len(pixels), 1))
