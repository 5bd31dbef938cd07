"""From examples and verdicts on a DEM to a lesson."""

from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import rotate
from scipy.spatial import KDTree

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.teaching.chips import CHIP, cores_over, swept_round
from fieldwalker.core.detection.teaching.lesson import Lesson
from fieldwalker.core.detection.teaching.linear import SLOPE, Line, Spread, judge_of
from fieldwalker.core.detection.teaching.shape_network import (
    ALL_SIDES,
    CLOSE_VIEW,
    FEATURES,
    VIEW,
    ShapeNetwork,
    Sides,
    from_sides,
    view_at,
)
from fieldwalker.core.detection.teaching.template import Template
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.parallel import in_threads

# Views of ground that show what is usual, and chips that are searched for look-alikes.
_USUAL_VIEWS, _SEARCHED_CHIPS, _MOST_LOOK_ALIKES = 80, 32, 300
# A few examples are also shown turned by so many degrees, since their copies only turn by right angles.
_FEW_EXAMPLES, _ANGLES = 30, (30, 60)
# In cells: how far a click may be from the middle of its site, and how far from a label look-alikes must be.
_MOST_OFFSET, _CLEARANCE = 4, 10
# The sweep passes on places that reach this share of the way from usual ground to its faintest examples.
_GATE_SHARE = 0.4
# In standard deviations of the sweep's errors.
_GAIN = 2.0
_FOLDS = 5
_MOST_IN_TEMPLATE = 100
_TEMPLATE_SHARES = (0, 0.1, 0.25, 0.5, 0.75, 0.9)
# Of the correlations of examples and of look-alikes.
_LEAST_GAP, _CLEAR_GAP = 0.05, 0.15


class Marks(NamedTuple):
    """The x and y on the working grid's map of a class's examples, of rejected places, and of all labels."""

    examples: Array
    rejected: Array
    labelled: Array


class Learned(NamedTuple):
    """A lesson that lacks its blend, and its logits for the examples and the rejected places, each while held out.

    `of_look_alikes` are those for the best places without a label.
    """

    lesson: Lesson
    held_out: Array
    of_look_alikes: Array


def template_at(dem: Dem, places: Array, diameter: float = np.inf) -> tuple[Template, Array]:
    """`Template.of` the examples at some places on the map."""
    return Template.of(_views(dem, dem.grid.map_to_pixels(places[:_MOST_IN_TEMPLATE])), diameter / dem.cell)


def learn(name: str, marks: Marks, diameter: float, cell: float, dem: Dem, network: ShapeNetwork, seed: int) -> Learned:
    """Fit a lesson in cells of about this size."""
    dem, rng = dem.resampled(cell), np.random.default_rng(seed)
    marked, rejected, labelled = (dem.grid.map_to_pixels(each) for each in marks)
    swept_ground, ground = _usual_ground(_views(dem, _sample(dem, marked, _USUAL_VIEWS, rng)), network)
    pixels = _centred(marked, swept_ground.towards(_of_examples(marked, dem, network)[:, :FEATURES]), dem, network)
    examples = _of_examples(pixels, dem, network)
    cores = {
        core
        for x, y in _sample(dem, marked, _SEARCHED_CHIPS, rng)
        for core in cores_over(Window(int(y), int(x), 1, 1), dem)
    }
    unknown = _look_alikes(sorted(cores), swept_ground.towards(examples[:, :FEATURES]), labelled, dem, network)
    others = _views(dem, np.concatenate([rejected, unknown]))
    rows = np.concatenate([examples, _described(others, network)])
    sweep = judge_of(swept_ground, *np.split(rows[:, :FEATURES], np.cumsum([len(pixels), len(rejected)])))
    judge, logits = _judge_and_held_out(rows, pixels, rejected, ground)
    template, matches = template_at(dem, marks.examples, diameter)
    matches = np.concatenate(
        [matches, *(template.match(each).correlations for each in (_views(dem, pixels[len(matches) :]), others))]
    )
    share, slope, constant = _mix(logits, matches, len(pixels))

    # The sweep is put on the judge's scale, so that it can stand in for it. In a search it sees only one side.
    values = sweep(_described(np.concatenate([_views(dem, pixels), others]), network, ALL_SIDES[:1])[:, :FEATURES])
    factor = float(np.clip(np.polyfit(values, logits, 1)[0], 0.3, 1.2)) if len(values) > _FOLDS else 1.0
    errors = logits - factor * values
    offset = (1 - share) * float(errors.mean()) + constant
    lesson = Lesson(
        name=name,
        cell=cell,
        diameter=diameter,
        sweep=sweep.scaled((1 - share) * factor, offset),
        gate=(1 - share) * factor * _GATE_SHARE * float(np.quantile(values[: len(pixels)], 0.2)) + offset,
        gain=(1 - share) * _GAIN * max(float(errors.std()), 0.4),
        judge=judge.scaled(1 - share, constant),
        template=template,
        template_weight=slope,
    )
    return Learned(lesson, *np.split((1 - share) * logits + slope * matches + constant, [len(pixels) + len(rejected)]))


def _usual_ground(views: Array, network: ShapeNetwork) -> tuple[Spread, Spread]:
    """The spread of the sweeping network's features in some views, and that of both networks'."""

    def rows_of(some: Array) -> tuple[Array, Array]:
        inner = from_sides(network.sweeping, some, ALL_SIDES[:4]).joined()[..., 4:-4, 4:-4]
        starts = range(0, VIEW - CLOSE_VIEW + 1, CLOSE_VIEW // 2)
        close = np.concatenate([some[..., y : y + CLOSE_VIEW, x : x + CLOSE_VIEW] for y in starts for x in starts])
        return np.moveaxis(inner, 1, -1).reshape(-1, FEATURES), from_sides(
            network.judging, close, ALL_SIDES[:2]
        ).in_the_middle()

    parcels = np.array_split(views, min(len(views), 6))
    swept, judged = (Spread.of(np.concatenate(each)) for each in zip(*in_threads(rows_of, parcels), strict=True))
    return swept, Spread(np.concatenate([swept.mean, judged.mean]), block_diag(swept.whitening, judged.whitening))


def _described(views: Array, network: ShapeNetwork, sides: Sides = ALL_SIDES) -> Array:
    parcels = np.array_split(views, len(views) // 16 + 1)
    return np.concatenate(list(in_threads(partial(network.describe, sides=sides), parcels)))


def _of_examples(pixels: Array, dem: Dem, network: ShapeNetwork) -> Array:
    wide, inner = _views(dem, pixels, VIEW + 32), slice(16, VIEW + 16)
    turned = (rotate(wide, angle, (2, 3), reshape=False, order=1) for angle in _ANGLES)
    views = [wide, *turned] if len(pixels) <= _FEW_EXAMPLES else [wide]
    return np.asarray(np.mean([_described(each[..., inner, inner], network) for each in views], axis=0))


def _views(dem: Dem, pixels: Array, side: int = VIEW) -> Array:
    return np.reshape(list(in_threads(partial(view_at, dem, side=side), pixels)), (len(pixels), 3, side, side)).astype(
        np.float32
    )


def _sample(dem: Dem, examples: Array, count: int, rng: np.random.Generator) -> Array:
    """Random pixels with heights: half of them round the examples, and half anywhere."""
    grid, near = dem.grid, examples[rng.integers(len(examples), size=20 * count)]
    tries = near + rng.normal(0, CHIP, near.shape), rng.random(near.shape) * (grid.cols, grid.rows)

    def has_height(pixel: Array) -> bool:
        cell = Window(int(pixel[1]), int(pixel[0]), 1, 1)
        return grid.window.contains(cell) and dem.may_have_data(cell) and bool(np.isfinite(dem.read(cell)).all())

    return np.array(list(islice(filter(has_height, np.stack(tries, axis=1).reshape(-1, 2)), count)) or examples)


def _centred(marked: Array, sweep: Line, dem: Dem, network: ShapeNetwork) -> Array:
    """Marks, each moved to where a search would place it if that is near."""

    def centred(pixel: Array) -> Array:
        core = Window(round(pixel[1]) - 16, round(pixel[0]) - 16, 32, 32)
        peaks, values = swept_round(core, network, sweep, dem).peaks(core)
        is_near = np.hypot(*(peaks - pixel).T) < _MOST_OFFSET
        return peaks[is_near][values[is_near].argmax()] if is_near.any() else pixel

    return np.array(list(in_threads(centred, marked)))


def _look_alikes(cores: list[Window], sweep: Line, labelled: Array, dem: Dem, network: ShapeNetwork) -> Array:
    """The best places of a sweep that have no label."""
    found = in_threads(lambda core: swept_round(core, network, sweep, dem).peaks(core), cores)
    pixels, values = (np.concatenate(each) for each in zip(*found, strict=True))
    free = np.flatnonzero(KDTree(labelled).query(pixels)[0] > _CLEARANCE)
    return np.asarray(pixels[free[np.argsort(-values[free])[:_MOST_LOOK_ALIKES]]])


def _judge_and_held_out(rows: Array, examples: Array, rejected: Array, ground: Spread) -> tuple[Line, Array]:
    """`rows` are of the examples, the rejected and the look-alikes. Folds are strips, since neighbours are alike."""
    kinds = np.repeat([0, 1, 2], [len(examples), len(rejected), len(rows) - len(examples) - len(rejected)])
    strips = [np.argsort(np.argsort(each[:, 0])) * _FOLDS // max(len(each), 1) for each in (examples, rejected)]
    fold_of, logits = np.concatenate([*strips, np.arange(np.sum(kinds == 2)) % _FOLDS]), np.empty(len(rows))

    def fitted(is_used: Array) -> Line:
        return judge_of(ground, *(rows[is_used & (kinds == kind)] for kind in range(3)))

    for fold in np.unique(fold_of):
        logits[fold_of == fold] = fitted(fold_of != fold)(rows[fold_of == fold])
    return fitted(fold_of >= 0), logits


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
