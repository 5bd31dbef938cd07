"""Whether a raster is what a method takes it for. Each function gives the cause, or None if there is none."""

from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from fieldwalker.common.contents import CONTENT_TAG, DERIVED, PICTURE
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.units import FARTHEST_HEIGHT
from fieldwalker.core.geo.traits import Traits

# Heights in coarser steps hide too many earthworks.
COARSEST_STEP = 0.25

# 50 degrees. The median slope of real terrain stays under 40, and that of terrain in centimetres lies over 55.
_STEEPEST = 1.19
# Cliffs and badlands reach 0.0004, and ground with trees on a fiftieth of it 0.003.
_MOST_TREES = 0.002
# One tile among thousands may well be all crags, so more is asked of it.
_MOST_TREES_IN_A_TILE = 0.015
_HIGHER_THAN_ITS_NEIGHBOURS = 5


def refusal(cause: str) -> FieldwalkerError:
    """The error for any of these causes."""
    return FieldwalkerError(f"{cause} " + tr("To use it as it is, switch off CHECK_DEM."))


def stated_content(dataset: DatasetReader) -> str:
    """What Fieldwalker wrote into it, as in `common.contents`. Empty for another program's raster."""
    return str(dataset.tags().get(CONTENT_TAG, ""))


def not_heights_by_header(dataset: DatasetReader, band: int, name: str) -> str | None:
    """The file says that it is a picture, or another of Fieldwalker's results."""
    colour, dtype = dataset.colorinterp[band - 1], dataset.dtypes[band - 1]
    is_coloured = colour in (ColorInterp.red, ColorInterp.green, ColorInterp.blue) and "int" in dtype
    if stated_content(dataset) == PICTURE:
        return tr("{} is a relief picture, not a DEM. Choose the terrain model that it was made from.").format(name)
    if stated_content(dataset) == DERIVED and dataset.descriptions[band - 1] != "Elevation":
        return tr("{} is a result of Fieldwalker, not a DEM. Choose a raster of heights.").format(name)
    if is_coloured or (dtype == "uint8" and (dataset.count >= 3 or colour == ColorInterp.palette)):
        return tr("{} is a colour picture, not a DEM. Choose a raster of heights, such as a LiDAR DTM.").format(name)
    return None


def shaded_picture(traits: Traits, name: str) -> str | None:
    """Its values are like a hillshade's: bytes that change steeply, or light greys from 0 to 1 without wide jumps."""
    is_bytes = traits.lowest >= 0 and traits.highest <= 255 and traits.step >= 1 and traits.slope > _STEEPEST
    is_shares = traits.lowest >= 0 and traits.highest <= 1 and traits.middle > 0.45 and traits.slope < 0.4
    if not (is_bytes or is_shares):
        return None
    return tr(
        "{} looks like a hillshade or another picture, not like a DEM: its values lie between 0 and {}. Choose a "
        "raster of heights. If it is a DEM, set HEIGHT_UNIT."
    ).format(name, 255 if is_bytes else 1)


def is_too_steep(traits: Traits) -> bool:
    """Whether its heights cannot be metres. A canopy is as steep, but not over long distances nor in whole numbers."""
    is_steep = traits.slope > _STEEPEST and (traits.step >= 1 or traits.broad_slope > _STEEPEST)
    return is_steep or abs(traits.middle) > FARTHEST_HEIGHT


def wrong_unit(traits: Traits, name: str) -> str | None:
    """Its heights are in a smaller unit than the one that they are read in."""
    if not is_too_steep(traits):
        return None
    return tr(
        "The heights of {} are probably in {}. Otherwise they would lie around {:,.0f} m, with cliffs everywhere. "
        "Set HEIGHT_UNIT to their true unit."
    ).format(name, _likely_unit(traits), traits.middle)


def odd_unit(tile: Traits, others: Traits, name: str) -> str | None:
    """A tile is in a smaller unit than the others of its mosaic. A steep one at their altitude is a gorge."""
    if not (is_too_steep(tile) and abs(tile.middle) > _HIGHER_THAN_ITS_NEIGHBOURS * abs(others.middle)):
        return None
    return tr(
        "The heights of the tile {} are probably in {}: they lie around {:,.0f}, and those of other tiles around "
        "{:,.0f}. Convert all tiles to one unit."
    ).format(name, _likely_unit(tile), tile.middle, others.middle)


def _likely_unit(traits: Traits) -> str:
    """Millimetres, if in centimetres it would still be steeper, rougher or higher than nearly any terrain."""
    is_beyond = traits.slope > 85 or abs(traits.middle) > 500_000 or (traits.slope > 14 and traits.bend > 18)
    return tr("millimetres") if is_beyond else tr("centimetres")


def has_trees(traits: Traits, is_tile: bool) -> bool:
    """Whether it looks like a surface model."""
    return traits.tree_share > (_MOST_TREES_IN_A_TILE if is_tile else _MOST_TREES)


def hides_earthworks(traits: Traits, name: str, is_tile: bool = False) -> str | None:
    """Its heights are too coarsely rounded, or are those of the tree tops."""
    if traits.step > COARSEST_STEP:
        return tr(
            "The heights of {} come in steps of {:g} m, which hides small earthworks. Use a DEM with steps of "
            "{:g} m or less. If it is a hillshade, choose the DEM that it was made from."
        ).format(name, traits.step, COARSEST_STEP)
    if has_trees(traits, is_tile):
        return tr(
            "{} looks like a surface model with trees or buildings, which hide earthworks. Use a terrain model of "
            "the bare ground (a DTM). If it is a DTM, its heights may not be in metres: set HEIGHT_UNIT."
        ).format(name)
    return None
