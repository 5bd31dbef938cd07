"""Write resources/shapes.fwmodel: the inner layers of two detectors, which teaching reads."""

from typing import Any

import onnx
from torch import Tensor, nn

from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.teaching.shape_network import BUNDLED_SHAPES, STEP, ShapeNetwork
from fieldwalker.core.networks.onnx_graph import GraphInput, exported
from fieldwalker.test.data_folder import FIRST_DETECTOR


class _CloseBranch(nn.Module):
    """The features that a judge has of an object itself, at strides of 4 and 8 cells."""

    def __init__(self, judge: Any) -> None:
        super().__init__()
        self.fine, self.coarse = judge.close[:4], judge.close[4:6]

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(images)
        return fine, self.coarse(fine)


def with_inputs_of_heads(graph: bytes) -> bytes:
    """A YOLO's own graph, which also gives what its two finer heads read."""
    model = onnx.load_from_string(graph)
    source_of = {node.output[0]: node.input[0] for node in model.graph.node}
    names = [source_of[each.name] for each in model.graph.output[:2]]
    model.graph.output.extend([onnx.ValueInfoProto(name=name) for name in names])
    return bytes(model.SerializeToString())


def main() -> None:
    """Taught models hold their own copy, so they outlive a change here."""
    bundled = Detector.load(BUNDLED)
    images = GraphInput(len(bundled.channels.names), STEP, is_fixed=False)
    judging = exported(_CloseBranch(bundled.network().judge).eval(), [images])
    ShapeNetwork(with_inputs_of_heads(Detector.load(FIRST_DETECTOR).graph), judging).save(BUNDLED_SHAPES)


if __name__ == "__main__":
    main()
