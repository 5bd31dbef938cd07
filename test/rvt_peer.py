"""rvt-py with its defaults at 1 m: the oracle of the tests and the peer of the benchmarks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.cm
import numpy as np
import pytest

from fieldwalker.core.arrays import Array

# rvt.blend_func imports this, and Matplotlib 3.11 no longer has it.
vars(matplotlib.cm).setdefault("get_cmap", matplotlib.colormaps.get_cmap)


class _NotInstalled:
    """Stands in for RVT's modules, and skips the tests that call them."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_, **__: pytest.skip("needs rvt-py")


try:
    from rvt import blend, blend_func, default, vis
except ImportError:
    blend = blend_func = default = vis = _NotInstalled()


def vat(
    heights: Array,
    sun: float = 35,
    steepest: float = 50,
    openness: tuple[float, float] = (68, 93),
    least_sky: float = 0.7,
    **horizon: int,
) -> Array:
    """RVT's layers and blend modes. The overlay gets a copy, or it would overwrite its background."""
    sky = vis.sky_view_factor(heights, 1, compute_opns=True, **horizon)
    slope = vis.slope_aspect(heights, 1, 1, "degree")["slope"]
    layers = (
        ("luminosity", 50, 1 - blend_func.normalize_lin(slope, 0, steepest)),
        ("overlay", 50, blend_func.normalize_lin(sky["opns"], *openness)),
        ("multiply", 25, blend_func.normalize_lin(sky["svf"], least_sky, 1)),
    )
    picture = vis.hillshade(heights, 1, 1, sun_elevation=sun)
    for mode, opacity, layer in layers:
        picture = blend_func.render_images(blend_func.blend_images(mode, layer, picture.copy()), picture, opacity)
    return np.asarray(picture)


def blended(*layers: tuple[Any, ...]) -> Array:
    """RVT's blender, from the top down: a name, a picture, its limits, a mode, an opacity and perhaps a colour map."""
    combination = blend.BlenderCombination()
    for name, picture, least, most, mode, opacity, *ramp in layers:
        combination.create_layer(name, "value", least, most, mode, opacity, *ramp, image=picture)
    return np.asarray(combination.render_all_images())


def prismatic_openness(heights: Array) -> Array:
    """The combination of that name among RVT's settings."""
    return blended(
        ("Openness - Positive", VISUALISATIONS["openness"](heights), 68, 93, "normal", 50),
        ("Openness - Negative", VISUALISATIONS["openness"](-heights), 68, 95, "normal", 50),
        ("Slope gradient", VISUALISATIONS["slope"](heights), 0, 50, "luminosity", 50),
    )


def e4mstp(heights: Array) -> Array:
    """RVT's own function fails in its last lines, so this gives its layers to its blender."""
    near = vis.sky_view_factor(heights, 1, compute_opns=True)
    far = vis.sky_view_factor(heights, 1, svf_r_max=20, svf_noise=3)["svf"]
    difference = near["opns"] - VISUALISATIONS["openness"](-heights)
    skies = blended(("a", near["svf"], 0.7, 1, "normal", 50), ("b", far, 0.9, 1, "normal", 100))
    rises = blended(
        ("a", difference, -15, 15, "normal", 50), ("b", vis.local_dominance(heights), 0.5, 1.8, "normal", 100)
    )
    return blended(
        ("mstp", vis.mstp(heights), 0, 1, "overlay", 90),
        ("skies", skies, -0.5, 0.5, "multiply", 25),
        ("rises", rises, 0, 1, "multiply", 100),
        ("Slope gradient", VISUALISATIONS["slope"](heights), 0, 55, "normal", 100, "Reds_r"),
    )


VISUALISATIONS: dict[str, Callable[[Array], Array]] = {
    "hillshade": lambda heights: vis.hillshade(heights, 1, 1),
    "slope": lambda heights: vis.slope_aspect(heights, 1, 1, "degree")["slope"],
    "slrm": vis.slrm,
    "msrm": lambda heights: vis.msrm(heights, 1, 1, 19, 2),
    "skyviewfactor": lambda heights: vis.sky_view_factor(heights, 1)["svf"],
    "openness": lambda heights: vis.sky_view_factor(heights, 1, compute_svf=False, compute_opns=True)["opns"],
    "localdominance": vis.local_dominance,
    "mstp": vis.mstp,
    "vat": vat,
    "skyillumination": lambda heights: vis.sky_illumination(heights, 1),
    "shadow": lambda heights: vis.shadow_horizon(heights, 1)["shadow"],
    "prismaticopenness": prismatic_openness,
    "crim": lambda heights: blend.color_relief_image_map(heights, 1),
    "e3mstp": lambda heights: blend.e3mstp(heights, 1),
    "e4mstp": e4mstp,
}


def file_to_file(name: str, dem: Path, output: Path) -> None:
    """Read, compute and save (LZW) with RVT's own functions."""
    heights = default.get_raster_arr(str(dem))["array"]
    default.save_raster(str(dem), str(output), VISUALISATIONS[name](heights), no_data=np.nan)
