"""What a public function returns."""

from collections.abc import Mapping
from typing import Any

from fieldwalker.common.legend import Legend


class Result(dict[str, Any]):
    """Figures by name, as items and as attributes.

    `legends` describes each raster, by the argument that named it. A search also has its `detections`.

    >>> result = Result(recall=0.75)
    >>> result.recall, result["recall"]
    (0.75, 0.75)
    """

    def __init__(
        self,
        figures: Mapping[str, Any] | None = None,
        /,
        *,
        legends: Mapping[str, Legend] | None = None,
        detections: Any = None,
        **more: Any,
    ) -> None:
        super().__init__(figures or {}, **more)
        self.legends, self.detections = dict(legends or {}), detections

    def __getattr__(self, name: str) -> Any:
        """The figure of this name."""
        if name not in self:
            raise AttributeError(f"There is no figure '{name}'. The figures are: {', '.join(self)}.")
        return self[name]
