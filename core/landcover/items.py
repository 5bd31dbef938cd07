"""What a STAC item says of a Sentinel-2 scene of Level 2A, in the dialects of the public catalogues."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.landcover.offsets import FIRST_BASELINE, OFFSET, shifted, with_offset
from fieldwalker.core.landcover.scene import COMMON_NAMES, USUAL_DIVISOR, SentinelScene, date_in


@dataclass(frozen=True)
class Item:
    """An item as JSON. `base` is the address to which its links are relative, if it names none itself."""

    fields: dict[str, Any]
    base: str = ""

    @property
    def properties(self) -> dict[str, Any]:
        """All that it says of the whole scene."""
        return dict(self.fields["properties"])

    @property
    def date(self) -> str:
        """Its day, as eight digits."""
        return str(self.properties.get("datetime") or self.properties["start_datetime"])[:10].replace("-", "")

    @property
    def name(self) -> str:
        """Its id, with its date if the id lacks that."""
        name = str(self.fields["id"])
        return name if date_in(name) == self.date else f"{self.date} {name}"

    @property
    def tile(self) -> str:
        """Its square of the military grid, or an empty text."""
        found = re.search(r"_T?(\d\d?[A-Z]{3})(?=_|$)", self.fields["id"])
        return found[1] if found else str(self.properties.get("grid:code", ""))

    @property
    def cloud_cover(self) -> float:
        """The percentage of the whole scene."""
        return float(self.properties.get("eo:cloud_cover") or 0)

    def _asset(self, band: str) -> dict[str, Any]:
        number = band if band == "SCL" else f"B{band[1:]:0>2}"
        for key in (COMMON_NAMES[band], number, f"{number}_10m", f"{number}_20m"):
            if key in self.fields["assets"]:
                return dict(self.fields["assets"][key])
        raise FieldwalkerError(
            tr("The catalogue's scene {} has no band {}. Set COLLECTION to Sentinel-2 at Level 2A.").format(
                self.name, band
            )
        )

    def address_of(self, band: str) -> str:
        """Where a band, or SCL, is on the web. A catalogue cannot point to this computer's files."""
        own = (link["href"] for link in self.fields.get("links", ()) if link.get("rel") == "self")
        address: str = urljoin(urljoin(self.base, next(own, "")), str(self._asset(band)["href"]))
        if urlsplit(address).scheme not in ("http", "https"):
            raise FieldwalkerError(
                tr(
                    "The catalogue has {} at {}, which needs an account. Choose a catalogue with open files, such "
                    "as Earth Search."
                ).format(self.name, address)
            )
        return address

    def _stated_offset(self) -> float | None:
        """In stored values: by the red band, or else by the version of ESA's processing."""
        asset = self._asset("B4")
        band = {**asset, **[*asset.get("raster:bands", ()), *asset.get("bands", ()), {}][0]}
        if (offset := band.get("offset", band.get("raster:offset"))) is not None:
            return round(float(offset) * (USUAL_DIVISOR if abs(offset) < 1 else 1))
        version = self.properties.get("s2:processing_baseline") or self.properties.get("processing:version")
        if not re.fullmatch(r"\d\d\.\d\d", str(version)):
            return None
        return OFFSET if float(str(version)) * 100 >= FIRST_BASELINE else 0

    def with_offset(self, scene: SentinelScene, given: float | None) -> SentinelScene:
        """The scene, whose files do not settle its offset, with the one that this item calls for."""
        stated, is_removed = self._stated_offset(), self.properties.get("earthsearch:boa_offset_applied")
        # Earth Search states an offset also where it has removed it. Some of those items even deny the removal.
        if (stated is None and not is_removed) or (stated and is_removed is False):
            return with_offset(scene, given if stated is None else stated)
        return shifted(scene, 0 if is_removed else stated or 0)
