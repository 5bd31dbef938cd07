"""What a band means, stored in the raster so that it travels with it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Self

import numpy as np
from rasterio.io import DatasetReader, DatasetWriter

from fieldwalker.common.legend import Legend

_CLASSES_TAG, _CLASSING_TAG = "FIELDWALKER_CLASSES", "FIELDWALKER_CLASSING"


@dataclass(frozen=True)
class BandLabel:
    """`classes` names the values of a categorical band. `classing` is how to class a continuous one as a factor."""

    name: str = ""
    unit: str = ""
    classes: Mapping[int, str] = field(default_factory=dict)
    classing: str = ""
    # Whether the band has no name of its own.
    is_named_after_file: bool = False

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

    def write_legend(self, raster: Path) -> None:
        """Put the classes beside the file as GDAL's attribute table, from which QGIS makes its legend."""
        # Each field's name, type (0 integer, 2 text) and GDAL usage.
        fields = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
        parts = [
            f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
            for index, (name, kind, usage) in enumerate(fields)
        ]
        colours = np.linspace((255, 245, 200), (140, 20, 20), len(self.classes)).astype(int)
        for index, (row, colour) in enumerate(zip(self.classes.items(), colours, strict=True)):
            parts.append(
                f'<Row index="{index}">{"".join(f"<F>{escape(str(cell))}</F>" for cell in (*row, *colour))}</Row>'
            )
        table = f'<GDALRasterAttributeTable tableType="thematic">{"".join(parts)}</GDALRasterAttributeTable>'
        page = f'<PAMDataset><PAMRasterBand band="1">{table}</PAMRasterBand></PAMDataset>'
        raster.with_name(f"{raster.name}.aux.xml").write_text(page, encoding="utf-8")

    def legend(self, *, is_ordered: bool = True) -> Legend:
        """Its classes, for whoever shows the raster."""
        return Legend(classes=list(self.classes.items()), is_ordered=is_ordered)
