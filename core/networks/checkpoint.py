"""A training run on disk, so that it can go on after a cancel or a crash. It is a model file, not a pickle."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.learning.model_file import arrays_under, read_model, write_model
from fieldwalker.core.networks.network import Network
from fieldwalker.core.networks.settings import TrainingSettings

_KIND = "training checkpoint"


@dataclass
class History:
    """The figures of each epoch so far, and the best epoch, from 1, with its weights."""

    epochs: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: dict[str, Array] = field(default_factory=dict)


def run_fingerprint(network: Network, settings: TrainingSettings, checksums: list[int]) -> str:
    """A text that stands for an untrained network, its settings and its tiles. Checkpoints store it word for word."""
    design, recipe = (
        ", ".join(f"{name}={value!r}" for name, value in fields.items())
        for fields in (network.architecture.header(), vars(settings))
    )
    weight_sum = sum(float(value.sum()) for value in network.weights().values())
    return f"(Design({design}), Recipe({recipe}), {weight_sum!r}, {checksums})"


@dataclass(frozen=True)
class Checkpoint:
    """A run goes on only from a checkpoint that has its own `fingerprint`."""

    path: Path
    fingerprint: str

    def save(self, network: Network, optimiser: torch.optim.Optimizer, history: History) -> None:
        """Replace the file."""
        arrays = {f"now/{name}": value for name, value in network.weights().items()}
        arrays |= {f"best/{name}": value for name, value in history.best_weights.items()}
        for index, state in optimiser.state_dict()["state"].items():
            arrays |= {f"optimiser/{index}/{name}": value.cpu().numpy() for name, value in state.items()}
        header = {"fingerprint": self.fingerprint, "history": history.epochs, "best_epoch": history.best_epoch}
        with staged(self.path) as draft:
            write_model(draft, _KIND, header, arrays, is_packed=False)

    def restore(self, network: Network, optimiser: torch.optim.Optimizer) -> History:
        """Put back the state of this run, if there is one, and return its history so far."""
        if not self.path.exists():
            return History()
        try:
            header, arrays = read_model(self.path, _KIND)
        except FieldwalkerError:
            header, arrays = {}, {}
        if header.get("fingerprint") != self.fingerprint:
            log.info(
                tr("{} is not from these tiles and settings, so training starts from the beginning.").format(
                    self.path.name
                )
            )
            return History()
        network.set_weights(arrays_under("now", arrays))
        state: dict[int, Any] = {}
        for key, value in arrays_under("optimiser", arrays).items():
            index, name = key.split("/")
            weight, stored = optimiser.param_groups[0]["params"][int(index)], torch.tensor(value)
            # The fused optimiser needs its moments laid out as their weight is.
            state.setdefault(int(index), {})[name] = torch.empty_like(weight).copy_(stored) if value.ndim else stored
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        log.info(tr("Continuing after epoch {}, from {}.").format(len(header["history"]), self.path.name))
        return History(header["history"], header["best_epoch"], arrays_under("best", arrays))
