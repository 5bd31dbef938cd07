"""From factor rasters and known sites to a susceptibility map."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, vector_source
from fieldwalker.core.geo.vector_output import table_of
from fieldwalker.core.parameters import OneOf, Preset, Range, Seed, checked
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result
from fieldwalker.core.sites.classify import write_classes
from fieldwalker.core.sites.models import METHODS
from fieldwalker.core.sites.prediction import PredictionSettings, SitePrediction
from fieldwalker.core.sites.stack import FactorStack, open_stack
from fieldwalker.core.sites.study import USUAL_FOOTPRINTS, ClassCount, Footprint, Study
from fieldwalker.core.survey.labels import read_labels


@checked
def map_susceptibility(
    factors: Sequence[RasterInput],
    sites: VectorInput,
    output: AnyPath,
    classes: AnyPath | None = None,
    report: AnyPath | None = None,
    ratios: AnyPath | None = None,
    weights: AnyPath | None = None,
    *,
    mask: AreaInput | None = None,
    method: Annotated[str, OneOf(METHODS)] = "entropy",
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

    The method follows Abou Diwan (2025). Open water is left out.

    Args:
        factors: One raster or several. Every band is a factor, and all are brought to the first one's grid.
        sites: The known sites, as points or outlines.
        output: The GeoTIFF to write of the index. Higher is more likely, but it is not a probability.
        classes: A GeoTIFF to write of the index in five classes, or None.
        report: An HTML file to write that compares all methods and runs further checks, or None.
        ratios, weights: Tables to write, with a row for each class and for each factor, or None.
        mask: The surveyed area, as polygons or a raster that is 0 or nodata outside. If None, all cells count.
        method: How the classes of the factors are scored.
        preset: `default` counts sites and draws ratios towards 1. `paper` counts cells and leaves ratios as they are.
        footprint: The width in cells of a site that is a point. If None, it is 1, or 4 with the preset `paper`.
        class_count: The number of classes of a continuous factor.
        class_rule: How the index is cut into five classes.
        folds: The number of folds of the cross-validation.
        block_size: The width of the held-out blocks in metres. If None, the area is cut into about 25.
        simulations: How many sets of random sites the report compares with the real ones.
        show_coordinates: Whether the report may name layers and files, which can give a place away.
        seed: The seed of the sample, the folds and the simulations.

    Returns:
        The figures `auc`, its 95% limits `auc_low` and `auc_high`, and `gain`, all on held-out blocks. The gain is
        Kvamme's for the best 10% of the area, or None if no site lies there.

    Example:
        result = fw.map_susceptibility("factors.tif", "labels.gpkg", "index.tif", classes="index_classes.tif")
        print(result.auc)
    """
    settings = PredictionSettings(METHODS[method](preset), class_rule, folds, block_size, seed)
    with open_stack(factors, mask) as stack, Outputs(stack, sites) as outputs:
        draft, classes_draft, report_draft = outputs.file(output), outputs.file(classes), outputs.file(report)
        ratios_target, weights_target = outputs.layer(ratios), outputs.layer(weights)
        with stage(0, 0.4):
            width = footprint or USUAL_FOOTPRINTS[preset]
            study = Study.of(stack, read_labels(sites), footprint=width, class_count=class_count, seed=seed)
        prediction = SitePrediction.of(study, settings)
        for warning in (*study.water_warnings(), *study.correlation_warnings()):
            log.warning(warning)
        with stage(0.45, 0.8):
            legends = _write_map(draft, classes_draft, stack, prediction)
        if ratios_target:
            ratios_target.write([table_of(prediction.class_rows())], None)
        if weights_target:
            weights_target.write([table_of(prediction.factor_rows())], None)
        if report_draft:
            # Imported here, since only the report needs Matplotlib.
            from fieldwalker.core.sites.report import susceptibility_report

            shown = prediction if show_coordinates else replace(prediction, study=study.without_file_names())
            names = names_if(show_coordinates, {tr("Sites"): vector_source(sites)})
            inputs = {**names, "METHOD": method, "FOOTPRINT": footprint, "CLASS_COUNT": class_count}
            with stage(0.8, 1):
                susceptibility_report(shown, draft, inputs, simulations).save(report_draft)
    log.info(prediction.summary)
    auc, gain = prediction.auc, None if math.isnan(prediction.gain.value) else prediction.gain.value
    return Result(auc=auc.value, auc_low=auc.low, auc_high=auc.high, gain=gain, legends=legends)


def _write_map(
    index_path: Path, classes_path: Path | None, stack: FactorStack, prediction: SitePrediction
) -> dict[str, Legend]:
    def block(window: Window, values: Array, valid: Booleans) -> tuple[Window, Array]:
        return window, np.where(valid, prediction.model.predict(values), np.float32(np.nan))

    with stage(0, 0.7):
        blocks = replace(stack, left_out=prediction.study.water).map(block)
        label = BandLabel(f"Susceptibility ({prediction.settings.estimator.title})")
        write_geotiff(index_path, stack.grid, blocks, [label])
    legends = {"output": Legend(*np.quantile(prediction.background_index, [0.02, 0.98]).tolist())}
    if classes_path:
        with open_stack([index_path], guess_categories=False) as index, stage(0.7, 1):
            legends["classes"] = write_classes(classes_path, index, prediction.levels, "Susceptibility").legend()
    return legends
