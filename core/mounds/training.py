"""From candidates and known mounds to a model and its report."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import AnyPath, protect_inputs, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.checks import check_choice, check_range, check_seed
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.sources import RasterInput, VectorInput, paths_of, vector_source
from fieldwalker.core.geo.vectors import Features, column_names, read_features
from fieldwalker.core.learning.folds import group_of_nearest, numbered, spatial_groups
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.labels import keep_searched, read_labels
from fieldwalker.core.learning.matching import pairs_by_distance
from fieldwalker.core.learning.search import Search, within_searches
from fieldwalker.core.mounds.losses import count_losses
from fieldwalker.core.mounds.model import MoundModel, variable_table
from fieldwalker.core.mounds.presets import METHODS, method_of, searches_of, working_dem
from fieldwalker.core.mounds.report import training_report
from fieldwalker.core.mounds.validation import TrainingSet, cross_validate
from fieldwalker.core.reports.evaluation import finding

_FEWEST_MOUNDS = 3
_REGIONS_PER_FOLD = 4


def train_forest(
    candidates: VectorInput,
    labels: VectorInput,
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    dem: RasterInput | None = None,
    group_field: str | None = None,
    uncertain: VectorInput | None = None,
    distance: float = 10.0,
    folds: int = 5,
    preset: str | None = None,
    trees: int | None = None,
    sample_size: int | None = None,
    seed: int = 1,
) -> dict[str, float | None]:
    """Train a forest and return its cross-validated figures.

    Every candidate away from `labels` and `uncertain` counts as no mound. With `dem`, labels on nodata are
    left out and the report says at which step the others were lost. `preset` is that of the candidates unless given.
    """
    check_range("DISTANCE", distance, 0.1, 1000)
    check_range("FOLDS", folds, 2, 100)
    check_seed(seed)
    searches = searches_of(candidates)
    if not searches:
        raise FieldwalkerError(f"{vector_source(candidates)} holds no candidates. Check its filter and selection.")
    settings = searches[0].settings
    method = method_of(settings)
    recipe = _recipe(preset or method.preset, trees, sample_size)
    variables = list(method.variables)

    with ExitStack() as stack:
        ground = working_dem(stack.enter_context(open_dem(dem)), method, settings["cell_size"]) if dem else None
        protect_inputs(
            [*paths_of(candidates, labels, uncertain), *(ground.band.files if ground else ())], [output, report]
        )
        draft = stack.enter_context(staged(output))
        report_draft = stack.enter_context(staged_if_given(report))

        # A group field belongs to the labels, or failing that to the candidates, as a merge leaves it.
        grouping = [group_field] if group_field else []
        on_candidates = (
            bool(grouping) and group_field not in column_names(labels) and group_field in column_names(candidates)
        )
        found = read_features(candidates, variables + grouping * on_candidates)
        known = _searched_labels(read_labels(labels, grouping * (not on_candidates)), searches, found, ground)
        found = found.in_metres().in_place_order()
        known = known.to_crs(found.crs).in_place_order()

        own, doubtful = method.pair_up(found, known, distance)
        positive = np.isin(np.arange(len(found)), own)
        log.info(f"{np.sum(own >= 0)} of {len(known)} labels have a candidate, among {len(found):,} candidates.")
        losses = count_losses(known, np.flatnonzero(own < 0), method, ground, distance)
        _check_enough(int(positive.sum()), losses)
        excused = np.zeros(len(found), dtype=bool)
        if uncertain:
            excused[pairs_by_distance(found, read_labels(uncertain).to_crs(found.crs), distance).finds] = True
        usable = positive | ~(excused | np.isin(np.arange(len(found)), doubtful))
        groups, label_groups = _regions(found, known, own, group_field, folds, seed)
        km2 = sum(search.km2 for search in searches)
        table = variable_table(found, variables)
        data = TrainingSet(found, table, positive, usable, excused, groups, known, label_groups, km2)

        with stage(0.05, 0.75):
            validation = cross_validate(data, recipe, folds, distance, seed)
        with stage(0.75, 0.9):
            grown = data.grow(True, recipe, seed)
        MoundModel(grown.forest, variables, settings, validation.threshold).save(draft)
        if report_draft:
            inputs = {
                "Candidates": vector_source(candidates),
                "Labels": vector_source(labels),
                "Regions from": group_field,
            }
            choices = {"DISTANCE": distance, "SEED": seed} | {name.upper(): value for name, value in settings.items()}
            training_report(data, validation, grown, method, recipe, losses, inputs | choices).save(report_draft)
    log.info(finding(validation.evaluation, "In cross-validation the forest"))
    return validation.evaluation.figures() | {
        "best_threshold": validation.threshold,
        "oob_error": grown.out_of_bag_error,
        "labels_with_candidate": int(np.sum(own >= 0)),
    }


def _recipe(preset: str, trees: int | None, sample_size: int | None) -> ForestRecipe:
    check_choice("PRESET", preset, METHODS)
    recipe: ForestRecipe = METHODS[preset].recipe
    if trees is not None:
        check_range("TREES", trees, 10, 10_000)
    if sample_size is not None:
        check_range("SAMPLE_SIZE", sample_size, 20, 20_000)
    return replace(recipe, trees=trees or recipe.trees, hypercube_rows=sample_size or recipe.hypercube_rows)


def _searched_labels(labels: Features, searches: list[Search], candidates: Features, dem: Dem | None) -> Features:
    searched = within_searches(searches, labels.to_crs(candidates.crs).centres, candidates.crs)
    labels = keep_searched(labels, searched, candidates.centres, candidates.crs)
    if dem is None:
        return labels
    # In a merged layer the DEM speaks for its own search only. Leaving out the others' labels would teach the forest
    # that their mounds are none.
    own_corners = Search.of(dem, {}, 0).corners
    others = [search for search in searches if search.corners != own_corners] if len(searches) > 1 else []
    searched = dem.covers(labels.centres, labels.crs)
    if others:
        searched |= within_searches(others, labels.to_crs(candidates.crs).centres, candidates.crs)
    return keep_searched(labels, searched, dem.band.grid.corners, dem.crs)


def _check_enough(mounds: int, losses: dict[str, int]) -> None:
    for step, count in losses.items():
        if count:
            log.warning(f"{count} label(s) lost at the step '{step}'.")
    if mounds < _FEWEST_MOUNDS:
        raise FieldwalkerError(
            f"Only {mounds} label(s) have a candidate, and training needs at least {_FEWEST_MOUNDS}. "
            "Add labels, or find candidates again with size limits that fit your mounds."
        )


def _regions(
    candidates: Features, labels: Features, own: Array, field: str | None, folds: int, seed: int
) -> tuple[Array, Array]:
    if field and field not in labels.columns:
        groups = numbered(candidates.columns[field])
        label_groups = group_of_nearest(labels.centres, candidates.centres, groups)
    else:
        label_groups = (
            numbered(labels.columns[field])
            if field
            else spatial_groups(labels.centres, _REGIONS_PER_FOLD * folds, seed)
        )
        groups = group_of_nearest(candidates.centres, labels.centres, label_groups)
    groups[own[own >= 0]] = label_groups[own >= 0]
    return groups, label_groups
