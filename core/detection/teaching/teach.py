"""From a few examples, or a reviewed layer, to a model for any search."""

from collections import Counter
from typing import Annotated

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import ACCEPTED, REJECTED, TYPE_FIELD, UNSURE, VERDICT_FIELD
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import BUNDLED
from fieldwalker.core.detection.teaching.lesson import Lesson
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.outcome import Outcome
from fieldwalker.core.detection.teaching.teacher import Teacher
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Range, Seed, checked
from fieldwalker.core.reports.page import Report, Table
from fieldwalker.core.results import Result
from fieldwalker.core.survey.known_sites import verdicts_of
from fieldwalker.core.survey.labels import class_names, fields_among, keep_searched, read_labels

_LEAST_EXAMPLES, _MOST_CLASSES = 2, 8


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
        model: A taught detector to go on from. If None, the bundled detector.
        seed: The same seed gives the same model.

    Returns:
        The figures `class_count`, of the classes that were taught, and `example_count`; and a `summary` in words.

    Example:
        fw.teach_detector("dem.tif", "labels.gpkg", "taught.fwmodel", class_name="barrow")
        barrows = fw.detect("dem.tif", model="taught.fwmodel", classes="barrow")
    """
    earlier = TaughtModel.load(model) if model else TaughtModel.untaught()
    with open_dem(dem, for_earthworks=True) as terrain, Outputs(terrain, labels, model or BUNDLED) as outputs:
        draft, report_draft = outputs.file(output), outputs.file(report)
        rows, names = _read_marks(labels, terrain, class_name)
        classes, lessons, outcomes = _classes_to_teach(names), {each.name: each for each in earlier.lessons}, []
        teacher = Teacher(earlier, terrain, rows[verdicts_of(rows) == REJECTED], rows, seed)
        for index, name in enumerate(classes):
            lesson, outcome = teacher.teach(name, rows[names == name], diameter)
            progress((index + 1) / len(classes))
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
        text = tr("No class has {} examples. Mark or accept more, or set CLASS_NAME.")
        raise FieldwalkerError(text.format(_LEAST_EXAMPLES))
    if len(classes) > _MOST_CLASSES:
        text = tr("The examples have {} classes, and the limit is {}. Select some, or set CLASS_NAME.")
        raise FieldwalkerError(text.format(len(classes), _MOST_CLASSES))
    if left_out := sorted(counts.keys() - set(classes)):
        log.warning(tr("These classes have only one example, and are not taught: {}.").format(", ".join(left_out)))
    return classes


def _report(outcomes: list[tuple[Lesson, Outcome]], seed: int) -> Report:
    header = [tr("Class"), tr("Examples"), tr("Rejected"), tr("Diameter, m"), tr("Cell size, m")]
    rows = [[lesson.name, *outcome.labelled, lesson.diameter, lesson.cell] for lesson, outcome in outcomes]
    remarks = [
        tr(
            "Each example was tested with a model that had not learned from it. The minimum score was chosen on "
            "the same examples, so the figures are optimistic. They say nothing about false alarms on ground that "
            "you did not review."
        ),
        tr("Search with the model, review what it finds, and teach again from that layer."),
    ]
    finding = " ".join(str(outcome) for _, outcome in outcomes)
    return Report(
        tr("Taught detector"), finding, remarks, [], [Table(tr("What it was taught"), header, rows)], {"SEED": seed}
    )
