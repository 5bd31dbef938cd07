"""From files of training tiles to a detector and its report."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.detection.training_report import summary, training_report
from fieldwalker.core.detection.training_run import TrainingPlan
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.networks.architectures import BACKBONES, NAMES
from fieldwalker.core.networks.requirement import require_pytorch
from fieldwalker.core.networks.settings import SMALL_COPIES
from fieldwalker.core.parameters import Device, OneOf, Preset, Range, Seed, checked
from fieldwalker.core.results import Result


@checked
def train_detector(
    tiles: Sequence[AnyPath],
    output: AnyPath,
    report: AnyPath | None = None,
    *,
    architecture: Annotated[str, OneOf(NAMES)] | None = None,
    backbone: Annotated[str, OneOf(BACKBONES)] | None = None,
    preset: Preset = "default",
    fine_tune: bool = False,
    model: AnyPath | None = None,
    epochs: Annotated[int, Range(1, 10_000)] | None = None,
    batch_size: Annotated[int, Range(1, 256)] | None = None,
    learning_rate: Annotated[float, Range(1e-7, 1)] | None = None,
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
    """Train Mask R-CNN or YOLOv3 on tiles, and keep the best epoch.

    It needs PyTorch. A run that was stopped goes on from the checkpoint beside `output`.

    Args:
        tiles: One file from `make_training_tiles`, or several.
        output: The model file.
        report: An HTML report, or None.
        architecture, backbone: The network. If both are None, it is the starting model's, or else Mask R-CNN.
        preset: With `paper`, the network and the schedule are those of the architecture's paper.
        fine_tune, model: Start from the bundled detector, or from this model.
        epochs, batch_size, learning_rate: None means what suits the network.
        flips, rotation, blur, small_copies: Whether tiles are also shown mirrored, turned, blurred, and at 75% and
            50% of their size.
        pretrained, backbone_file: Whether a ResNet starts from ImageNet, and a safetensors file of those weights.
            If that is None, they are downloaded once.
        device: Where to train.
        show_coordinates: Whether the report shows whole tiles and the names of files.
        seed: It decides the first weights and the order and augmentation of the tiles.

    Returns:
        The figures `precision`, `recall`, `f1`, `ap` and `pixel_f1` of the held-out tiles, or None without any;
        `best_epoch`; and `best_threshold`, which the model stores.

    Example:
        fw.train_detector("mounds.fwtiles", "mounds.fwmodel", backbone="resnet18", pretrained=False, epochs=1)
    """
    require_pytorch()
    from fieldwalker.core.networks.network import choose_device

    if fine_tune and model:
        raise FieldwalkerError(tr("FINE_TUNE and MODEL are both set. Choose only one of them."))
    model = BUNDLED if fine_tune else model
    hardware, checkpoint = choose_device(device), Path(f"{os.fspath(output)}.checkpoint")
    with open_tile_sets(tiles) as sets, Outputs(tiles, model, backbone_file) as outputs:
        draft, report_draft = outputs.file(output), outputs.file(report)
        start = Detector.load(model) if model else None
        plan = TrainingPlan.of(sets, start, name=architecture, backbone=backbone, is_paper=preset == "paper", seed=seed)
        usual, views = plan.settings, plan.settings.augmentation
        views = replace(
            views,
            flips=flips,
            rotation=views.rotation if rotation == "auto" else rotation == "yes",
            blurs=views.blurs if blur else (),
            sizes=SMALL_COPIES if small_copies else views.sizes,
        )
        settings = replace(
            usual,
            epochs=epochs or usual.epochs,
            batch_size=batch_size or usual.batch_size,
            learning_rate=learning_rate or usual.learning_rate,
            augmentation=views,
        )
        network = plan.first_network(pretrained, backbone_file)
        network.move_to(hardware)
        run = replace(plan, settings=settings).run(network, checkpoint)
        run.detector.save(draft)
        if report_draft:
            training_report(run, show_coordinates).save(report_draft)
    checkpoint.unlink(missing_ok=True)
    for sentence in summary(run):
        log.info(sentence)
    return Result(run.figures())
