"""Training a detector on opened tiles: first a plan, which settles what was left open, and then its run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.fine_tuning import Change, Comparison, can_replay, simulated_tiles
from fieldwalker.core.detection.tile_set import TEST, TRAINING, VALIDATION, Split, TileSet
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.networks.architectures import Architecture, choose_architecture, cluster_anchors
from fieldwalker.core.networks.evaluation import TileEvaluation, evaluate
from fieldwalker.core.networks.settings import FINE_TUNING, TrainingSettings

if TYPE_CHECKING:
    from fieldwalker.core.networks.checkpoint import History
    from fieldwalker.core.networks.network import Network

_REPLAYED_SCENES = 100
_COMPARED_SCENES = 20
# With fewer labels in the validation tiles, or a smaller gain in F1, another threshold would only fit chance.
_LABELS_TO_TUNE = 100
_GAIN_TO_TUNE = 0.02


@dataclass(frozen=True)
class TrainingRun:
    """What came of a plan. `evaluation` is of its held-out tiles, and `changes` are from its starting model."""

    plan: "TrainingPlan"
    detector: Detector
    history: "History"
    evaluation: TileEvaluation | None
    changes: list[Change]
    hardware: str

    def figures(self) -> dict[str, float | None]:
        """The numbers that the algorithm returns. Without held-out tiles, those of accuracy are None."""
        held_out = self.evaluation.figures() if self.evaluation else {}
        accuracy = {name: held_out.get(name) for name in ("precision", "recall", "f1", "ap", "pixel_f1")}
        return accuracy | {"best_epoch": self.history.best_epoch, "best_threshold": self.detector.threshold}


@dataclass(frozen=True)
class TrainingPlan:
    """What to train, on which tiles, and how. `start` is the model to train on from, if any."""

    sets: Sequence[TileSet]
    start: Detector | None
    is_paper: bool
    classes: list[str]
    architecture: Architecture
    settings: TrainingSettings
    training: Split
    validation: Split
    test: Split

    @classmethod
    def of(
        cls,
        sets: Sequence[TileSet],
        start: Detector | None,
        *,
        name: str | None,
        backbone: str | None,
        is_paper: bool,
        seed: int,
    ) -> Self:
        """The usual plan for an architecture's name, its backbone, both or neither."""
        classes = _classes(sets, start)
        if start:
            _check_start(start, sets[0], name, backbone)
            architecture = replace(start.architecture, classes=len(classes))
        else:
            kind = choose_architecture(name, backbone, is_paper)
            anchors = cluster_anchors(np.ptp(np.concatenate([each.outlines for each in sets]), axis=1))
            architecture = kind(backbone or kind.backbones[0], len(sets[0].channels.names), len(classes), anchors)
        with stage(0, 0.02):
            training = _training_tiles(sets, classes, start, seed)
        validation, test = (
            Split(sets if any(each.label_count(split) for each in sets) else [], split, classes)
            for split in (VALIDATION, TEST)
        )
        if is_paper:
            settings = architecture.paper_settings(len(training))
        else:
            settings = FINE_TUNING if start else architecture.usual_settings
        return cls(
            sets, start, is_paper, classes, architecture, replace(settings, seed=seed), training, validation, test
        )

    @property
    def held_out(self) -> Split:
        """The test tiles, or else those for validation."""
        return self.test if len(self.test) else self.validation

    def first_network(self, pretrained: bool, backbone_file: AnyPath | None = None) -> "Network":
        """The network before training: the starting model's, or a new one that may have a pretrained backbone."""
        from fieldwalker.core.networks.network import new_network

        network = new_network(self.architecture, self.settings.seed)
        if self.start:
            known = self.start.classes
            numbers = [known.index(name) if name in known else -1 for name in self.classes]
            # A lone class under a new name is still the thing that the model learned.
            network.inherit(self.start.network(), [0] if len(self.classes) == len(known) == 1 else numbers)
        elif pretrained or backbone_file:
            self.architecture.pretrain(network, backbone_file)
        return network

    def run(self, network: "Network", checkpoint_path: Path | None = None) -> TrainingRun:
        """Train the network on its device, going on from the checkpoint if that is of this very run."""
        from fieldwalker.core.networks.checkpoint import Checkpoint, run_fingerprint
        from fieldwalker.core.networks.trainer import fit

        fingerprint = run_fingerprint(network, self.settings, [each.fingerprint for each in self.sets])
        checkpoint = Checkpoint(checkpoint_path, fingerprint) if checkpoint_path else None
        log.info(
            tr("Training {} ({}) on {:,} tiles. Device: {}.").format(
                self.architecture.name, self.architecture.backbone, len(self.training), network.hardware
            )
        )
        levels = self.sets[0].channels.levels
        earlier = self.start.network() if self.start else None
        if earlier:
            earlier.move_to(network.device)
        with stage(0.02, 0.95):
            history = fit(network, self.training, self.validation, levels, self.settings, checkpoint, earlier)
        detector = self._detector(network)
        evaluation = evaluate(network.predict, self.held_out, levels, detector.threshold) if self.held_out else None
        changes = []
        if self.start and earlier:
            changes = self._changes(Comparison(self.start, earlier.predict, detector, network.predict))
        return TrainingRun(self, detector, history, evaluation, changes, network.hardware)

    def _detector(self, network: "Network") -> Detector:
        channels, size = self.sets[0].channels, self.sets[0].size
        widths = [np.ptp(each.outlines, axis=1).max(initial=1) for each in self.sets]
        widest = float(max(*widths, self.start.widest if self.start else 1))
        ignores_direction = self.settings.augmentation.flips and not channels.per_tile
        return Detector(
            architecture=self.architecture,
            channels=channels,
            classes=self.classes,
            threshold=self._threshold(network),
            tile_size=size,
            widest=min(widest, size),
            uses_test_time_augmentation=self.architecture.suits_test_time_augmentation and ignores_direction,
            weights=network.weights(),
            graph=self.architecture.export(network),
        )

    def _threshold(self, network: "Network") -> float:
        """The usual one, unless another is clearly better on the validation tiles."""
        if self.is_paper:
            return self.start.threshold if self.start else self.architecture.paper_threshold
        usual = self.start.threshold if self.start else 0.5
        if sum(each.label_count(VALIDATION) for each in self.sets) < _LABELS_TO_TUNE:
            return usual
        result = evaluate(network.predict, self.validation, self.sets[0].channels.levels, usual)
        curve = result.objects.curve()
        f1 = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-12)
        return round(curve.best_threshold, 3) if f1.max(initial=0) > result.figures()["f1"] + _GAIN_TO_TUNE else usual

    def _changes(self, comparison: Comparison) -> list[Change]:
        changes = comparison.changes(self.held_out, tr("your test tiles"))
        if can_replay(self.start):
            with stage(0.95, 1):
                tiles = simulated_tiles(comparison.after.channels, 256, (self.settings.seed, 2), _COMPARED_SCENES)
            changes += comparison.changes(tiles, tr("simulated scenes"))
        return changes


def _classes(sets: Sequence[TileSet], start: Detector | None) -> list[str]:
    """Those of the tiles, after the starting model's if the tiles have none or its own are replayed."""
    named = sorted({name for each in sets for name in each.classes})
    if start and (can_replay(start) or not named):
        return [*start.classes, *(name for name in named if name not in start.classes)]
    if not named:
        raise FieldwalkerError(
            tr("The tiles contain only false alarms. Add tiles with examples, or start from a model.")
        )
    return named


def _check_start(start: Detector, tiles: TileSet, name: str | None, backbone: str | None) -> None:
    own = start.architecture
    if name not in (None, own.name) or backbone not in (None, own.backbone):
        raise FieldwalkerError(
            tr("The starting model is a {} with the backbone {}. Leave ARCHITECTURE and BACKBONE empty.").format(
                own.name, own.backbone
            )
        )
    if tiles.channels != start.channels:
        raise FieldwalkerError(
            tr(
                "The starting model reads {}, but the tiles contain {}. Make the tiles with the model's settings."
            ).format(start.channels, tiles.channels)
        )


def _training_tiles(sets: Sequence[TileSet], classes: list[str], start: Detector | None, seed: int) -> Split:
    own = Split(sets, TRAINING, classes)
    if not len(own):
        raise FieldwalkerError(tr("The files contain no training tile. Make the tiles again."))
    if not can_replay(start):
        return own
    log.info(tr("Mixing in simulated scenes, so that the detector keeps what it knows."))
    simulated = simulated_tiles(sets[0].channels, sets[0].size, (seed, 1), _REPLAYED_SCENES)
    replayed = [tile._replace(is_replayed=True) for tile in simulated]
    # However many tiles the user has, the old classes get about half of the teaching.
    replayed *= max(1, round(len(own) / len(replayed)))
    return Split(sets, TRAINING, classes, repeats=max(1, min(8, len(replayed) // len(own))), extra=replayed)
