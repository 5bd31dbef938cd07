"""From candidates and known mounds to a model and its report."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_choice, check_range
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.common.verdicts import SEARCH_FIELD, UNSURE
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.sources import RasterInput, VectorInput, paths_of, vector_source
from fieldwalker.core.geo.vectors import Features, column_names, read_features
from fieldwalker.core.learning.folds import group_of_nearest, numbered, spatial_groups
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.tuning import SELECTIONS
from fieldwalker.core.mounds.attachments import attached_variables
from fieldwalker.core.mounds.losses import count_losses
from fieldwalker.core.mounds.model import MoundModel, variable_table
from fieldwalker.core.mounds.presets import METHODS, method_of, searches_of, working_dem
from fieldwalker.core.mounds.report import training_report
from fieldwalker.core.mounds.sweeps import SWEEPS, peak_window_table, training_size_table
from fieldwalker.core.mounds.validation import Plan, TrainingSet, cross_validate
from fieldwalker.core.parameters import MatchingDistance, OneOf, Preset, Range, Seed, checked
from fieldwalker.core.reports.evaluation import finding
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import Area, area_with_heights, ground_is_lost, searched_area
from fieldwalker.core.survey.labels import fields_among, is_reviewed, keep_searched, read_labels
from fieldwalker.core.survey.matching import pairs_by_distance
from fieldwalker.core.survey.merging import is_drawn
from fieldwalker.core.survey.search import Searched, corners_of

_FEWEST_MOUNDS = 3
_REGIONS_PER_FOLD = 4


@checked
def train_forest(
    candidates: VectorInput,
    labels: VectorInput,
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    dem: RasterInput | None = None,
    group_field: str | None = None,
    uncertain: VectorInput | None = None,
    distance: MatchingDistance = 10.0,
    folds: Annotated[int, Range(2, 100)] = 5,
    preset: Preset | None = None,
    trees: int | None = None,
    sample_size: int | None = None,
    mtry: int | None = None,
    node_size: int = 1,
    selection: Annotated[str, OneOf(SELECTIONS)] = "none",
    tune: bool = False,
    sweeps: Sequence[Literal["training_size", "peak_window"]] | None = None,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Train a forest and return its cross-validated figures.

    Every candidate away from `labels` and `uncertain` counts as no mound. Labels off the searched ground are
    left out. With `dem`, the report says at which step others were lost. `preset` is by default the candidates'.
    `selection` and `tune` are repeated inside each fold. `sweeps` are experiments of the paper, for the report.
    That has a map and the layers' names only with `show_coordinates`.
    """
    for sweep in (sweeps := sweeps or ()):
        check_choice("SWEEPS", sweep, SWEEPS)
    if (sweeps and not report) or ("peak_window" in sweeps and not dem):
        raise FieldwalkerError(tr("SWEEPS needs REPORT, and its peak windows need the DEM as INPUT. Set them."))
    searches = searches_of(candidates)
    if not searches:
        raise FieldwalkerError(
            tr("{} holds no candidates. Check its filter and selection.").format(vector_source(candidates))
        )
    settings = searches[0].search.settings
    method = method_of(settings)
    meanings = {**method.variables, **attached_variables(column_names(candidates))}
    variables = list(meanings)
    recipe = _recipe(
        preset or method.preset, trees, sample_size, mtry, node_size, len(variables) - len(method.variables)
    )
    plan = Plan(recipe, seed, selection, tune)

    with ExitStack() as stack:
        ground = (
            working_dem(stack.enter_context(open_dem(dem, for_earthworks=True)), method, settings["cell_size"])
            if dem
            else None
        )
        protect_inputs(
            [*paths_of(candidates, labels, uncertain), *(ground.band.files if ground else ())], [output, report]
        )
        draft = stack.enter_context(staged(output))
        report_draft = stack.enter_context(staged_if_given(report))

        # A group field belongs to the labels, or failing that to the candidates, as a merge leaves it.
        grouping = [group_field] if group_field else []
        of_candidates = [] if fields_among(labels, *grouping) else fields_among(candidates, *grouping)
        found = read_features(candidates, [*variables, SEARCH_FIELD, *of_candidates])
        found = found[~is_drawn(found)]
        area, known = (
            _searched_area(candidates, searches, ground),
            read_labels(labels, [] if of_candidates else grouping),
        )
        known = keep_searched(known, area.holds(known), area.place, area.crs)
        found = found.in_metres().in_place_order()
        known = known.to_crs(found.crs).in_place_order()

        own, doubtful = method.pair_up(found, known, distance)
        positive = np.isin(np.arange(len(found)), own)
        log.info(
            tr("{} of {} labels have a candidate, among {:,} candidates.").format(
                np.sum(own >= 0), len(known), len(found)
            )
        )
        losses = count_losses(known, np.flatnonzero(own < 0), method, ground, distance)
        _check_enough(int(positive.sum()), losses)
        excused = np.zeros(len(found), dtype=bool)
        # Finds that nobody has ruled on may be mounds. Rejected ones are counter-examples, like all other candidates.
        for layer in [*([uncertain] if uncertain else []), *([labels] if is_reviewed(labels) else [])]:
            doubts = read_labels(layer, verdicts=(UNSURE, "")).to_crs(found.crs)
            excused[pairs_by_distance(found, doubts, distance).finds] = True
        usable = positive | ~(excused | np.isin(np.arange(len(found)), doubtful))
        groups, label_groups = _regions(found, known, own, group_field, folds, seed)
        table = variable_table(found, variables)
        data = TrainingSet(found, table, positive, usable, excused, groups, known, label_groups, area.km2)

        with stage(0.05, 0.3 if sweeps else 0.9):
            with stage(0, 0.82):
                validation = cross_validate(data, plan, folds, distance)
            with stage(0.82, 1):
                grown, columns, recipe = data.grow(True, plan)
        used = {variables[index]: meanings[variables[index]] for index in columns}
        log.info(
            tr("The forest has {} trees and uses {} of {} variables.").format(recipe.trees, len(used), len(variables))
        )
        MoundModel(grown.forest, list(used), settings, validation.threshold).save(draft)
        if report_draft:
            inputs = {
                tr("Candidates"): vector_source(candidates),
                tr("Labels"): vector_source(labels),
                tr("Regions from"): group_field,
            }
            choices = {"DISTANCE": distance, "SEED": seed} | {name.upper(): value for name, value in settings.items()}
            choices |= {"SELECTION": selection, "TUNE": tr("yes") if tune else tr("no")}
            choices = names_if(show_coordinates, inputs) | choices
            page = training_report(data, validation, grown, used, recipe, losses, choices, seed, show_coordinates)
            tables = list(page.tables)
            if "training_size" in sweeps:
                with stage(0.3, 0.9):
                    tables.append(training_size_table(data, plan, folds, distance))
            if "peak_window" in sweeps and ground:
                with stage(0.9, 1):
                    tables.append(peak_window_table(ground, known, distance))
            replace(page, tables=tables).save(report_draft)
    log.info(finding(validation.evaluation, tr("In cross-validation the forest")))
    return Result(
        validation.evaluation.figures()
        | {
            "best_threshold": validation.threshold,
            "oob_error": grown.out_of_bag_error,
            "labels_with_candidate": int(np.sum(own >= 0)),
        }
    )


def _recipe(
    preset: str, trees: int | None, sample_size: int | None, mtry: int | None, node_size: int, attached: int
) -> ForestRecipe:
    check_choice("PRESET", preset, METHODS)
    recipe: ForestRecipe = METHODS[preset].recipe
    if trees is not None:
        check_range("TREES", trees, 10, 10_000)
    if sample_size is not None:
        check_range("SAMPLE_SIZE", sample_size, 20, 20_000)
    if mtry is not None:
        check_range("MTRY", mtry, 1, 2000)
    check_range("NODE_SIZE", node_size, 1, 1000)
    # Among many attached variables, a split must try more to meet a useful one.
    usual = max(recipe.variables_per_split, math.isqrt(attached) if preset != "paper" else 0)
    recipe = replace(recipe, variables_per_split=mtry or usual, node_size=node_size)
    return replace(recipe, trees=trees or recipe.trees, hypercube_rows=sample_size or recipe.hypercube_rows)


def _searched_area(candidates: VectorInput, searches: list[Searched], dem: Dem | None) -> Area:
    """The DEM's heights stand in for the ground of a search that does not say which part of it was seen."""

    def stands_in(each: Searched) -> bool:
        # In a merged layer the DEM speaks for its own search only. Leaving out the others' labels would teach the
        # forest that their mounds are none.
        is_own = len(searches) == 1 or (dem is not None and each.search.corners == corners_of(dem))
        return is_own and (each.shape is None or not each.is_exact)

    if dem is not None and any(map(stands_in, searches)):
        with stage(0, 0.05):
            heights = area_with_heights(dem)
        searches = [
            replace(each, shape=heights.shape, crs=heights.crs) if stands_in(each) else each for each in searches
        ]
    if (area := searched_area(searches)) is None:
        raise ground_is_lost(candidates, tr("Give the DEM as INPUT, or find the candidates again."))
    return area


def _check_enough(mounds: int, losses: dict[str, int]) -> None:
    for step, count in losses.items():
        if count:
            log.warning(tr("{} label(s) lost at the step '{}'.").format(count, step))
    if mounds < _FEWEST_MOUNDS:
        raise FieldwalkerError(
            tr(
                "Only {} label(s) have a candidate, and training needs at least {}. Add labels, or find "
                "candidates again with size limits that fit your mounds."
            ).format(mounds, _FEWEST_MOUNDS)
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
