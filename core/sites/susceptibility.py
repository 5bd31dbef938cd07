"""From factors and known sites to a classed susceptibility map."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.layer_target import staged_layer_if_given
from fieldwalker.core.geo.sources import (
    AreaInput,
    RasterInput,
    RasterSource,
    VectorInput,
    paths_of,
    vector_source,
)
from fieldwalker.core.geo.vector_output import table_of
from fieldwalker.core.parameters import (
    OneOf,
    Preset,
    Range,
    Seed,
    checked,
)
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result
from fieldwalker.core.sites.classify import write_classes
from fieldwalker.core.sites.fitted import Fitted
from fieldwalker.core.sites.models import METHODS, Recipe, classify, index_of
from fieldwalker.core.sites.stack import Stack, open_stack
from fieldwalker.core.sites.study import correlation_warnings, gather
from fieldwalker.core.sites.validation import Validator, folds_by_block

_FEWEST_SITES = 5
_USUAL_BLOCKS = 25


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
    footprint: int | None = None,
    class_count: int = 10,
    class_rule: Literal["jenks", "quantile", "equal"] = "jenks",
    folds: Annotated[int, Range(2, 50)] = 5,
    block_size: Annotated[float, Range(1, 1e7)] | None = None,
    simulations: Annotated[int, Range(0, 10_000)] = 100,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Write the index and return its AUC and gain on spatially held-out blocks. The other checks are run for `report`.

    The paper's preset counts site cells and leaves ratios as they are.
    The default counts sites, and shrinks ratios towards 1. The report names layers only with `show_coordinates`.
    """
    recipe = Recipe.of(method, preset)
    with ExitStack() as stack:
        rasters = stack.enter_context(open_stack(factors, mask))
        paths = (output, classes, report, ratios, weights)
        inputs = [*rasters.files, *paths_of(sites)]
        protect_inputs(inputs, paths)
        index_draft = stack.enter_context(staged(output))
        classes_draft, report_draft = (stack.enter_context(staged_if_given(path)) for path in (classes, report))
        ratios_target, weights_target = (
            stack.enter_context(staged_layer_if_given(path, inputs)) for path in (ratios, weights)
        )
        with stage(0, 0.25):
            study = gather(rasters, sites, footprint, preset, class_count, seed)
        rasters = replace(rasters, left_out=study.left_out)
        if study.sites < _FEWEST_SITES:
            raise FieldwalkerError(
                tr("Only {} site(s) lie on the factors, and at least {} are needed. Add sites.").format(
                    study.sites, _FEWEST_SITES
                )
            )
        for warning in (*study.remarks, *correlation_warnings(study)):
            log.warning(warning)
        block_size = block_size or float(f"{1000 * math.sqrt(study.km2 / _USUAL_BLOCKS):.2g}")
        spatial = Validator(study, folds_by_block(study, block_size, folds, seed), class_rule)
        with stage(0.25, 0.45):
            fitted = Fitted.of(rasters, study, recipe, spatial)
        with stage(0.45, 0.7):
            _write_index(rasters, fitted, index_draft)
        legends = {"output": Legend(*np.quantile(fitted.index, [0.02, 0.98]).tolist())}
        if classes_draft:
            with open_stack([RasterSource(str(index_draft))], guess_categories=False) as written, stage(0.7, 0.8):
                legends["classes"] = write_classes(written, fitted.levels, "Susceptibility", classes_draft).legend()
        if ratios_target:
            ratios_target.write([table_of(fitted.class_rows())], None)
        if weights_target:
            weights_target.write([table_of(fitted.factor_rows())], None)
        if report_draft:
            # Imported here: Matplotlib takes longer to load than a map takes to make.
            from fieldwalker.core.sites.report import susceptibility_report

            shown = (
                fitted if show_coordinates else replace(fitted, study=study.without_file_names(rasters.names_are_files))
            )
            warnings = [*study.remarks, *correlation_warnings(shown.study)]
            settings = {
                **names_if(show_coordinates, {tr("Sites"): vector_source(sites)}),
                "METHOD": method,
                "PRESET": preset,
                "BLOCK_SIZE": f"{block_size:,.0f} m",
            }
            more = {
                "FOLDS": folds,
                "FOOTPRINT": footprint,
                "CLASS_COUNT": class_count,
                "CLASS_RULE": class_rule,
                "SEED": seed,
            }
            with stage(0.8, 1):
                susceptibility_report(shown, index_draft, warnings, settings | more, folds, simulations, seed).save(
                    report_draft
                )
    log.info(fitted.finding)
    gain = None if math.isnan(fitted.gain.value) else fitted.gain.value
    return Result(auc=fitted.auc.value, auc_low=fitted.auc.low, auc_high=fitted.auc.high, gain=gain, legends=legends)


def _write_index(rasters: Stack, fitted: Fitted, path: Path) -> None:
    def block(window: Window, values: Array, valid: Array) -> tuple[Window, Array]:
        index = index_of(fitted.tables, classify(fitted.classings, values))
        return window, np.where(valid, index, np.float32(np.nan))

    write_geotiff(
        path, rasters.grid, rasters.map(block), [BandLabel(f"Susceptibility ({METHODS[fitted.recipe.method]})")]
    )
