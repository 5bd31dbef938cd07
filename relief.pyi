# Written by `make docs`, so that editors know the names that load on first use.
# ruff: noqa
# fmt: off
from typing import Any, Literal
def hillshade(dem: Any, output: Any = None, *, cell_size: float | None = None, azimuth: float = 315.0, elevation: float = 35.0, directions: int = 1, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The ground lit by a low sun: the cosine of the sun's angle to its normal."""
def slope(dem: Any, output: Any = None, *, cell_size: float | None = None, unit: Literal['degrees', 'percent'] = 'degrees', exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The steepness of the ground."""
def slrm(dem: Any, output: Any = None, *, cell_size: float | None = None, radius: float = 20.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The simple local relief model: metres above the mean of a square (Hesse 2010)."""
def msrm(dem: Any, output: Any = None, *, cell_size: float | None = None, min_size: float = 1.0, max_size: float = 19.0, scaling: float = 2.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The multi-scale relief model: the mean difference between ever wider square means (Orengo and Petrie 2018)."""
def sky_view_factor(dem: Any, output: Any = None, *, cell_size: float | None = None, radius: float = 10.0, directions: int = 16, noise_removal: Literal['none', 'low', 'medium', 'high'] = 'none', anisotropy: Literal['none', 'low', 'high'] = 'none', azimuth: float = 315.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The share of the sky that is visible."""
def openness(dem: Any, output: Any = None, *, cell_size: float | None = None, sign: Literal['positive', 'negative'] = 'positive', radius: float = 10.0, directions: int = 16, noise_removal: Literal['none', 'low', 'medium', 'high'] = 'none', exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The mean angle, in degrees, from the zenith to the horizon."""
def local_dominance(dem: Any, output: Any = None, *, cell_size: float | None = None, min_radius: float = 10.0, max_radius: float = 20.0, observer_height: float = 1.7, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """How much an observer on each cell looks down on the ground around. Level ground gives 1."""
def sky_illumination(dem: Any, output: Any = None, *, cell_size: float | None = None, sky: Literal['overcast', 'uniform'] = 'overcast', radius: float = 100.0, directions: int = 32, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The light that the ground gets from the whole sky, without the sun."""
def shadow(dem: Any, output: Any = None, *, cell_size: float | None = None, azimuth: float = 315.0, elevation: float = 35.0, radius: float = 100.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """Where the sun reaches the ground."""
def mstp(dem: Any, output: Any = None, *, cell_size: float | None = None, local_min: float = 3.0, local_max: float = 21.0, meso_min: float = 23.0, meso_max: float = 203.0, broad_min: float = 223.0, broad_max: float = 2023.0, lightness: float = 1.2, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """How far a cell stands out, up or down, at broad (red), middle (green) and local (blue) scales."""
def vat(dem: Any, output: Any = None, *, cell_size: float | None = None, terrain: Literal['general', 'flat', 'steep', 'combined'] = 'general', radius: float = 10.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """Hillshade, slope, openness and sky-view factor blended into one grey."""
def prismatic_openness(dem: Any, output: Any = None, *, cell_size: float | None = None, radius: float = 10.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """Positive and negative openness over slope, in grey. Crests are light and hollows dark, on any slope."""
def crim(dem: Any, output: Any = None, *, cell_size: float | None = None, radius: float = 10.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """The colour relief image map: steep ground is red, crests are light and hollows dark."""
def e3mstp(dem: Any, output: Any = None, *, cell_size: float | None = None, radius: float = 10.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """Multi-scale topographic position, sharpened with the colour relief image map and the local relief."""
def e4mstp(dem: Any, output: Any = None, *, cell_size: float | None = None, radius: float = 10.0, exaggeration: float = 1.0, eight_bit: bool = False, stretch_min: float | None = None, stretch_max: float | None = None, stretch_cut: float | None = None, tile_size: int | None = None) -> Any:
    """Multi-scale topographic position over slope, openness, local dominance and sky-view factor."""
