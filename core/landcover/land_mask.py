"""A random forest that tells ground where mounds are possible from roofs, rock and water."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band import Band, open_all_bands
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_two_geotiffs
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.sources import RasterInput, VectorInput, paths_of, raster_source, vector_source
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.landcover.report import accuracies, mask_report
from fieldwalker.core.landcover.samples import Samples, sample_polygons
from fieldwalker.core.learning.folds import deal_into_folds
from fieldwalker.core.learning.forest import Forest, ForestRecipe
from fieldwalker.core.learning.growing import GrownForest, grow_forest
from fieldwalker.core.learning.model_file import damaged_model, read_model, write_model
from fieldwalker.core.parameters import (
    Range,
    Seed,
    Share,
    checked,
)
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result

_KIND = "land forest"
_FOLDS, _OVERVIEW_SIDE = 5, 900
# One large forest polygon would otherwise outvote all the roofs.
_MOST_IMBALANCE = 8


@checked
def land_mask(
    composite: RasterInput,
    training: VectorInput | None = None,
    field: str | None = None,
    suitable: str | None = None,
    *,
    output: AnyPath,
    probability: AnyPath | None = None,
    model_output: AnyPath | None = None,
    report: AnyPath | None = None,
    model: AnyPath | None = None,
    threshold: Share = 0.5,
    trees: Annotated[int, Range(1, 5000)] = 128,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Write 1 where at least `threshold` of the trees vote for suitable ground, and 0 elsewhere.

    The forest is `model`, or else learns from polygons, whose `field` is or is not among the `suitable` values.
    The report names layers only with `show_coordinates`.
    """
    if bool(model) == bool(training) or (training and not (field and suitable)):
        raise FieldwalkerError(tr("Give TRAINING with FIELD and SUITABLE, or else give MODEL alone."))
    with ExitStack() as stack:
        bands = stack.enter_context(open_all_bands(raster_source(composite)))
        targets = (output, probability, model_output, report)
        protect_inputs([*bands[0].files, *paths_of(training, model)], targets)
        draft = stack.enter_context(staged(output))
        probability_draft, model_draft, report_draft = (
            stack.enter_context(staged_if_given(each)) for each in targets[1:]
        )
        names = [band.dataset.descriptions[band.index - 1] or f"band {band.index}" for band in bands]
        samples = votes = importance = None
        if training and field and suitable:
            with stage(0, 0.1):
                samples = sample_polygons(bands, training, field, suitable, seed)
            # Earth Engine's defaults, which the paper used.
            recipe = ForestRecipe(trees, math.isqrt(len(bands)), bag_share=0.5)
            with stage(0.1, 0.35):
                votes = _held_out_votes(samples, recipe, seed)
            with stage(0.35, 0.4):
                forest, importance, *_ = _grown(samples.table, samples.is_suitable[samples.polygon], recipe, seed)
        else:
            forest = _stored_forest(model or "", names)
        if model_draft:
            write_model(model_draft, _KIND, {"variables": names}, forest._asdict())

        grid, label = bands[0].grid, BandLabel("Land mask", classes={0: tr("Unsuitable"), 1: tr("Suitable")})
        step, cells = -(-max(grid.rows, grid.cols) // _OVERVIEW_SIDE), np.zeros(2, dtype=np.int64)
        overview = np.full((-(-grid.rows // step), -(-grid.cols // step)), np.nan, dtype=np.float32)

        def blocks() -> Iterator[tuple[Window, Array, Array]]:
            for window, shares in map_tiles(bands[0], lambda tile: _shares(forest, bands, tile), 0, 512):
                mask = np.where(np.isnan(shares), np.uint8(BYTE_NODATA), shares >= threshold)
                cells[:] += np.bincount(mask.ravel(), minlength=2)[:2]
                small = mask[-window.top % step :: step, -window.left % step :: step]
                corner = Window(-(-window.top // step), -(-window.left // step), *small.shape)
                overview[corner.inside(Window(0, 0, 0, 0))] = np.where(small == BYTE_NODATA, np.nan, small)
                yield window, mask, shares

        with stage(0.4, 1):
            write_two_geotiffs(
                (draft, probability_draft), grid, blocks(), ([label], [BandLabel("Probability of suitable ground")])
            )
        share = float(cells[1] / max(cells.sum(), 1))
        layers = {tr("Composite"): bands[0].name, tr("Training polygons"): training and vector_source(training)}
        settings = {
            **names_if(show_coordinates, layers),
            "SUITABLE": f"{field}: {suitable}" if training else None,
            "TREES": len(forest.roots),
            "THRESHOLD": threshold,
        }
        accepted = None if votes is None else votes >= threshold
        if report_draft:
            mask_report(share, overview, samples, accepted, names, importance, settings).save(report_draft)
    figures = accuracies(samples, accepted)
    known = tr(" Held-out accuracy is {:.1%}.").format(figures["accuracy"]) if figures["accuracy"] is not None else ""
    log.info(tr("{:.0%} of the ground is suitable.{}").format(share, known))
    return Result(figures, suitable_share=share, legends={"output": label.legend(), "probability": Legend(0, 1)})


def _shares(forest: Forest, bands: list[Band], tile: Tile) -> tuple[Window, Array]:
    columns = np.stack([tile.values, *(band.read(tile.window) for band in bands[1:])]).reshape(len(bands), -1)
    shares = np.where(np.isfinite(columns).all(axis=0), forest.votes(columns), np.nan)
    return tile.window, shares.astype(np.float32).reshape(tile.values.shape)


def _grown(table: Array, truth: Array, recipe: ForestRecipe, seed: int) -> GrownForest:
    """A forest from all cells of the rarer kind of ground, and from not too many of the other."""
    rng, kinds = np.random.default_rng(seed), (np.flatnonzero(truth), np.flatnonzero(~truth))
    rows = np.concatenate([rng.permutation(kind)[: _MOST_IMBALANCE * min(map(len, kinds))] for kind in kinds])
    return grow_forest(table[rows], truth[rows], recipe, seed)


def _held_out_votes(samples: Samples, recipe: ForestRecipe, seed: int) -> Array | None:
    """Each cell's votes from a forest that saw none of its polygon."""
    sizes, fold_of = np.bincount(samples.polygon, minlength=len(samples.values)), np.zeros(len(samples.values), int)
    for wanted in (True, False):
        own = (samples.is_suitable == wanted) & (sizes > 0)
        if own.sum() < 2:
            log.warning(tr("Accuracy cannot be measured with one polygon of a kind. Draw several of each."))
            return None
        fold_of[own] = deal_into_folds(sizes[own], _FOLDS)
    folds, truth, votes = fold_of[samples.polygon], samples.is_suitable[samples.polygon], np.empty(len(samples.table))
    for fold in np.unique(folds):
        with stage(fold / _FOLDS, (fold + 1) / _FOLDS):
            forest = _grown(samples.table[folds != fold], truth[folds != fold], recipe, seed).forest
        votes[folds == fold] = forest.predict(samples.table[folds == fold])
    return votes


def _stored_forest(path: AnyPath, names: list[str]) -> Forest:
    header, arrays = read_model(path, _KIND)
    try:
        forest, variables = Forest(**arrays), [str(name) for name in header["variables"]]
    except (KeyError, TypeError) as error:
        raise damaged_model(path) from error
    if not forest.is_sound(len(variables)):
        raise damaged_model(path)
    if variables != names:
        raise FieldwalkerError(
            tr(
                "The model learned from {}, but the composite has {}. Make the composite as before, or train "
                "on this one."
            ).format(", ".join(variables), ", ".join(names))
        )
    return forest
