"""Write resources/shapes.fwmodel: the inner layers of the bundled detector and of the cascade, which teaching reads."""

from typing import Any

import onnx
from torch import Tensor, nn

from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.teaching.shape_network import BUNDLED_SHAPES, STEP, ShapeNetwork
from fieldwalker.core.networks.onnx_graph import exported
from fieldwalker.test.data_folder import CASCADE


class _Necks(nn.Module):
    """The cascade's features at strides of 4 and 8 cells."""

    def __init__(self, main: Any) -> None:
        super().__init__()
        self.main = main

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.main.necked(images)[:2]  # type: ignore[no-any-return]


def with_inputs_of_heads(graph: bytes) -> bytes:
    """A YOLO's own graph, which also gives what its two finer heads read."""
    model = onnx.load_from_string(graph)
    source_of = {node.output[0]: node.input[0] for node in model.graph.node}
    names = [source_of[each.name] for each in model.graph.output[:2]]
    model.graph.output.extend([onnx.ValueInfoProto(name=name) for name in names])
    return bytes(model.SerializeToString())


def main() -> None:
    """Taught models hold their own copy, so they outlive a change here."""
    cascade = Detector.load(CASCADE)
    judging = exported(_Necks(cascade.network().main).eval(), len(cascade.channels.names), [STEP])
    ShapeNetwork(with_inputs_of_heads(Detector.load(BUNDLED).graph), judging).save(BUNDLED_SHAPES)


if __name__ == "__main__":
    main()
