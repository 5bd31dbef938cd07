"""The report of training a detector."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.networks.appraisal import Appraisal
from fieldwalker.core.networks.outlines import Example, centres_of
from fieldwalker.core.networks.recipe import Recipe
from fieldwalker.core.reports import charts, close_ups
from fieldwalker.core.reports.page import Figure, Report, Table

if TYPE_CHECKING:
    from fieldwalker.core.networks.checkpoint import Progress

_CITATIONS = {
    "maskrcnn": tr("Method: Peck et al. (2026), Advances in Archaeological Practice 14(2), with Mask R-CNN."),
    "yolo": tr("Method: Berganzo-Besga et al. (2021), Remote Sensing 13(20), with YOLOv3."),
}
_MEASURES = {"precision": tr("Precision"), "recall": tr("Recall"), "f1": "F1"}
_EXAMPLES = 9


def training_report(
    model: Detector,
    recipe: Recipe,
    state: "Progress",
    result: Appraisal | None,
    tiles: Sequence[Example],
    is_test: bool,
    settings: Mapping[str, object],
    is_illustrated: bool,
    shows_whole_tiles: bool,
) -> Report:
    """`result` is that of `tiles`: the test tiles, or else those for validation."""
    figures = [_curves(state.history)] if is_illustrated else []
    tables = [_epochs(state)]
    side = tr("test") if is_test else tr("validation")
    remarks = []
    if result is None:
        finding = tr("The detector is trained, but no labels were held out, so its accuracy is unknown.")
    else:
        scores = result.figures()
        finding = tr(
            "On the {} tiles the detector found {:.0%} of the labelled objects, and {:.0%} of its finds were right."
        ).format(side, scores["recall"], scores["precision"])
        remarks.append(
            tr(
                "Tiles overlap, so an object counts up to four times. They were cut around labels, so a "
                "survey of open ground will raise more false alarms. If the labels were simulated, so are "
                "these figures."
            )
        )
        if not is_test:
            remarks.append(tr("There were no test tiles. The validation tiles also chose the epoch, which flatters."))
        rows = [
            (name, *(f"{scores[prefix + measure]:.3f}" for measure in _MEASURES), ap)
            for name, prefix, ap in ((tr("By object"), "", f"{scores['ap']:.3f}"), (tr("By pixel"), "pixel_", ""))
        ]
        caption = tr("At a threshold of {:g}. A find matches a label of its class at an IoU of 0.5.").format(
            model.threshold
        )
        tables.insert(0, Table(tr("The {} tiles").format(side), ("", *_MEASURES.values(), "AP"), rows, caption))
        figures += [_examples(result, tiles, model.threshold, shows_whole_tiles)] if is_illustrated else []
    views = recipe.augmentation
    shown = {
        tr("flips"): views.flips,
        tr("rotation"): views.rotation,
        tr("blur"): views.blurs,
        tr("small copies"): views.sizes[1:],
    }
    known = {
        tr("Network"): f"{model.design.architecture}, {model.design.backbone}",
        tr("Channels"): model.channels,
        tr("Classes"): ", ".join(model.classes),
        tr("Epochs, batch and learning rate"): f"{recipe.epochs}, {recipe.batch_size}, {recipe.learning_rate:g}",
        tr("Augmentation"): ", ".join(name for name, is_on in shown.items() if is_on) or tr("none"),
        "SEED": recipe.seed,
    }
    citation = _CITATIONS[model.design.architecture]
    return Report(tr("Detector training"), finding, remarks, figures, tables, {**known, **settings}, citation)


def _curves(history: list[dict[str, float]]) -> Figure:
    epochs = np.arange(1, len(history) + 1)

    def line(key: str) -> tuple[np.ndarray, np.ndarray]:
        return epochs, np.array([each[key] for each in history])

    panels = {tr("Training loss"): {tr("Loss"): line("loss")}}
    if "f1" in history[0]:
        for key, name in _MEASURES.items():
            panels[tr("Validation {}").format(name if key == "f1" else name.lower())] = {
                tr("By object"): line(key),
                tr("By pixel"): line(f"pixel_{key}"),
            }
    caption = tr("The loss should fall. If the validation figures still rise at the end, more epochs will help.")
    return Figure(tr("By epoch"), charts.line_panels(panels, tr("Epoch"), ""), caption)


def _epochs(state: "Progress") -> Table:
    keys = [key for key in ("loss", *_MEASURES, *(f"pixel_{key}" for key in _MEASURES)) if key in state.history[0]]
    rows = [
        (
            tr("{} (kept)").format(epoch) if epoch == state.best_epoch else epoch,
            *(f"{figures[key]:.3f}" for key in keys),
        )
        for epoch, figures in enumerate(state.history, start=1)
    ]
    header = [tr("Loss"), *_MEASURES.values(), *(tr("{} by pixel").format(name) for name in _MEASURES.values())][
        : len(keys)
    ]
    return Table(
        tr("Epochs"),
        (tr("Epoch"), *header),
        rows,
        tr("All but the loss are of the validation tiles, at a score of 0.5."),
    )


def _examples(result: Appraisal, tiles: Sequence[Example], threshold: float, is_whole: bool) -> Figure:
    accepted = [found.outlines[found.scores >= threshold] for found in result.found]
    labelled = np.array([len(tile.classes) for tile in tiles])
    wrong = np.abs(np.array(list(map(len, accepted))) - labelled)
    worst = [index for index in np.argsort(-wrong, kind="stable")[: _EXAMPLES // 3] if wrong[index]]
    usual = np.flatnonzero(labelled)
    chosen = list(dict.fromkeys([*worst, *usual[:: max(1, len(usual) // _EXAMPLES)]]))[:_EXAMPLES]
    panels = [(tiles[index].image.mean(axis=0), tiles[index].outlines, accepted[index]) for index in chosen]
    panels = panels if is_whole else [_one_object(*panel) for panel in panels]
    caption = tr("Labels are blue and finds red. Tiles with most mistakes come first. Blank ground is of another side.")
    return Figure(tr("Example tiles"), close_ups.outlined_tiles(panels), caption)


def _one_object(picture: Array, labels: Array, finds: Array) -> tuple[Array, Array, Array]:
    """A close-up of the first label or find. A whole tile is a map to scale, on which one site places the others."""
    first = np.concatenate([labels, finds])[0]
    centre, side = centres_of(first[None])[0], min(int(1.8 * np.ptp(first, axis=0).max()) + 1, len(picture))
    left, top = (centre - side / 2).astype(int).clip(0, len(picture) - side)
    labels, finds = (each[np.abs(centres_of(each) - centre).max(axis=1) < side / 4] for each in (labels, finds))
    return picture[top : top + side, left : left + side], labels - (left, top), finds - (left, top)
