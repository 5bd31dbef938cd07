"""From factor rasters and known sites to a susceptibility map."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, cast

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.geo.vector_output import table_of
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.parameters import OneOf, Preset, Range, Seed, checked
from fieldwalker.core.results import Result
from fieldwalker.core.sites.ensemble import EnsembleModel
from fieldwalker.core.sites.factor_choice import bands_but, with_terrain_factors
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.next_survey import places_to_survey
from fieldwalker.core.sites.prediction import PredictionSettings, SitePrediction, figures_of, skill_in_words
from fieldwalker.core.sites.saved_model import SavedModel
from fieldwalker.core.sites.site_map import SiteMap
from fieldwalker.core.sites.stack import open_stack
from fieldwalker.core.sites.study import USUAL_FOOTPRINTS, ClassCount, Footprint, Study
from fieldwalker.core.survey.labels import read_labels


@checked
def map_susceptibility(
    factors: Sequence[RasterInput] | None = None,
    sites: VectorInput | None = None,
    output: AnyPath | None = None,
    classes: AnyPath | None = None,
    report: AnyPath | None = None,
    ratios: AnyPath | None = None,
    weights: AnyPath | None = None,
    *,
    dem: RasterInput | None = None,
    streams: VectorInput | None = None,
    mask: AreaInput | None = None,
    surveyed: AreaInput | None = None,
    effort: AreaInput | None = None,
    leave_out: str | None = None,
    method: Annotated[str, OneOf(METHODS)] = "ensemble",
    clustering: bool = True,
    model: AnyPath | None = None,
    model_output: AnyPath | None = None,
    next_survey: AnyPath | None = None,
    preset: Preset = "default",
    footprint: Footprint | None = None,
    class_count: ClassCount = 10,
    class_rule: Literal["jenks", "quantile", "equal"] = "jenks",
    folds: Annotated[int, Range(2, 50)] = 5,
    block_size: Annotated[float, Range(1, 1e7)] | None = None,
    simulations: Annotated[int, Range(0, 10_000)] = 100,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Map where sites like the known ones are likely, and test the map on blocks that it was not fitted to.

    Open water is left out.

    Args:
        factors: Rasters, of which every band is a factor. All are brought to the first one's grid, or to the DEM's.
        sites: The known sites, as points or outlines. With `model` they only test it, and may be None.
        output: The GeoTIFF to write. Band 1 is the index: higher is more likely, but it is not a probability.
        classes: A GeoTIFF to write of the index in five classes, or None.
        report: An HTML file to write that compares all methods and runs further checks, or None.
        ratios, weights: Tables to write, with a row for each class and for each factor, or None.
        dem: A terrain model whose `site_factors` are used, before any other factors.
        streams: The water for those. If None, streams are derived from the DEM.
        mask: The area to map, as polygons or a raster that is 0 or nodata outside. If None, all cells are mapped.
        surveyed: Where people have looked, in the same form. The model learns there. If None, it is the mask.
        effort: How much each place was looked at: a layer of all records, or a raster of weights.
        leave_out: Factors not to use, by name or number, with semicolons between.
        method: `ensemble` averages splines, Maxent and trees. `entropy` and `ratio` follow Abou Diwan (2025).
        clustering: Whether the ensemble also uses the density of known sites nearby. Its map then shows where they lie.
        model: A saved model to apply, instead of learning one.
        model_output: A file to save the model to. It holds terrain alone.
        next_survey: A layer to write of the places where a survey would teach the ensemble most.
        preset: `default` counts sites and draws ratios towards 1. `paper` counts cells, leaves ratios as they are,
            and takes `entropy` in place of the ensemble.
        footprint: The width in cells of a site that is a point. If None, it is 1, or 4 with the preset `paper`.
        class_count: The number of classes of a continuous factor.
        class_rule: How the index is cut into five classes.
        folds: The number of folds of the cross-validation.
        block_size: The width of the held-out blocks in metres. If None, the area is cut into about 25.
        simulations: How many sets of random sites the report compares with the real ones.
        show_coordinates: Whether the report may draw the clustering, and name layers and files.
        seed: The seed of the sample, the folds and the simulations.

    Returns:
        The figures `auc`, its 95% limits `auc_low` and `auc_high`, and `gain`, all on held-out blocks. The gain is
        Kvamme's for the best 10% of the area, or None if no site lies there. `terrain_auc` is without clustering.
        `outside_share` is the share of the map where a factor lies outside what the model has seen.

    Example:
        result = fw.map_susceptibility("factors.tif", "labels.gpkg", "index.tif", classes="index_classes.tif")
        print(result.auc)
    """
    saved = SavedModel.load(model) if model else None
    if saved:
        method, preset = saved.method, cast(Preset, saved.preset)
    elif preset == "paper" and method == "ensemble":
        method = "entropy"
        log.info(tr("The preset 'paper' has no ensemble, so the method is 'entropy'."))
    _refuse_what_cannot_be(output, sites, saved, method, has_tables=bool(ratios or weights), has_next=bool(next_survey))
    choose = saved.bands_among if saved else partial(bands_but, leave_out or "")
    with ExitStack() as opened:
        with stage(0, 0.2 if dem else 0):
            of_dem = with_terrain_factors(
                factors or [], dem, streams=streams, mask=None if surveyed else mask, preset=preset
            )
            stack = opened.enter_context(open_stack(opened.enter_context(of_dem), mask, choose=choose))
        outputs = opened.enter_context(Outputs(stack, factors, dem, sites, streams, surveyed, effort, model))
        draft, classes_draft = outputs.file(cast(AnyPath, output)), outputs.file(classes)
        report_draft, model_draft = outputs.file(report), outputs.file(model_output)
        ratios_target, weights_target, next_target = (
            outputs.layer(ratios),
            outputs.layer(weights),
            outputs.layer(next_survey),
        )
        looked_at = opened.enter_context(open_mask(surveyed, stack.grid)) if surveyed else None

        study = prediction = None
        if sites is not None:
            with stage(0.2, 0.4):
                width, ground = footprint or USUAL_FOOTPRINTS[preset], replace(stack, mask=looked_at or stack.mask)
                study = Study.of(
                    ground,
                    labels := read_labels(sites),
                    footprint=width,
                    class_count=class_count,
                    seed=seed,
                    effort=effort,
                )
        if study and not saved:
            uses_clustering = clustering and method == "ensemble"
            prediction = SitePrediction.of(
                study, PredictionSettings(METHODS[method](preset), class_rule, folds, block_size, seed, uses_clustering)
            )
            saved = SavedModel.of(study, prediction.model, method, preset)
        saved, neighbours = cast(SavedModel, saved), prediction.clustering if prediction else None
        with stage(0.45, 0.55):
            if prediction and not (surveyed or effort):
                site_map = SiteMap.of_study(stack, saved, neighbours, prediction.study)
            else:
                site_map = SiteMap.beyond(stack, saved, neighbours, study.crs if study else None, seed)
        for warning in (*(prediction.warnings() if prediction else ()), *site_map.warnings()):
            log.warning(warning)
        with stage(0.55, 0.8):
            legends, overview = site_map.write(draft, classes_draft, class_rule)
        if model_draft:
            saved.save(model_draft)
        if next_target:
            next_target.write([places_to_survey(site_map, cast(EnsembleModel, saved.model), looked_at)], "Point")
        if prediction and ratios_target:
            ratios_target.write([table_of(prediction.class_rows())], None)
        if prediction and weights_target:
            weights_target.write([table_of(prediction.factor_rows())], None)
        summary, figures = _outcome(site_map, study, prediction)
        if report_draft:
            # Imported here, since only the report needs Matplotlib.
            from fieldwalker.core.sites.report import Shown, applied_report, fitted_report

            layers = {
                "INPUT": dem,
                "SITES": sites,
                "STREAMS": streams,
                "MASK": mask,
                "SURVEYED": surveyed,
                "EFFORT": effort,
                "MODEL": model,
            }
            inputs = {"METHOD": method, "PRESET": preset, "CLASS_RULE": class_rule, "SEED": seed}
            shown = Shown(site_map, overview, class_rule, show_coordinates, layers, inputs)
            with stage(0.8, 1):
                if prediction and sites is not None:
                    more = {"LEAVE_OUT": leave_out, "FOOTPRINT": width, "CLASS_COUNT": class_count}
                    counts = len(read_features(sites)), len(labels)
                    fitted_report(shown, prediction, counts, more, simulations).save(report_draft)
                else:
                    applied_report(shown, summary).save(report_draft)
    log.info(summary)
    return Result(figures, outside_share=float(site_map.is_new.any(axis=0).mean()), legends=legends)


def _refuse_what_cannot_be(
    output: AnyPath | None,
    sites: VectorInput | None,
    saved: SavedModel | None,
    method: str,
    *,
    has_tables: bool,
    has_next: bool,
) -> None:
    if not output:
        raise FieldwalkerError(tr("{} is not set. Give it a value.").format("OUTPUT"))
    if sites is None and not saved:
        raise FieldwalkerError(tr("SITES is not set. Give the known sites, or a saved MODEL."))
    if saved and has_tables:
        raise FieldwalkerError(tr("RATIOS and WEIGHTS come from learning a model. Leave them empty, or MODEL."))
    if has_next and method != "ensemble":
        raise FieldwalkerError(
            tr("Only the ensemble knows where it is unsure. Choose it as METHOD, or leave NEXT_SURVEY empty.")
        )


def _outcome(site_map: SiteMap, study: Study | None, prediction: SitePrediction | None) -> tuple[str, dict[str, Any]]:
    """How well the map does, in words and in figures."""
    if prediction:
        (auc, gain), summary = prediction.figures(), prediction.summary
        by_terrain = prediction.figures(is_terrain_alone=True)[0]
    elif study:
        read = site_map.saved.reader(site_map.stack.labels)
        auc, gain = figures_of(lambda values: site_map.saved.model.predict(read(values)[0]), study)
        by_terrain, summary = auc, skill_in_words(tr("With the saved model and the given sites"), auc, gain)
    else:
        auc = gain = by_terrain = Estimate(math.nan, math.nan, math.nan)
        summary = tr("A saved model made this map. Without known sites here, its skill is not known.")
    figures = dict(zip(("auc", "auc_low", "auc_high"), auc, strict=True)) | {
        "gain": gain.value,
        "terrain_auc": by_terrain.value,
    }
    return summary, {name: None if math.isnan(value) else value for name, value in figures.items()}
