"""What the review panel asks of the engine: a better order for the detections that are left."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

import numpy as np
from scipy.special import logit

from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import ACCEPTED, REJECTED
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.teaching.linear import SLIGHT_PENALTY, Spread, logistic_factors
from fieldwalker.core.detection.teaching.outcome import LEAST_VERDICTS, average_precision
from fieldwalker.core.detection.teaching.shape_network import ALL_SIDES, ShapeNetwork, from_sides, view_at
from fieldwalker.core.geo.crs import convert_points, parse_crs
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.results import Result

_FIRST_VERDICTS = 5
_SAY_OF_LOOKS = 0.8
_FOLDS = 5
_SIDES = ALL_SIDES[:2]
_MOST_REMEMBERED = 20_000
# The detector's confidence is that of its training scenes, so it soon yields to verdicts.
_WEIGHT_OF_SCORE = 0.5
# Sites come in groups, and so do false alarms. A verdict's say fades over this many metres, from so many logits.
_REACH, _SAY, _WAVES = 1000, 2.0, 192

_network = cache(ShapeNetwork.bundled)


def better_order(dem: RasterInput, crs: str | None, rows: Sequence[tuple[float, float, float, str]]) -> Result:
    """Each row has an x and a y in `crs`, a score from 0 to 1, and its verdict or none.

    `order` has the indices of the rows without a verdict, the likeliest first: by their scores alone, if learning
    does no better. `summary` says which.
    """
    scores, verdicts = np.array([row[2] for row in rows]), np.array([row[3] for row in rows], dtype=object)
    metres, features = np.hsplit(_features_at(dem, crs, [(x, y) for x, y, *_ in rows]), [2])
    logits = _WEIGHT_OF_SCORE * logit(scores.clip(0.02, 0.98))
    judged, left = np.flatnonzero(np.isin(verdicts, [ACCEPTED, REJECTED])), np.flatnonzero(verdicts == "")
    values, summary = scores, ""
    if len(judged) >= _FIRST_VERDICTS:
        looks = _SAY_OF_LOOKS * Spread.of(features, shrinkage=1).whitened(features)
        terms, is_real = np.column_stack([np.ones(len(rows)), looks, _nearness(metres)]), verdicts == ACCEPTED
        penalties = np.pad(np.ones(terms.shape[1] - 1), (1, 0), constant_values=SLIGHT_PENALTY)

        def learned(used: Array) -> Array:
            return np.asarray(
                logits + terms @ logistic_factors(terms[used], is_real[used], penalties, offsets=logits[used])
            )

        is_used, summary = (
            True,
            tr("The list is ordered by your verdicts. There are still too few to tell whether that helps."),
        )
        if min(is_real[judged].sum(), (~is_real[judged]).sum()) >= LEAST_VERDICTS:
            held_out = np.empty(len(rows))
            for fold in (judged[start::_FOLDS] for start in range(_FOLDS)):
                held_out[fold] = learned(np.setdiff1d(judged, fold))[fold]
            is_used, summary = _compared(held_out[judged], scores[judged], is_real[judged])
        values = learned(judged) if is_used else scores
    return Result(order=left[np.argsort(-values[left], kind="stable")].tolist(), summary=summary)


def _nearness(metres: Array) -> Array:
    """Random Fourier features, whose product for two places fades exponentially with their distance."""
    rng = np.random.default_rng(0)
    phases = metres @ (rng.normal(size=(2, _WAVES)) / rng.normal(size=_WAVES) / _REACH)
    return np.asarray(np.hstack([np.cos(phases), np.sin(phases)]) * _SAY / np.sqrt(_WAVES))


def _compared(held_out: Array, scores: Array, is_real: Booleans) -> tuple[bool, str]:
    if average_precision(held_out, is_real) <= average_precision(scores, is_real):
        return False, tr("Learning from your verdicts did not help in a test, so the list is ordered by score.")
    count = int(is_real.sum())
    now, before = (int(is_real[np.argsort(-each, kind="stable")[:count]].sum()) for each in (held_out, scores))
    text = tr(
        "The list is ordered by your verdicts. In a test, its first {} rows had {} accepted sites. Ordered by "
        "score, they had {}."
    )
    return True, text.format(count, now, before)


@lru_cache(maxsize=1)
def _remembered(source: str) -> dict[tuple[float, float], Array]:
    """The features by place, for as long as the engine is asked about one DEM."""
    return {}


def _features_at(dem: RasterInput, crs: str | None, places: list[tuple[float, float]]) -> Array:
    known = _remembered(repr((dem, crs)))
    if len(known) > _MOST_REMEMBERED:
        known.clear()
    if new := [each for each in dict.fromkeys(places) if each not in known]:
        with open_dem(dem, for_earthworks=True) as whole:
            terrain = whole.resampled(1)
            rows, cols = terrain.grid.cells_under(convert_points(np.array(new), parse_crs(crs), terrain.grid.crs))
            # In the file's order, each of its blocks is unpacked once.
            order = np.lexsort((cols, rows // 256))
            parcels = np.array_split(np.column_stack([cols, rows])[order], len(new) // 16 + 1)
            features = np.concatenate(list(in_threads(partial(_described, terrain), parcels)))
        known |= {new[index]: row for index, row in zip(order.tolist(), features, strict=True)}
    return np.array([known[each] for each in places])


def _described(dem: Dem, pixels: Array) -> Array:
    """Each place's pixel, its own features, and the mean of those round it, which tells a dune field from a heath."""
    views = np.array([view_at(dem, each) for each in pixels])
    swept = from_sides(_network().sweeping, views, _SIDES)
    surroundings = [each.mean(axis=(2, 3)) for each in swept]
    return np.concatenate(
        [pixels, swept.in_the_middle(), _network().close_features(views, _SIDES), *surroundings], axis=1
    )
