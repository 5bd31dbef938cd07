"""The report of training a detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import BUNDLED, LOOK_ALIKE_CLASS
from fieldwalker.core.detection.fine_tuning import Change
from fieldwalker.core.detection.training_run import TrainingRun
from fieldwalker.core.networks.evaluation import TileEvaluation
from fieldwalker.core.networks.outlines import Example, centres_of
from fieldwalker.core.reports import charts, close_ups
from fieldwalker.core.reports.page import Figure, Report, Table, names_if

if TYPE_CHECKING:
    from fieldwalker.core.networks.checkpoint import History

_MEASURES = {"precision": tr("Precision"), "recall": tr("Recall"), "f1": "F1"}
_EXAMPLES = 9
# A change in the hits by this share of the objects is more than chance.
_NOTABLE_CHANGE = 0.1


def summary(run: TrainingRun) -> list[str]:
    """A sentence on the detector's accuracy, and then any on what it gained and lost since the starting model."""
    if run.evaluation is None:
        text = tr("The detector is trained, but no examples were left for a test, so its accuracy is unknown.")
    elif len(run.plan.test):
        text = tr(
            "On the test tiles the detector found {recall:.0%} of the examples, and {precision:.0%} of its "
            "detections were right."
        )
    else:
        text = tr(
            "On the validation tiles the detector found {recall:.0%} of the examples, and {precision:.0%} of its "
            "detections were right."
        )
    sentences = [text.format(**run.figures())]
    if run.plan.start is None:
        return sentences
    before, after = run.plan.start.classes, run.detector.classes
    if added := [name for name in after if name not in (*before, LOOK_ALIKE_CLASS)]:
        sentences.append(tr("New classes: {}.").format(", ".join(added)))
    if dropped := [name for name in before if name not in (*after, LOOK_ALIKE_CLASS)]:
        text = tr("Classes of the starting model that this one no longer finds: {}.")
        sentences.append(text.format(", ".join(dropped)))
    for each in run.changes:
        if abs(each.hits_after - each.hits_before) > _NOTABLE_CHANGE * each.objects:
            if each.hits_after < each.hits_before:
                text = tr("Lost: of {} objects of the class {} ({}), it finds {}, and the starting model found {}.")
            else:
                text = tr("Gained: of {} objects of the class {} ({}), it finds {}, and the starting model found {}.")
            sentences.append(text.format(each.objects, each.name, each.source, each.hits_after, each.hits_before))
    return sentences


def training_report(run: TrainingRun, show_coordinates: bool) -> Report:
    """The page. It shows whole tiles and names files only with `show_coordinates`."""
    finding, *remarks = summary(run)
    figures = [_curves(run.history.epochs)]
    tables = [_changes(run.changes)] if run.changes else []
    if run.evaluation:
        remarks.append(
            tr(
                "Tiles overlap, so an object counts up to four times. They were cut round examples, so a survey "
                "of open ground will give more false alarms. If the examples were simulated, these figures say "
                "nothing about real sites."
            )
        )
        if not len(run.plan.test):
            remarks.append(
                tr(
                    "There were no test tiles. The validation tiles were also used to choose the epoch, so the "
                    "figures are optimistic."
                )
            )
        title = tr("The test tiles") if len(run.plan.test) else tr("The validation tiles")
        tables.append(_accuracy(title, run.evaluation.figures(), run.detector.threshold))
        figures.append(_examples(run.evaluation, run.plan.held_out, run.detector.threshold, show_coordinates))
    tables.append(_epochs(run.history))
    settings, citation = _settings(run, show_coordinates), run.plan.architecture.citation
    return Report(tr("Detector training"), finding, remarks, figures, tables, settings, citation)


def _settings(run: TrainingRun, shows_names: bool) -> dict[str, object]:
    plan, settings, views = run.plan, run.plan.settings, run.plan.settings.augmentation
    shown = {
        tr("flips"): views.flips,
        tr("rotation"): views.rotation,
        tr("blur"): views.blurs,
        tr("small copies"): views.sizes[1:],
    }
    start = Path(plan.start.path) if plan.start else None
    names = {tr("Tiles"): ", ".join(each.name for each in plan.sets), tr("Started from"): start and start.name}
    counts = (str(len(split)) for split in (plan.training, plan.validation, plan.test))
    return {
        tr("Network"): f"{plan.architecture.name}, {plan.architecture.backbone}",
        tr("Channels"): run.detector.channels,
        tr("Classes"): ", ".join(plan.classes),
        tr("Epochs, batch and learning rate"): f"{settings.epochs}, {settings.batch_size}, {settings.learning_rate:g}",
        tr("Augmentation"): ", ".join(name for name, is_on in shown.items() if is_on) or tr("none"),
        "SEED": settings.seed,
        **names_if(shows_names, names),
        tr("Tiles for training, validation and the test"): ", ".join(counts),
        "FINE_TUNE": tr("yes") if start == BUNDLED else None,
        tr("Device"): run.hardware,
        "PRESET": "paper" if plan.is_paper else "default",
    }


def _accuracy(title: str, figures: dict[str, float], threshold: float) -> Table:
    rows = [
        (tr("By object"), *(f"{figures[key]:.3f}" for key in _MEASURES), f"{figures['ap']:.3f}"),
        (tr("By pixel"), *(f"{figures[f'pixel_{key}']:.3f}" for key in _MEASURES), ""),
    ]
    caption = tr(
        "With a minimum score of {:g}. A detection matches an example of its class if their outline overlap (IoU) "
        "is 0.5 or more."
    )
    return Table(title, ("", *_MEASURES.values(), "AP"), rows, caption.format(threshold))


def _changes(changes: Sequence[Change]) -> Table:
    header = (
        tr("Class"),
        tr("Objects"),
        tr("Found before"),
        tr("Found now"),
        tr("False alarms before"),
        tr("False alarms now"),
    )
    rows = [(f"{name} ({source})", *counts) for name, source, *counts in changes]
    caption = tr(
        "Neither model learned from these tiles in this run. The simulated scenes show what was forgotten, but "
        "the loss on real sites may be greater. Test both models on some known sites before you replace the old "
        "one."
    )
    return Table(tr("Gained and lost"), header, rows, caption)


def _curves(epochs: list[dict[str, float]]) -> Figure:
    def line(key: str) -> tuple[Array, Array]:
        return np.arange(1, len(epochs) + 1), np.array([each[key] for each in epochs])

    panels = {tr("Training loss"): {tr("Loss"): line("loss")}}
    if "f1" in epochs[0]:
        titles = (tr("Validation precision"), tr("Validation recall"), tr("Validation F1"))
        for key, title in zip(_MEASURES, titles, strict=True):
            panels[title] = {tr("By object"): line(key), tr("By pixel"): line(f"pixel_{key}")}
    caption = tr("The loss should fall. If the validation figures still rise at the end, more epochs will help.")
    return Figure(tr("By epoch"), charts.line_panels(panels, tr("Epoch"), ""), caption)


def _epochs(history: "History") -> Table:
    columns = {"loss": tr("Loss")}
    if "f1" in history.epochs[0]:
        columns |= _MEASURES
        columns |= {f"pixel_{key}": tr("{} by pixel").format(name) for key, name in _MEASURES.items()}
    rows = []
    for epoch, figures in enumerate(history.epochs, start=1):
        name = tr("{} (kept)").format(epoch) if epoch == history.best_epoch else epoch
        rows.append((name, *(f"{figures[key]:.3f}" for key in columns)))
    caption = tr("All figures except the loss are from the validation tiles, with a minimum score of 0.5.")
    return Table(tr("Epochs"), (tr("Epoch"), *columns.values()), rows, caption)


def _examples(result: TileEvaluation, tiles: Sequence[Example], threshold: float, is_whole: bool) -> Figure:
    detections = [each.outlines[each.scores >= threshold] for each in result.predictions]
    label_counts = np.array([len(tile.classes) for tile in tiles])
    mistakes = np.abs(np.array(list(map(len, detections))) - label_counts)
    worst = [index for index in np.argsort(-mistakes, kind="stable")[: _EXAMPLES // 3] if mistakes[index]]
    labelled = np.flatnonzero(label_counts)
    chosen = list(dict.fromkeys([*worst, *labelled[:: max(1, len(labelled) // _EXAMPLES)]]))[:_EXAMPLES]
    panels = [(tiles[index].image.mean(axis=0), tiles[index].outlines, detections[index]) for index in chosen]
    if not is_whole:
        panels = [_one_object(*panel) for panel in panels]
    caption = tr(
        "Examples are blue and detections red. The tiles with the most mistakes come first. Ground is blank where "
        "it was used for another purpose, such as training."
    )
    return Figure(tr("Example tiles"), close_ups.outlined_tiles(panels), caption)


def _one_object(picture: Array, labels: Array, detections: Array) -> tuple[Array, Array, Array]:
    """A close-up of the first object. A whole tile is a map to scale, on which one site would place the others."""
    first = np.concatenate([labels, detections])[0]
    centre = centres_of(first[None])[0]
    size = min(int(1.8 * np.ptp(first, axis=0).max()) + 1, len(picture))
    left, top = (centre - size / 2).astype(int).clip(0, len(picture) - size)
    labels, detections = (
        each[np.abs(centres_of(each) - centre).max(axis=1) < size / 4] - (left, top) for each in (labels, detections)
    )
    return picture[top : top + size, left : left + size], labels, detections
