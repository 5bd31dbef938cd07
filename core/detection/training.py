"""From training tiles to a detector and its report."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.ranges import check_range
from fieldwalker.common.staging import AnyPath, staged, staged_if_given
from fieldwalker.core.detection.changes import Change, Trial, changes_on, summary_of, table_of_changes
from fieldwalker.core.detection.channels import Channels
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.scene_tiles import relief_tiles
from fieldwalker.core.detection.tile_set import Side, TileSet, open_tile_sets
from fieldwalker.core.detection.training_plan import class_names, design_of, rehearses, usual_recipe
from fieldwalker.core.detection.training_report import training_report
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.sources import paths_of
from fieldwalker.core.networks.appraisal import Appraisal, appraise
from fieldwalker.core.networks.design import Design
from fieldwalker.core.networks.outlines import Example
from fieldwalker.core.networks.requirement import require_pytorch
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.parameters import Device, Preset, Seed, checked
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.results import Result

if TYPE_CHECKING:
    from fieldwalker.core.networks.network import Network

_REHEARSED_SCENES, _TRIAL_SCENES = 100, 20
# With fewer labels in the validation tiles, or a smaller gain in F1, another threshold would only fit chance.
_LABELS_TO_TUNE, _GAIN_TO_TUNE = 100, 0.02


@checked
def train_detector(
    tiles: AnyPath | Sequence[AnyPath],
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    architecture: Literal["maskrcnn", "yolo"] | None = None,
    backbone: Literal["resnet50", "resnet18", "slim", "darknet53"] | None = None,
    preset: Preset = "default",
    fine_tune: bool = False,
    model: AnyPath | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    flips: bool = True,
    rotation: Literal["auto", "yes", "no"] = "auto",
    blur: bool = True,
    small_copies: bool = False,
    pretrained: bool = True,
    backbone_file: AnyPath | None = None,
    device: Device = "auto",
    show_coordinates: bool = False,
    seed: Seed = 1,
) -> Result:
    """Train Mask R-CNN or YOLOv3, from scratch, from `model` or, with `fine_tune`, from the bundled detector.

    A run that was stopped goes on from the checkpoint beside `output`. Returns the figures of the test tiles.
    The report shows whole tiles and names files only with `show_coordinates`.
    """
    require_pytorch(tr("Training a detector"))
    from fieldwalker.core.networks.checkpoint import Checkpoint
    from fieldwalker.core.networks.loop import train
    from fieldwalker.core.networks.network import choose_device, fast_precision

    optional = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
    given = {name: value for name, value in optional.items() if value is not None}
    for name, value in given.items():
        check_range(name.upper(), value, *{"epochs": (1, 10_000), "batch_size": (1, 256)}.get(name, (1e-7, 1)))
    if fine_tune and model:
        raise FieldwalkerError(tr("FINE_TUNE starts from the bundled detector, and MODEL from another. Set only one."))
    paths = [tiles] if isinstance(tiles, str | os.PathLike) else list(tiles)
    model, is_paper, hardware = BUNDLED if fine_tune else model, preset == "paper", choose_device(device)
    protect_inputs([*paths, *paths_of(model, backbone_file)], [output, report])
    start = Detector.load(model) if model else None

    with ExitStack() as stack:
        sets = stack.enter_context(open_tile_sets(paths))
        draft, report_draft = stack.enter_context(staged(output)), stack.enter_context(staged_if_given(report))
        channels, classes = sets[0].channels, class_names(sets, start)
        design = design_of(sets, len(classes), start, architecture, backbone, is_paper)
        network = _first_network(design, classes, start, pretrained, backbone_file, seed)
        network.move_to(hardware)
        with stage(0, 0.02):
            training = _training_tiles(sets, classes, start, seed)
        validation, test = (
            Side(sets if sum(each.labels_on(side) for each in sets) else [], side, classes) for side in (1, 2)
        )

        recipe = replace(usual_recipe(design, is_paper, bool(start), len(training), seed), **given)  # type: ignore[arg-type]
        usual = recipe.augmentation
        views = replace(usual, flips=flips, rotation=usual.rotation if rotation == "auto" else rotation == "yes")
        views = replace(views, blurs=usual.blurs if blur else (), sizes=(1, 0.75, 0.5) if small_copies else usual.sizes)
        recipe = replace(recipe, augmentation=views)
        origin = sum(float(value.sum()) for value in network.weights().values())
        fingerprint = repr((design, recipe, origin, [each.fingerprint for each in sets]))
        checkpoint = Checkpoint(Path(f"{os.fspath(output)}.checkpoint"), fingerprint)
        precision = str(fast_precision(hardware)).removeprefix("torch.")
        log.info(
            tr("Training {} ({}) on {:,} tiles, on the {} in {}.").format(
                design.architecture, design.backbone, len(training), hardware.type, precision
            )
        )
        with stage(0.02, 0.95):
            state = train(network, training, validation, channels.levels, recipe, checkpoint)

        threshold = start.threshold if start else 0.25 if is_paper and design.architecture == "yolo" else 0.5
        if len(validation) and not is_paper:
            threshold = _tuned(appraise(network.find, validation, channels.levels, threshold), threshold)
        judged = test if len(test) else validation
        result = appraise(network.find, judged, channels.levels, threshold) if len(judged) else None
        widths = [np.ptp(each.outlines, axis=1).max(initial=1) for each in sets]
        widest = min(float(max(*widths, start.widest if start else 1)), sets[0].size)
        looks_again = design.backbone == "slim" and flips and not channels.per_tile
        graph = network.to_onnx() if design.architecture == "yolo" else b""  # type: ignore[operator]
        detector = Detector(
            design, channels, classes, threshold, sets[0].size, widest, looks_again, network.weights(), graph
        )
        detector.save(draft)

        changes = _changes(start, detector, network, judged, seed) if start else []
        summary = summary_of(changes, start.classes, classes) if start else []
        names = {tr("Tiles"): ", ".join(each.name for each in sets), tr("Started from"): model and Path(model).name}
        settings: dict[str, Any] = {
            **names_if(show_coordinates, names),
            tr("Tiles for training, validation and the test"): f"{len(training):,}, {len(validation):,}, {len(test):,}",
            "FINE_TUNE": tr("yes") if fine_tune else None,
            tr("Device"): f"{hardware.type}, {precision}",
            "PRESET": preset,
        }
        page = training_report(
            detector, recipe, state, result, judged, judged is test, settings, bool(report), show_coordinates
        )
        if report_draft:
            tables = [table_of_changes(changes)] if changes else []
            replace(page, remarks=[*summary, *page.remarks], tables=[*tables, *page.tables]).save(report_draft)
    checkpoint.path.unlink(missing_ok=True)
    for sentence in (page.finding, *summary):
        log.info(sentence)
    figures = result.figures() if result else {}
    scores = {name: figures.get(name) for name in ("precision", "recall", "f1", "ap", "pixel_f1")}
    return Result(scores | {"best_epoch": state.best_epoch, "best_threshold": threshold})


def _first_network(
    design: Design, classes: list[str], start: Detector | None, pretrained: bool, file: AnyPath | None, seed: int
) -> "Network":
    from fieldwalker.core.networks.building import build, start_from_imagenet

    network = build(design, seed)
    if start:
        numbers = [start.classes.index(name) if name in start.classes else -1 for name in classes]
        # A lone class under a new name is still the thing that the model learned.
        network.inherit(start.network(), [0] if len(classes) == len(start.classes) == 1 else numbers)
    elif design.architecture == "maskrcnn" and (pretrained or file):
        start_from_imagenet(network, file)
    return network


def _training_tiles(sets: list[TileSet], classes: list[str], start: Detector | None, seed: int) -> Side:
    own = Side(sets, 0, classes)
    if not len(own):
        raise FieldwalkerError(tr("The sets hold no training tile. Make the tiles again."))
    if not rehearses(start):
        return own
    log.info(tr("Mixing in simulated scenes, so that the detector keeps what it knows."))
    extra = _simulated_tiles(sets[0].channels, sets[0].size, (seed, 1), _REHEARSED_SCENES)
    # However many tiles the user has, the old classes get about half of the teaching.
    extra *= max(1, round(len(own) / len(extra)))
    return Side(sets, 0, classes, max(1, min(8, len(extra) // len(own))), extra)


def _simulated_tiles(channels: Channels, size: int, seed: tuple[int, int], count: int) -> list[Example]:
    """Up to four from each of `count` scenes."""
    tiles = list[Example]()
    for done, scene in enumerate(in_threads(lambda index: relief_tiles((*seed, index), channels, size), range(count))):
        tiles += scene[:4]
        progress(done / count)
    return tiles


def _changes(start: Detector, trained: Detector, network: "Network", held_out: Side, seed: int) -> list[Change]:
    earlier = start.network()
    earlier.move_to(network.device)
    trials = (
        Trial(earlier.find, start.classes, start.threshold),
        Trial(network.find, trained.classes, trained.threshold),
    )
    changes = changes_on(held_out, tr("your held-out tiles"), trained.channels.levels, *trials)
    if rehearses(start):
        with stage(0.95, 1):
            tiles = _simulated_tiles(trained.channels, 256, (seed, 2), _TRIAL_SCENES)
        changes += changes_on(tiles, tr("simulated scenes"), trained.channels.levels, *trials)
    return changes


def _tuned(validation: Appraisal, usual: float) -> float:
    curve = validation.objects.curve()
    best = np.max(2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-12), initial=0)
    is_worth_it = validation.objects.labels >= _LABELS_TO_TUNE and best > validation.figures()["f1"] + _GAIN_TO_TUNE
    return round(curve.best_threshold, 3) if is_worth_it else usual
