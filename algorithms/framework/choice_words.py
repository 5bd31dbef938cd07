"""The labels of choices that several dialogs have, by their fixed words."""

from ...common.language import tr
from ...common.terrain_words import MEANINGS


def preset_words(source: str) -> dict[str, str]:
    """For our way, and that of the paper with this author and year."""
    return {"default": tr("Recommended"), "paper": tr("As in {}").format(source)}


def strength_words() -> dict[str, str]:
    """For how much of an effect there is."""
    return {"none": tr("None"), "low": tr("Weak"), "medium": tr("Medium"), "high": tr("Strong")}


def variable_words() -> dict[str, str]:
    """For the terrain variables, each with the name of its band."""
    return {"all": tr("All"), **{name: f"{meaning} ({name})" for name, meaning in MEANINGS.items()}}


def classing_words() -> dict[str, str]:
    """For the ways to put values into classes."""
    return {
        "quantile": tr("Equal areas (quantiles)"),
        "equal": tr("Equal intervals"),
        "jenks": tr("Natural breaks (Jenks)"),
        "log-jenks": tr("Natural breaks of the logarithm"),
        "compass": tr("Compass directions"),
        "breaks": tr("Your own class limits"),
        "categorical": tr("A class for each value"),
    }


def picture_words() -> dict[str, str]:
    """For the relief pictures."""
    return {
        "hillshade": tr("Hillshade"),
        "multi_hillshade": tr("Hillshade from 16 directions"),
        "slope": tr("Slope"),
        "slrm": tr("Simple local relief model (SLRM)"),
        "msrm": tr("Multi-scale relief model (MSRM)"),
        "sky_view_factor": tr("Sky-view factor"),
        "anisotropic_sky_view_factor": tr("Anisotropic sky-view factor"),
        "openness": tr("Positive openness"),
        "negative_openness": tr("Negative openness"),
        "local_dominance": tr("Local dominance"),
        "sky_illumination": tr("Sky illumination"),
        "shadow": tr("Cast shadows"),
        "mstp": tr("Multi-scale topographic position (MSTP)"),
        "openness_difference": tr("Positive minus negative openness"),
        "vat": tr("Visualisation for archaeological topography (VAT)"),
        "vat_flat": tr("VAT for flat ground"),
        "vat_steep": tr("VAT for steep ground"),
        "vat_combined": tr("Combined VAT"),
        "prismatic_openness": tr("Prismatic openness"),
        "crim": tr("Colour relief image map (CRIM)"),
        "e3mstp": tr("Enhanced topographic position 3 (e3MSTP)"),
        "e4mstp": tr("Enhanced topographic position 4 (e4MSTP)"),
    }
