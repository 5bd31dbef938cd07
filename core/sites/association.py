"""Which factors the sites are associated with."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.layer_target import staged_layer
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, paths_of, vector_source
from fieldwalker.core.geo.vector_output import table_of
from fieldwalker.core.parameters import Preset, Seed, checked
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Report, Table, names_if
from fieldwalker.core.results import Result
from fieldwalker.core.sites.classing import Classing
from fieldwalker.core.sites.report import CITATION
from fieldwalker.core.sites.significance import kolmogorov_smirnov, kuiper, permuted_chi_square
from fieldwalker.core.sites.stack import open_stack
from fieldwalker.core.sites.study import Study, class_counts, gather

_LEVEL = 0.05


@checked
def assess_association(
    factors: Sequence[RasterInput],
    sites: VectorInput,
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    mask: AreaInput | None = None,
    preset: Preset = "default",
    footprint: int | None = None,
    class_count: int = 10,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Write a row per factor with its test, in which each site counts once, and the paper's cell-based figure.

    The report names layers only with `show_coordinates`.
    """
    with ExitStack() as stack:
        rasters = stack.enter_context(open_stack(factors, mask))
        inputs = [*rasters.files, *paths_of(sites)]
        protect_inputs(inputs, [output, report])
        target = stack.enter_context(staged_layer(output, inputs))
        with stage(0, 0.5):
            study = gather(rasters, sites, footprint, preset, class_count, seed)
        rasters = replace(rasters, left_out=study.left_out)
        for remark in study.remarks:
            log.warning(remark)
        classings, rng = study.classings(), np.random.default_rng(seed)
        with stage(0.5, 0.9):
            counts = class_counts(rasters, study, classings)
        rows = [_test(study, index, classings[index], cells, rng) for index, cells in enumerate(counts)]
        _add_holm(rows)
        target.write([table_of(rows)], None)
        if report:
            shown = study if show_coordinates else study.without_file_names(rasters.names_are_files)
            shown_rows = [row | {"factor": factor.name} for row, factor in zip(rows, shown.factors, strict=True)]
            settings = {
                **names_if(show_coordinates, {tr("Sites"): vector_source(sites)}),
                "PRESET": preset,
                "FOOTPRINT": footprint,
                "CLASS_COUNT": class_count,
                "SEED": seed,
            }
            remarks = [
                tr(
                    "Association is not cause. The tests treat sites as independent, so clustered sites make p "
                    "too small."
                ),
                *study.remarks,
            ]
            page = Report(
                tr("Sites and factors"),
                _finding(study, shown_rows),
                remarks,
                [_plots(shown, classings)],
                [_table(shown_rows)],
                settings,
                CITATION,
            )
            page.save(stack.enter_context(staged(report)))
    log.info(_finding(study, rows))
    return Result(associated=sum(int(row["p_holm"] < _LEVEL) for row in rows))


def _finding(study: Study, rows: list[dict[str, Any]]) -> str:
    names = [row["factor"] for row in rows if row["p_holm"] < _LEVEL]
    counts = tr("The {:,} sites are associated with {} of {} factors").format(study.sites, len(names), len(rows))
    return counts + (f": {'; '.join(names)}." if names else ".")


def _test(study: Study, index: int, classing: Classing, cells: Array, rng: np.random.Generator) -> dict[str, Any]:
    sites, ground = study.centre_values[index], study.ground[index]
    if classing.is_compass and np.any(sites >= 0) and np.any(ground >= 0):
        sites = sites[sites >= 0]
        name, (statistic, p) = "Kuiper", kuiper(sites, ground[ground >= 0])
    elif classing.is_ordered:
        name, (statistic, p) = "Kolmogorov-Smirnov", kolmogorov_smirnov(sites, ground)
    else:
        name, (statistic, p) = (
            "Permutation chi-square",
            permuted_chi_square(np.bincount(classing(sites), minlength=len(cells)), cells, rng),
        )
    site_cells = np.bincount(classing(study.site_values[index]), study.shares(True), len(cells))
    gap = np.abs(np.cumsum(site_cells / site_cells.sum() - cells / cells.sum())).max()
    own = {
        "factor": study.factors[index].name,
        "test": name,
        "sites": len(sites),
        "statistic": statistic,
        "p": p,
        "p_holm": p,
    }
    return own | {"site_cells": round(site_cells.sum()), "cell_d": gap, "cell_limit": 1.36 / site_cells.sum() ** 0.5}


def _add_holm(rows: list[dict[str, Any]]) -> None:
    highest = 0.0
    for rank, row in enumerate(sorted(rows, key=lambda row: row["p"])):
        row["p_holm"] = highest = min(1.0, max(highest, row["p"] * (len(rows) - rank)))


def _table(rows: list[dict[str, Any]]) -> Table:
    def p_text(p: float) -> str:
        return tr("under 0.001") if p < 0.001 else f"{p:.3f}"

    cells = [
        (
            row["factor"],
            row["test"],
            row["sites"],
            f"{row['statistic']:.3f}",
            p_text(row["p"]),
            p_text(row["p_holm"]),
            f"{row['cell_d']:.3f} ({row['cell_limit']:.3f})",
        )
        for row in rows
    ]
    caption = tr(
        "The finding uses Holm's p, which allows for testing several factors, at 0.05. The last "
        "column is the paper's cell-based D over classes, with its 5% limit. It counts each cell of "
        "a site as evidence, and for categories depends on their order."
    )
    return Table(
        tr("Tests"),
        (tr("Factor"), tr("Test"), tr("n (sites)"), tr("Statistic"), "p", tr("Holm's p"), tr("Paper's cell-based D")),
        cells,
        caption,
    )


def _plots(study: Study, classings: list[Classing]) -> Figure:
    panels = {}
    for factor, classing, sites, ground in zip(
        study.factors, classings, study.centre_values, study.ground, strict=True
    ):
        steps = np.unique(np.quantile(ground, np.linspace(0.002, 0.998, 300), method="nearest"))
        name = (
            factor.name if classing.is_ordered or classing.is_compass else tr("{} (class number)").format(factor.name)
        )
        panels[name] = {
            who: (steps, np.searchsorted(np.sort(values), steps, "right") / len(values))
            for who, values in ((tr("Area"), ground), (tr("Sites"), sites))
        }
    caption = tr(
        "The share of the area, and of the sites, at or below each value. Where the sites' line runs "
        "above, they favour lower values."
    )
    return Figure(tr("Cumulative shares"), charts.line_panels(panels, "", tr("Share")), caption)
