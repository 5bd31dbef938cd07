"""What the training loop needs of any architecture, and the device that it runs on."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.networks.architectures import Architecture
from fieldwalker.core.networks.outlines import Predictions, Predictors

# cuDNN plans each shape of convolution anew in every thread, which takes longer than the search itself.
_GPU_THREAD = ThreadPoolExecutor(1)


def choose_device(name: str) -> torch.device:
    """The named device; for `auto`, the first of CUDA, Apple's MPS and the CPU on which a small network trains."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        for gpu in (each for each, is_there in available.items() if is_there):
            if not (fault := _fault_of(gpu)):
                return torch.device(gpu)
            log.warning(tr("The {} device does not work with this PyTorch, so it is not used: {}").format(gpu, fault))
        return torch.device("cpu")
    if not available.get(name, True):
        raise FieldwalkerError(
            tr(
                "PyTorch finds no {} device here. Leave DEVICE on the automatic choice (auto), or install "
                "PyTorch's {} build."
            ).format(name, name)
        )
    if name in available and (fault := _fault_of(name)):
        message = tr(
            "The {} device does not work with this PyTorch. Leave DEVICE on the automatic choice (auto). The "
            "error was: {}"
        )
        raise FieldwalkerError(message.format(name, fault))
    return torch.device(name)


@cache
def _fault_of(gpu: str) -> str:
    """Why a convolution and its gradient fail on a GPU, or nothing. A build may see a card that it has no code for."""
    try:
        weight = torch.ones(4, 4, 3, 3, device=gpu, requires_grad=True)
        total = nn.functional.conv2d(torch.ones(1, 4, 8, 8, device=gpu), weight).sum()
        (gradient,) = torch.autograd.grad(total, weight)
        return "" if bool((gradient == 36).all()) else tr("Its results are wrong.")
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__


def _on_one_core(work: Callable[..., Any], *inputs: Any) -> Any:
    torch.set_num_threads(1)
    return work(*inputs)


def _on_the_gpu_thread(work: Callable[..., Any], *inputs: Any) -> Any:
    return _GPU_THREAD.submit(_on_one_core, work, *inputs).result()


def new_network(architecture: Architecture, seed: int = 0) -> "Network":
    """A network with random weights, which are the same for the same seed."""
    torch.manual_seed(seed)
    return architecture.build()


def fast_precision(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has instructions for it. Emulated, it would be slower."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


class Network(nn.Module):
    """An architecture in PyTorch. Images are floats, as `network_input` makes them."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture

    def loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array]) -> Tensor:
        """The training loss of a batch."""
        raise NotImplementedError

    def replay_loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array], start: Self) -> Tensor:
        """The loss of a batch that is to keep it as it was at the `start`, which had the first of its classes."""
        return self.loss(images, outlines, classes)

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image."""
        raise NotImplementedError

    def predictors(self) -> Predictors:
        """`predict` as a search runs it."""
        return Predictors(self.predict)

    def shared_predictors(self) -> Predictors:
        """`predictors` for the tiling routine's threads. They fill the CPU's cores, and take turns on a GPU."""
        run = _on_one_core if self.device.type == "cpu" else _on_the_gpu_thread
        main, judge = self.predictors()
        return Predictors(partial(run, main), judge and partial(run, judge))

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.parameters()).device

    @property
    def hardware(self) -> str:
        """Its device and the precision of its convolutions there, such as `cpu, float32`."""
        return f"{self.device.type}, {str(fast_precision(self.device)).removeprefix('torch.')}"

    def move_to(self, device: torch.device) -> None:
        """Put its weights on a device, in the order that convolutions read fastest."""
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def on_device(self, images: Array | Tensor) -> Tensor:
        """Images on the device of its weights, and in their memory order."""
        return torch.as_tensor(images, device=self.device).contiguous(memory_format=torch.channels_last)

    def mixed_precision(self) -> AbstractContextManager[Any]:
        """A context for the convolutions only, since boxes and losses need all their digits."""
        precision = fast_precision(self.device)
        is_mixed = precision != torch.float32
        return torch.autocast(self.device.type, precision if is_mixed else torch.bfloat16, enabled=is_mixed)

    def weights(self) -> dict[str, Array]:
        """A copy of all that it has learned."""
        return {name: np.array(value.detach().cpu().contiguous().numpy()) for name, value in self.state_dict().items()}

    def set_weights(self, weights: Mapping[str, Array]) -> None:
        """Take the weights of a network of the same architecture."""
        self.load_state_dict({name: torch.from_numpy(np.array(value)) for name, value in weights.items()})

    def class_rows(self) -> dict[str, Array]:
        """For each weight that has a row per class, the class of each row; -1 for rows that are not of one class."""
        raise NotImplementedError

    def inherit(self, other: "Network", other_class_of: Sequence[int]) -> None:
        """Start from a network with other classes. `other_class_of` gives its number for each of ours, or -1."""
        weights, theirs, their_rows = self.weights(), other.weights(), other.class_rows()
        shared = {own: inherited for own, inherited in enumerate(other_class_of) if inherited >= 0} | {-1: -1}
        for name, our_rows in self.class_rows().items():
            for own, inherited in shared.items():
                weights[name][our_rows == own] = theirs[name][their_rows[name] == inherited]
        self.set_weights(theirs | {name: weights[name] for name in their_rows})
