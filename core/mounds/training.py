"""From candidates and known mounds to a model and its report."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput, vector_source
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.tuning import SELECTIONS
from fieldwalker.core.mounds.model import MoundModel
from fieldwalker.core.mounds.presets import METHODS, method_of, searches_of, working_dem
from fieldwalker.core.mounds.report import held_out_summary, training_report
from fieldwalker.core.mounds.sweeps import SWEEPS, peak_window_table, training_size_table
from fieldwalker.core.mounds.training_set import Pairing, read_training_set
from fieldwalker.core.mounds.validation import Plan, TrainedForest
from fieldwalker.core.parameters import MatchingDistance, OneOf, Range, Seed, checked
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result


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
    preset: Annotated[str, OneOf(METHODS)] | None = None,
    trees: Annotated[int, Range(10, 10_000)] | None = None,
    sample_size: Annotated[int, Range(20, 20_000)] | None = None,
    mtry: Annotated[int, Range(1, 2000)] | None = None,
    node_size: Annotated[int, Range(1, 1000)] = 1,
    selection: Annotated[str, OneOf(SELECTIONS)] = "none",
    tune: bool = False,
    sweeps: Annotated[Sequence[str], OneOf(SWEEPS)] | None = None,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Train a random forest to tell known mounds from all other candidates.

    Args:
        candidates: From `find_candidates`.
        labels: The known mounds, as points or polygons. Those off the searched ground are left out.
        output: The model file.
        report: An HTML file with the held-out accuracy and what the forest goes by.
        dem: The candidates' terrain model. With it, the report says at which step each label was lost.
        group_field: The field that names each mound's region. If None, mounds are clustered by place.
        uncertain: Sites whose candidates count as neither mound nor counter-example.
        distance: The metres within which a candidate matches a label.
        folds: How many times a share of the regions is held out.
        preset: The kind of forest. If None, that of the candidates.
        trees, sample_size, mtry: The number of trees, of rows in a Latin hypercube, and of variables tried at each
            split. If None, the preset chooses.
        node_size: The fewest rows in a leaf.
        selection, tune: How to select variables, and whether to tune the forest. Both are repeated in each fold.
        sweeps: Experiments of Niculiță (2020) to add to the report.
        show_coordinates: Whether the report has a map and the layers' names.
        seed: The same seed gives the same model.

    Returns:
        The held-out figures of a `Score`, and `best_threshold`, `oob_error` and `labels_with_candidate`.

    Example:
        figures = fw.train_forest("candidates.gpkg", "labels.gpkg", "forest.fwmodel", trees=100)
    """
    sweeps = sweeps or ()
    if (sweeps and not report) or ("peak_window" in sweeps and not dem):
        raise FieldwalkerError(tr("SWEEPS needs REPORT, and the peak windows also need INPUT. Set them."))
    if not (searches := searches_of(candidates)):
        text = tr("{} contains no candidates. Check its filter and selection.")
        raise FieldwalkerError(text.format(vector_source(candidates)))
    settings = searches[0].record.settings
    method = method_of(settings)
    with ExitStack() as opened:
        terrain = opened.enter_context(open_dem(dem, for_earthworks=True)) if dem else None
        terrain = terrain and working_dem(terrain, method, settings["cell_size"])
        outputs = opened.enter_context(Outputs(candidates, labels, uncertain, terrain))
        draft, report_draft = outputs.file(output), outputs.file(report)

        pairing = Pairing(method, distance, group_field, folds, seed)
        data = read_training_set(candidates, searches, labels, uncertain, terrain, pairing)
        usual = _usual_recipe(preset or method.preset, extra_variables=len(data.meanings) - len(method.variables))
        given = {"trees": trees, "hypercube_rows": sample_size, "variables_per_split": mtry, "node_size": node_size}
        recipe = replace(usual, **{name: value for name, value in given.items() if value})  # type: ignore[arg-type]
        plan = Plan(recipe, seed, selection, tune)
        with stage(0.05, 0.3 if sweeps else 0.9):
            trained = TrainedForest.on(data, plan, folds, distance)
        grown, validation = trained.learned.grown, trained.validation
        text = tr("The forest has {} trees and uses {} of {} variables.")
        log.info(text.format(trained.learned.recipe.trees, len(trained.meanings), len(data.meanings)))
        MoundModel(grown.forest, list(trained.meanings), settings, validation.threshold).save(draft)

        if report_draft:
            names = {tr("Candidates"): vector_source(candidates), tr("Examples"): vector_source(labels)}
            shown = names_if(show_coordinates, names | {tr("Regions from"): group_field})
            shown |= {"DISTANCE": distance, "SEED": seed} | {name.upper(): value for name, value in settings.items()}
            shown |= {"SELECTION": selection, "TUNE": tr("yes") if tune else tr("no")}
            tables = []
            if "training_size" in sweeps:
                with stage(0.3, 0.9):
                    tables.append(training_size_table(data, plan, folds, distance))
            if "peak_window" in sweeps and terrain:
                with stage(0.9, 1):
                    tables.append(peak_window_table(terrain, data.labels, distance))
            training_report(trained, tables, shown, seed, shows_map=show_coordinates).save(report_draft)
    log.info(held_out_summary(validation))
    return Result(
        validation.evaluation.figures(),
        best_threshold=validation.threshold,
        oob_error=grown.out_of_bag_error,
        labels_with_candidate=len(data.labels) - sum(data.lost.values()),
    )


def _usual_recipe(preset: str, extra_variables: int) -> ForestRecipe:
    recipe: ForestRecipe = METHODS[preset].recipe
    if preset == "paper":
        return recipe
    # Among many extra variables, a split must try more to meet a useful one.
    return replace(recipe, variables_per_split=max(recipe.variables_per_split, math.isqrt(extra_variables)))
