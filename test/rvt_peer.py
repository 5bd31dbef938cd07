"""rvt-py with its defaults at 1 m: the oracle of the tests and the peer of the benchmarks."""

from collections.abc import Callable
from pathlib import Path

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
    from rvt import blend_func, default, vis
except ImportError:
    blend_func = default = vis = _NotInstalled()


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
}


def file_to_file(name: str, dem: Path, output: Path) -> None:
    """Read, compute and save (LZW) with RVT's own functions."""
    heights = default.get_raster_arr(str(dem))["array"]
    default.save_raster(str(dem), str(output), VISUALISATIONS[name](heights), no_data=np.nan)
