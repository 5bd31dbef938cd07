"""Write resources/shapes.fwmodel: the inner layers of the cascade's main network, which teaching reads."""

from typing import Any

from torch import Tensor, nn

from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.teaching.shape_network import BUNDLED_SHAPES, STEP, ShapeNetwork
from fieldwalker.core.networks.onnx_graph import exported
from fieldwalker.test.data_folder import CASCADE


class _Inner(nn.Module):
    """Features at strides of 4 and 8 cells: of the first two stages, or of the necks that follow all three."""

    def __init__(self, main: Any, *, is_early: bool) -> None:
        super().__init__()
        self.main, self._is_early = main, is_early

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if not self._is_early:
            return self.main.necked(images)[:2]  # type: ignore[no-any-return]
        fine = self.main.stages[0](images)
        return fine, self.main.stages[1](fine)


def main() -> None:
    """Taught models hold their own copy, so they outlive a change here."""
    cascade = Detector.load(CASCADE)
    parts = (_Inner(cascade.network().main, is_early=is_early).eval() for is_early in (True, False))
    ShapeNetwork(*(exported(part, len(cascade.channels.names), [STEP]) for part in parts)).save(BUNDLED_SHAPES)


if __name__ == "__main__":
    main()
