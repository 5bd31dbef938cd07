"""How a relief picture joins the project: named, captioned, and beneath the vector layers."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from qgis.core import QgsLayerTreeLayer, QgsMapLayer, QgsRasterLayer

from ...common.legend import Legend
from .styling import Stretch


class ReliefPicture(Stretch):
    """A picture with the name and the caption that the engine gave it. `together` are the files that load with it."""

    def __init__(self, together: Collection[str] = ()) -> None:
        self.together = set(map(Path, together))

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        super().apply(layer, legend)
        layer.setName(legend.name)
        metadata = layer.metadata()
        metadata.setTitle(legend.name)
        metadata.setAbstract(legend.caption)
        layer.setMetadata(metadata)
        if layer.project() and (node := layer.project().layerTreeRoot().findLayer(layer)):
            _lower(node, self.together)


def _lower(node: QgsLayerTreeLayer, ignored: set[Path]) -> None:
    """Move a layer down as far as it stays in sight: to just above the first raster that shows, or to the bottom."""
    root = node.layer().project().layerTreeRoot()
    others = (each for each in root.findLayers() if each.layerId() != node.layerId() and each.isVisible())
    rasters = (each for each in others if isinstance(each.layer(), QgsRasterLayer))
    covering = next((each for each in rasters if Path(each.layer().source()) not in ignored), None)
    parent, copy = covering.parent() if covering else root, node.clone()
    parent.insertChildNode(parent.children().index(covering) if covering else -1, copy)
    copy.setExpanded(False)
    node.parent().removeChildNode(node)
