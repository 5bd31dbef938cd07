"""From factor rasters and known sites to a susceptibility map."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal, cast

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.geo.vector_output import table_of
from fieldwalker.core.parameters import OneOf, Preset, Range, Seed, checked
from fieldwalker.core.results import Result
from fieldwalker.core.sites.factor_choice import bands_but, with_terrain_factors
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.next_survey import places_to_survey
from fieldwalker.core.sites.outcome import KnownSites, Outcome
from fieldwalker.core.sites.prediction import PredictionSettings, SitePrediction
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
        log.info(tr("Abou Diwan (2025) has no ensemble, so Shannon's entropy is used as the method."))
    _refuse_what_cannot_be(output, sites, saved, method, has_tables=bool(ratios or weights), has_next=bool(next_survey))
    choose = saved.bands_among if saved else partial(bands_but, leave_out or "")
    settings = PredictionSettings(
        METHODS[method](preset), class_rule, folds, block_size, seed, clustering and method == "ensemble"
    )
    layers = {"INPUT": dem, "SITES": sites, "STREAMS": streams, "MODEL": model}
    layers |= {"MASK": mask, "SURVEYED": surveyed, "EFFORT": effort}
    with (
        with_terrain_factors(
            factors or [], dem, streams=streams, mask=None if surveyed else mask, preset=preset
        ) as rasters,
        open_stack(rasters, mask, choose=choose) as stack,
        open_mask(surveyed, stack.grid) as looked_at,
        Outputs(stack, *layers.values()) as outputs,
    ):
        draft, classes_draft = outputs.file(cast(AnyPath, output)), outputs.file(classes)
        report_draft, model_draft = outputs.file(report), outputs.file(model_output)
        ratios_target, weights_target = outputs.layer(ratios), outputs.layer(weights)
        next_target, known, width = outputs.layer(next_survey), None, footprint or USUAL_FOOTPRINTS[preset]
        if sites is not None:
            ground, labels = replace(stack, mask=looked_at) if surveyed else stack, read_labels(sites)
            with stage(0.2, 0.45):
                study = Study.of(ground, labels, footprint=width, class_count=class_count, seed=seed, effort=effort)
            known = KnownSites(sites, len(labels), study)
        if saved:
            outcome = Outcome.of_applying(saved, known, stack)
        else:
            outcome = Outcome.of_fitting(
                prediction := SitePrediction.of(study, settings), cast(KnownSites, known), method
            )
            for warning in prediction.warnings():
                log.warning(warning)
            for target, rows in ((ratios_target, prediction.class_rows), (weights_target, prediction.factor_rows)):
                if target:
                    target.write([table_of(rows())], None)
        with stage(0.45, 0.55):
            site_map = SiteMap.of(stack, outcome, seed, is_beyond=bool(surveyed or effort))
        for warning in site_map.warnings():
            log.warning(warning)
        with stage(0.55, 0.8):
            legends, overview = site_map.write(draft, classes_draft, class_rule)
        if model_draft:
            outcome.saved.save(model_draft)
        if next_target:
            next_target.write([places_to_survey(site_map, looked_at if surveyed else None)], "Point")
        if report_draft:
            # Imported here, since only the report needs Matplotlib.
            from fieldwalker.core.sites.report import Shown, report_on

            values = {"METHOD": method, "PRESET": preset, "LEAVE_OUT": leave_out, "FOOTPRINT": width}
            values |= {"CLASS_COUNT": class_count, "CLASS_RULE": class_rule, "SEED": seed}
            shown = Shown(site_map, overview, class_rule, show_coordinates, layers, values)
            with stage(0.8, 1):
                report_on(shown, outcome, simulations).save(report_draft)
    log.info(outcome.summary)
    return Result(outcome.figures(), outside_share=site_map.outside_share, legends=legends)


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
        raise FieldwalkerError(tr("SITES is not set. Set it, or set MODEL."))
    if saved and has_tables:
        raise FieldwalkerError(
            tr("RATIOS and WEIGHTS cannot be made from a saved model. Leave them empty, or leave MODEL empty.")
        )
    if has_next and method != "ensemble":
        raise FieldwalkerError(tr("NEXT_SURVEY needs the ensemble. Choose that as METHOD, or leave the output empty."))
