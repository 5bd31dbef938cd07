"""From a few examples, or a reviewed layer, to a model for any search."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import ACCEPTED, REJECTED, TYPE_FIELD, UNSURE, VERDICT_FIELD
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.network_search import NetworkDetector
from fieldwalker.core.detection.teaching.learning import Classroom, Marks
from fieldwalker.core.detection.teaching.lesson import FIRST_FLOOR, Lesson
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.outcome import Outcome
from fieldwalker.core.detection.teaching.shape_network import ShapeNetwork
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.masks import PolygonMask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.parameters import Range, Seed, checked
from fieldwalker.core.reports.page import Report, Table
from fieldwalker.core.results import Result
from fieldwalker.core.survey.known_sites import verdicts_of
from fieldwalker.core.survey.labels import class_names, fields_among, keep_searched, read_labels
from fieldwalker.core.survey.outlining import outlined
from fieldwalker.core.survey.search import Search

_LEAST_EXAMPLES, _MOST_MARKS, _MOST_CLASSES = 2, 1000, 8
# For each size of cell in metres, the largest object that is seen in it.
_LARGEST_IN_CELLS = {0.25: 3.2, 0.5: 6.0, 1.0: 26.0, 2.0: 48.0, 3.0: np.inf}
# In cells. A pattern so wide may go on beyond its template.
_FILLS_THE_TEMPLATE = 24
_MOST_FITTED, _GOOD_FIT = 12, 0.45


@checked
def teach_detector(
    dem: RasterInput,
    labels: VectorInput,
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    class_name: str | None = None,
    diameter: Annotated[float, Range(2, 100)] | None = None,
    model: AnyPath | None = None,
    seed: Seed = 1,
) -> Result:
    """Teach a detector new classes, or its own better, from a few examples or from verdicts. It needs no PyTorch.

    Args:
        dem: The terrain model that the labels lie on.
        labels: Points or outlines with a field `class`, or a reviewed layer. Ground without a label counts as unknown.
        output: The model to write, for `detect` and `survey`.
        report: An HTML file that says what was gained and lost.
        class_name: One name for all examples, instead of their own.
        diameter: The examples' usual metres across. If None, that of their outlines, or else it is estimated.
        model: The detector to begin from, which may be a taught one. If None, the bundled detector.
        seed: The same seed gives the same model.

    Returns:
        The figures `class_count`, of the classes that were taught, and `example_count`; and a `summary` in words.

    Example:
        fw.teach_detector("dem.tif", "labels.gpkg", "taught.fwmodel", class_name="barrow")
        barrows = fw.detect("dem.tif", model="taught.fwmodel", classes="barrow")
    """
    earlier = _model_to_teach(model or BUNDLED)
    with open_dem(dem, for_earthworks=True) as terrain, Outputs(terrain, labels, model or BUNDLED) as outputs:
        draft, report_draft = outputs.file(output), outputs.file(report)
        rows, names = _read_marks(labels, terrain, class_name)
        classes, lessons, outcomes = _classes_to_teach(names), {each.name: each for each in earlier.lessons}, []
        is_rejected = verdicts_of(rows) == REJECTED
        for index, name in enumerate(classes):
            with stage(index / len(classes), (index + 1) / len(classes)):
                examples, rejected = (_at_most(rows[each], seed) for each in (names == name, is_rejected))
                marks = Marks(examples.centres, rejected.centres, rows.centres)
                lesson, outcome = _lesson_of(name, examples, marks, terrain, earlier, diameter, seed)
            lessons |= {name: lesson} if outcome.is_used else {}
            outcomes.append((lesson, outcome))
            log.info(str(outcome))
        TaughtModel(earlier.first, earlier.network, list(lessons.values())).save(draft)
        if report_draft:
            _report(outcomes, seed).save(report_draft)
    return Result(
        class_count=sum(outcome.is_used for _, outcome in outcomes),
        example_count=int(np.isin(names, classes).sum()),
        summary=" ".join(str(outcome) for _, outcome in outcomes),
    )


def _model_to_teach(path: AnyPath) -> TaughtModel:
    if TaughtModel.is_in(path):
        return TaughtModel.load(path)
    first = Detector.load(path)
    if first.channels.is_image:
        raise FieldwalkerError(tr("{} searches pictures, and teaching needs heights.").format(Path(path).name))
    return TaughtModel(first, ShapeNetwork.bundled(), [])


def _read_marks(labels: VectorInput, dem: Dem, class_name: str | None) -> tuple[Features, Array]:
    """The labels on the working grid, and each one's class. That is empty for all but the examples."""
    rows = read_labels(labels, fields_among(labels, "class", TYPE_FIELD, VERDICT_FIELD), (ACCEPTED, REJECTED, UNSURE))
    rows = keep_searched(rows, dem.covers(rows.centres, rows.crs), dem.band.grid.corners, dem.crs).to_crs(dem.grid.crs)
    names = class_names(rows)
    names[(names == "") | bool(class_name)] = plain_name(class_name or "") or "feature"
    names[np.isin(verdicts_of(rows), [REJECTED, UNSURE])] = ""
    return rows, names


def _classes_to_teach(names: Array) -> list[str]:
    counts = Counter(filter(None, names))
    classes = [name for name, count in counts.most_common() if count >= _LEAST_EXAMPLES]
    if not classes:
        text = tr("No class has {} examples. Mark or accept more, or give all of them one CLASS_NAME.")
        raise FieldwalkerError(text.format(_LEAST_EXAMPLES))
    if len(classes) > _MOST_CLASSES:
        text = tr("The labels have {} classes, and the limit is {}. Select some, or give all of them one CLASS_NAME.")
        raise FieldwalkerError(text.format(len(classes), _MOST_CLASSES))
    if left_out := sorted(counts.keys() - set(classes)):
        log.warning(tr("These classes have only one example, and are not taught: {}.").format(", ".join(left_out)))
    return classes


def _at_most(rows: Features, seed: int) -> Features:
    """More of them would teach it no more."""
    rows = rows.in_place_order()
    return rows[np.sort(np.random.default_rng(seed).permutation(len(rows))[:_MOST_MARKS])]


def _lesson_of(
    name: str, examples: Features, marks: Marks, dem: Dem, earlier: TaughtModel, diameter: float | None, seed: int
) -> tuple[Lesson, Outcome]:
    cell, diameter, room = _size_of(examples, dem, earlier.network, diameter, seed)
    learned = room.learn(marks)
    places = np.concatenate([marks.examples, marks.rejected])
    first_scores = _first_scores(earlier.first, name, dem, places, diameter) if name in earlier.first.classes else None
    is_real = np.arange(len(places)) < len(examples)
    outcome = Outcome.of(name, learned, is_real, first_scores, earlier.threshold)
    lesson = Lesson(
        name=name,
        cell=cell,
        diameter=diameter,
        sweep=learned.sweep,
        gate=learned.gate,
        judge=learned.judge,
        first_weight=outcome.first_weight,
        middle=outcome.middle,
    )
    return lesson, outcome


def _size_of(
    examples: Features, dem: Dem, network: ShapeNetwork, diameter: float | None, seed: int
) -> tuple[float, float, Classroom]:
    """The cells to see a class in, its diameter, and the DEM in those cells."""
    cells = [each for each in _LARGEST_IN_CELLS if each >= min(0.9 * dem.cell, 1)]
    outlines = examples.shapes[shapely.area(examples.shapes) > 0]
    if diameter is None and len(outlines):
        diameter = 2 * float(np.median(shapely.minimum_bounding_radius(outlines))) * metres_per_unit(dem.grid.crs)

    diameter = diameter or _diameter_at_points(examples, dem, network, seed)
    if not 2.5 * dem.cell <= diameter <= 200:
        text = tr("The examples are about {:.3g} m across. They must span at least 2.5 cells, and at most 200 m.")
        raise FieldwalkerError(text.format(diameter))
    cell = next(each for each in cells if diameter <= _LARGEST_IN_CELLS[each])
    return cell, round(max(diameter, 1), 1), Classroom(network, dem.resampled(cell), examples.centres, seed)


def _diameter_at_points(examples: Features, dem: Dem, network: ShapeNetwork, seed: int) -> float:
    """The size of the examples' template. Noise widens that of faint ovals, so their own fit may lower it."""
    for cell in (each for each in _LARGEST_IN_CELLS if each >= 1):
        across = Classroom(network, dem.resampled(cell), examples.centres, seed).template.cells_across
        if across < _FILLS_THE_TEMPLATE:
            break
    fits = list(in_threads(partial(outlined, dem=dem), examples.shapes[:_MOST_FITTED]))
    lengths = [each.sizes["length"] for each in fits if each and each.fit >= _GOOD_FIT]
    are_ovals = len(lengths) > len(fits) / 2 and np.median(lengths) > across * cell / 3
    return min(float(np.median(lengths)), across * cell) if are_ovals else across * cell


def _first_scores(first: Detector, name: str, dem: Dem, places: Array, diameter: float) -> Array:
    """What the first detector gives at some places, or 0."""
    detector, points = NetworkDetector(first, [dem], FIRST_FLOOR, [name], "cpu"), shapely.points(places)
    near = shapely.buffer(points, max(diameter / 4, 2 * detector.dem.cell) / metres_per_unit(dem.grid.crs))
    found = Search(detector, {}, mask=PolygonMask(near, detector.dem.grid)).detections().to_crs(dem.grid.crs)
    at, rows = shapely.STRtree(found.shapes).query(points, "intersects")
    scores = np.zeros(len(places))
    np.maximum.at(scores, at, found["score"][rows])
    return scores


def _report(outcomes: list[tuple[Lesson, Outcome]], seed: int) -> Report:
    header = [tr("Class"), tr("Examples"), tr("Rejected"), tr("Diameter, m"), tr("Cell size, m")]
    rows = [[lesson.name, *outcome.labelled, lesson.diameter, lesson.cell] for lesson, outcome in outcomes]
    remarks = [
        tr(
            "Each label was judged by a model that had not learned from it. The threshold was chosen on the same "
            "labels, so the figures are optimistic. They say nothing of false alarms on ground that you did not review."
        ),
        tr("Search with the model, review what it finds, and teach again from that layer."),
    ]
    finding = " ".join(str(outcome) for _, outcome in outcomes)
    return Report(
        tr("Taught detector"), finding, remarks, [], [Table(tr("What it was taught"), header, rows)], {"SEED": seed}
    )
