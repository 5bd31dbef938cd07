"""From factor rasters and known sites to a test of each factor."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.terrain_words import factor_title
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, vector_source
from fieldwalker.core.geo.vector_output import table_of
from fieldwalker.core.parameters import Preset, Seed, checked
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Report, Table, names_if
from fieldwalker.core.results import Result
from fieldwalker.core.sites.models import CITATION
from fieldwalker.core.sites.stack import open_stack
from fieldwalker.core.sites.statistics import holm, kolmogorov_smirnov, kuiper, permuted_chi_square
from fieldwalker.core.sites.study import USUAL_FOOTPRINTS, ClassCount, Footprint, Study
from fieldwalker.core.survey.labels import read_labels

_SIGNIFICANCE = 0.05


@checked
def assess_association(
    factors: Sequence[RasterInput],
    sites: VectorInput,
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    mask: AreaInput | None = None,
    preset: Preset = "default",
    footprint: Footprint | None = None,
    class_count: ClassCount = 10,
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Test, factor by factor, whether the sites lie on other ground than chance would put them on.

    Each site counts once. The cell-based figure of Abou Diwan (2025) is given too.

    Args:
        factors: One raster or several. Every band is a factor, and all are brought to the first one's grid.
        sites: The known sites, as points or outlines.
        output: The table to write, with a row for each factor.
        report: An HTML file to write with the tests and cumulative plots, or None.
        mask: The surveyed area, as polygons or a raster that is 0 or nodata outside. If None, all cells count.
        preset: It sets the footprint if that is None.
        footprint: The width in cells of a site that is a point. If None, it is 1, or 4 with the preset `paper`.
        class_count: The number of classes of a continuous factor, for the cell-based figure.
        show_coordinates: Whether the report may name layers and files, which can give a place away.
        seed: The seed of the sample and the permutations.

    Returns:
        The figure `associated`: how many factors have a p under 0.05 after Holm's correction.

    Example:
        fw.assess_association("factors.tif", "labels.gpkg", "tests.csv")
    """
    with open_stack(factors, mask) as stack, Outputs(stack, sites) as outputs:
        target, report_draft = outputs.layer(output), outputs.file(report)
        with stage(0, 0.9):
            width = footprint or USUAL_FOOTPRINTS[preset]
            study = Study.of(stack, read_labels(sites), footprint=width, class_count=class_count, seed=seed)
        for warning in study.water_warnings():
            log.warning(warning)
        tests = factor_tests(study, seed)
        rows = [{"factor": factor.name, **test._asdict()} for factor, test in zip(study.factors, tests, strict=True)]
        target.write([table_of(rows)], None)
        if report_draft:
            names = names_if(show_coordinates, {tr("Sites"): vector_source(sites)})
            settings = {**names, "PRESET": preset, "FOOTPRINT": footprint, "CLASS_COUNT": class_count, "SEED": seed}
            _report(study if show_coordinates else study.without_file_names(), tests, settings).save(report_draft)
    log.info(_summary(study, tests))
    return Result(associated=sum(test.p_holm < _SIGNIFICANCE for test in tests))


class FactorTest(NamedTuple):
    """A test in which each site counts once, and Kolmogorov's D over the sites' cells with its 5% limit."""

    test: str
    sites: int
    statistic: float
    p: float
    p_holm: float
    site_cells: int
    cell_d: float
    cell_limit: float


def factor_tests(study: Study, seed: int) -> list[FactorTest]:
    """Test each factor in the way that suits its kind."""
    rng = np.random.default_rng(seed)
    tests = [_test_factor(study, index, rng) for index in range(len(study.factors))]
    corrected = holm(np.array([test.p for test in tests])).tolist()
    return [test._replace(p_holm=p) for test, p in zip(tests, corrected, strict=True)]


def _test_factor(study: Study, index: int, rng: np.random.Generator) -> FactorTest:
    breaks, cells = study.breaks[index], study.cell_counts[index]
    sites, background = study.centre_values[index], study.background[index]
    if breaks.is_compass and np.any(sites >= 0) and np.any(background >= 0):
        name, sites = "Kuiper", sites[sites >= 0]
        statistic, p = kuiper(sites, background[background >= 0])
    elif breaks.is_ordered:
        name = "Kolmogorov-Smirnov"
        statistic, p = kolmogorov_smirnov(sites, background)
    else:
        name = "Permutation chi-square"
        statistic, p = permuted_chi_square(breaks.counts(sites), cells, rng)
    site_cells = breaks.counts(study.site_values[index], study.weights(by_cell=True))
    return FactorTest(
        test=name,
        sites=len(sites),
        statistic=statistic,
        p=p,
        p_holm=p,
        site_cells=round(site_cells.sum()),
        cell_d=np.abs(np.cumsum(site_cells / site_cells.sum() - cells / cells.sum())).max(),
        cell_limit=1.36 / site_cells.sum() ** 0.5,
    )


def _summary(study: Study, tests: list[FactorTest]) -> str:
    names = [
        factor_title(factor.name)
        for factor, test in zip(study.factors, tests, strict=True)
        if test.p_holm < _SIGNIFICANCE
    ]
    if not names:
        return tr("The {:,} sites are associated with 0 of {} factors.").format(study.site_count, len(tests))
    return tr("The {:,} sites are associated with {} of {} factors: {}.").format(
        study.site_count, len(names), len(tests), "; ".join(names)
    )


def _report(study: Study, tests: list[FactorTest], settings: Mapping[str, object]) -> Report:
    caution = tr(
        "An association does not prove a cause. The tests treat sites as independent, so p is too small where "
        "sites cluster."
    )
    return Report(
        title=tr("Sites and factors"),
        finding=_summary(study, tests),
        remarks=[caution, *study.water_warnings()],
        figures=[_cumulative_plots(study)],
        tables=[_table(study, tests)],
        settings=settings,
        citation=CITATION,
    )


def _table(study: Study, tests: list[FactorTest]) -> Table:
    def p_text(p: float) -> str:
        return tr("under 0.001") if p < 0.001 else f"{p:.3f}"

    rows = []
    for factor, test in zip(study.factors, tests, strict=True):
        figures = f"{test.statistic:.3f}", p_text(test.p), p_text(test.p_holm)
        rows.append(
            (factor_title(factor.name), test.test, test.sites, *figures, f"{test.cell_d:.3f} ({test.cell_limit:.3f})")
        )
    caption = tr(
        "A factor is called associated if Holm's p is under 0.05. Holm's p allows for testing several factors. "
        "The last column is the D of Abou Diwan (2025), with its 5% limit in brackets. That test counts every "
        "cell of a site, and its result for categories depends on their order."
    )
    header = (tr("Factor"), tr("Test"), tr("n (sites)"), tr("Statistic"), "p", tr("Holm's p"), tr("Cell-based D"))
    return Table(tr("Tests"), header, rows, caption)


def _cumulative_plots(study: Study) -> Figure:
    panels = {}
    for index, (factor, breaks) in enumerate(zip(study.factors, study.breaks, strict=True)):
        samples = {tr("Area"): study.background[index], tr("Sites"): study.centre_values[index]}
        steps = np.unique(np.quantile(study.background[index], np.linspace(0.002, 0.998, 300), method="nearest"))
        name = factor_title(factor.name)
        name = name if breaks.is_ordered or breaks.is_compass else tr("{} (class number)").format(name)
        panels[name] = {
            line: (steps, np.searchsorted(np.sort(values), steps, "right") / len(values))
            for line, values in samples.items()
        }
    caption = tr(
        "The share of the area, and of the sites, at or below each value. Where the line of the sites is higher, "
        "they prefer lower values."
    )
    return Figure(tr("Cumulative shares"), charts.line_panels(panels, "", tr("Share")), caption)
