"""The names of terrain variables and of factors, as both the dialogs and the engine give them."""

from pathlib import PurePath

from .language import tr

# In the order of Niculiță (2020), and with the names of that paper's script.
MEANINGS = {
    "dem": tr("Elevation"),
    "ioc": tr("Convergence index"),
    "conv_r": tr("Convexity"),
    "nego": tr("Negative openness"),
    "slop": tr("Slope"),
    "proc": tr("Profile curvature"),
    "plac": tr("Plan curvature"),
    "logc": tr("Longitudinal curvature"),
    "croc": tr("Cross-sectional curvature"),
    "minc": tr("Minimum curvature"),
    "maxc": tr("Maximum curvature"),
    "rare": tr("Real area"),
    "wind": tr("Wind exposition"),
    "tpi": tr("Multi-scale TPI"),
    "vld": tr("Valley depth"),
    "mpi": tr("Protection index"),
    "tri": tr("Terrain ruggedness index"),
    "vrm": tr("Vector ruggedness measure"),
    "txt": tr("Texture"),
    "clo": tr("Local curvature"),
    "cup": tr("Upslope curvature"),
    "clu": tr("Local upslope curvature"),
    "cdo": tr("Downslope curvature"),
    "cdl": tr("Local downslope curvature"),
    "flo": tr("Flow accumulation"),
    "fpl": tr("Flow path length"),
    "spl": tr("Slope length"),
    "cbl": tr("Cell balance"),
    "twi": tr("Wetness index"),
}

# The names of the bands of terrain factors. Files and saved models hold them, so they are never translated there.
TO_WATER, SLOPE, POSITION, ASPECT = "Walking time to water", "Slope", "Slope position", "Aspect"
ELEVATION, DEVIATION = "Elevation", "Deviation from mean elevation"


def terrain_words() -> dict[str, str]:
    """For the kinds of terrain that a VAT suits."""
    return {"general": tr("General"), "flat": tr("Flat"), "steep": tr("Steep"), "combined": tr("General and flat")}


def factor_words() -> dict[str, str]:
    """By the name of a terrain factor."""
    return {
        TO_WATER: tr("Walking time to water"),
        SLOPE: tr("Slope"),
        POSITION: tr("Slope position"),
        ASPECT: tr("Aspect"),
        ELEVATION: tr("Elevation"),
        DEVIATION: tr("Deviation from mean elevation"),
    }


def factor_title(name: str) -> str:
    """A factor's name for a reader. A scale may follow it after a comma."""
    kind, comma, scale = name.partition(",")
    return factor_words().get(kind, kind) + comma + scale


def unnamed_factor(layer: str, path: str, band: int, band_count: int) -> str:
    """The name of a factor whose band has none.

    >>> unnamed_factor("soil.tif", "maps/soil.tif", 1, 1), unnamed_factor("Rain", "r.tif", 2, 12)
    ('soil', 'Rain, band 2')
    """
    stem = PurePath(layer).stem if layer == PurePath(path).name else layer
    return f"{stem}, band {band}" if band_count > 1 else stem
