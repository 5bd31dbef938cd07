"""The factors of one run: a DEM's terrain factors and other rasters, less those that are left out."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.terrain_words import TO_WATER
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.parameters import Preset
from fieldwalker.core.sites.stack import distinct_names, open_stack
from fieldwalker.core.sites.terrain_factors import site_factors


@contextmanager
def with_terrain_factors(
    factors: Sequence[RasterInput],
    dem: RasterInput | None,
    *,
    streams: VectorInput | None,
    mask: AreaInput | None,
    preset: Preset,
) -> Iterator[list[RasterInput]]:
    """The factors, after a DEM's own in a file that lasts until the block ends."""
    if dem is None and not factors:
        raise FieldwalkerError(tr("INPUT and FACTORS are both empty. Choose a DEM, or at least one raster."))
    if dem is not None and factors:
        with open_stack(factors, guess_categories=False) as given:
            if any(label.name == TO_WATER for label in given.labels):
                log.info(tr("The factors already include those of the terrain, so the DEM is not used."))
                dem = None
    if dem is None:
        yield list(factors)
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with stage(0, 0.2):
            site_factors(dem, path := Path(folder, "terrain.tif"), preset=preset, streams=streams, mask=mask)
        yield [path, *factors]


def bands_but(leave_out: str, labels: Sequence[BandLabel]) -> list[int]:
    """All bands but those that a text lists: by number, by name, or by the part of their names before a comma."""
    names, kept = distinct_names(labels), set(range(len(labels)))

    def bands_called(word: str) -> set[int]:
        return {
            band
            for band, name in enumerate(names)
            if plain_name(word) in (str(band + 1), plain_name(name), plain_name(name.partition(",")[0]))
        }

    for part in filter(str.strip, leave_out.split(";")):
        for word in [part] if bands_called(part) else filter(str.strip, part.split(",")):
            if not bands_called(word):
                listed = "; ".join(f"{number} {name}" for number, name in enumerate(names, start=1))
                raise FieldwalkerError(
                    tr("LEAVE_OUT names '{}', which is not a factor. The factors are: {}.").format(word.strip(), listed)
                )
            kept -= bands_called(word)
    if not kept:
        raise FieldwalkerError(tr("LEAVE_OUT names all factors. Keep at least one."))
    return sorted(kept)
