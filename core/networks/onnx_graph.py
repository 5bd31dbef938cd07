"""Networks as ONNX graphs, which run without PyTorch."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from fieldwalker.core.networks.network import Network


class GraphInput(NamedTuple):
    """Any number of images, whose sides are `side` if that `is_fixed`, and otherwise any multiples of it."""

    channels: int
    side: int
    is_fixed: bool


def to_onnx(network: "Network", inputs: Sequence[GraphInput]) -> bytes:
    """The graph of a network on any device."""
    plain = network.architecture.build().eval()
    plain.set_weights(network.weights())
    return exported(plain, inputs)


def exported(module: Any, inputs: Sequence[GraphInput]) -> bytes:
    """`to_onnx` for any of PyTorch's modules on the CPU."""
    import torch

    examples, shapes = [], list[dict[int, Any]]()
    for index, (channels, side, is_fixed) in enumerate(inputs):
        count, rows, cols = (torch.export.Dim(f"{name}{index or ''}") for name in ("images", "rows", "cols"))
        shapes.append({0: count} if is_fixed else {0: count, 2: side * rows, 3: side * cols})
        examples.append(torch.zeros(2, channels, *((side, side) if is_fixed else (4 * side, 5 * side))))
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
        program = torch.onnx.export(module, tuple(examples), dynamic_shapes=shapes, dynamo=True, verbose=False)
    model = program.model_proto  # type: ignore[union-attr]
    # The exporter notes stack traces, which would give away the user's folders.
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.initializer, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())


class OnnxGraph:
    """A graph in ONNX Runtime. It serves any number of threads at once."""

    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # The tiling routine's threads already fill the cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs()]

    def run(self, *inputs: Any) -> Any:
        """Its outputs for these arrays."""
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))


@lru_cache(maxsize=4)
def loaded_graph(graph: bytes) -> OnnxGraph:
    """The last graphs are kept, since loading one takes as long as a small search."""
    return OnnxGraph(graph)
