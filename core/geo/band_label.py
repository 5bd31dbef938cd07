"""What a band means, stored in the raster so that it travels with it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from rasterio.io import DatasetReader, DatasetWriter

_CLASSES_TAG, _CLASSING_TAG = "FIELDWALKER_CLASSES", "FIELDWALKER_CLASSING"


@dataclass(frozen=True)
class BandLabel:
    """`classes` names the values of a categorical band. `classing` is how to class a continuous one as a factor."""

    name: str = ""
    unit: str = ""
    classes: Mapping[int, str] = field(default_factory=dict)
    classing: str = ""

    def write(self, dataset: DatasetWriter, band: int) -> None:
        """Store it in a band's metadata."""
        dataset.set_band_description(band, self.name)
        dataset.set_band_unit(band, self.unit)
        tags = {_CLASSES_TAG: json.dumps(self.classes) if self.classes else "", _CLASSING_TAG: self.classing}
        dataset.update_tags(band, **{tag: text for tag, text in tags.items() if text})

    @classmethod
    def read(cls, dataset: DatasetReader, band: int) -> Self:
        """What a band's metadata says."""
        tags = dataset.tags(band)
        classes = {int(value): str(name) for value, name in json.loads(tags.get(_CLASSES_TAG, "{}")).items()}
        return cls(
            dataset.descriptions[band - 1] or "", dataset.units[band - 1] or "", classes, tags.get(_CLASSING_TAG, "")
        )

    def legend(self, ramp: str) -> dict[str, Any]:
        """How QGIS should show the classes, in colours from one of its own ramps; without a ramp, in distinct ones."""
        return {"classes": list(self.classes.items()), "ramp": ramp}
