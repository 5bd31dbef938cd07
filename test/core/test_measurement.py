"""Sizes against closed forms."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS

import fieldwalker as fw
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.surfaces import InMemory
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.survey.measurement import measure

from helpers import METRE_GRID, MOUNDS, UTM, centres, mound_centres, read_vector, rough_field, write_raster

GRID = Grid(CRS(UTM), METRE_GRID, 160, 160)
SOUTH, EAST = np.indices((160, 160)) + 0.5 - 80
TURN = np.arange(32) * 2 * np.pi / 32


def measured(heights, long, short):
    outline = 80 + np.stack([long * np.cos(TURN), short * np.sin(TURN)], axis=1)
    tile = Tile.read(InMemory(heights, GRID), GRID.window, 0)
    return {name: float(values[0]) for name, values in measure(outline[None], tile).items()}


def bell(long, short):
    """Its volume is a third of its cylinder's."""
    return np.clip(1 - (EAST / long) ** 2 - (SOUTH / short) ** 2, 0, None) ** 2


@given(
    long=st.floats(6, 25),
    squash=st.floats(0.6, 1),
    rise=st.floats(0.3, 3) | st.floats(-3, -0.3),
    slope=st.floats(-0.4, 0.4),
    curves=st.tuples(*[st.floats(-0.004, 0.004)] * 3),
    altitude=st.sampled_from([0, 3000]),
)
def test_ovals_on_any_slope_summit_or_saddle(long, squash, rise, slope, curves, altitude):
    short = long * squash
    ground = altitude + slope * EAST + curves[0] * EAST**2 + curves[1] * SOUTH**2 + curves[2] * EAST * SOUTH
    size = measured(ground + rise * bell(long, short), long, short)
    assert size["diameter"] == pytest.approx(2 * np.sqrt(long * short), abs=0.25)
    assert (size["length"], size["width"]) == pytest.approx((2 * long, 2 * short), abs=0.06)
    assert size["altitude"] == pytest.approx(altitude, abs=0.02) and (squash > 0.99 or size["bearing"] == 90)
    top = rise * bell(long, short).max()  # No cell lies on the very centre.
    assert (size["height"], size["depth"]) == pytest.approx((max(top, 0), max(-top, 0)), abs=0.011)
    assert size["volume"] == pytest.approx(abs(rise) * np.pi * long * short / 3, rel=0.05)


def test_half_a_mound_is_measured_and_one_without_surroundings_is_not():
    heights = 100 + 0.1 * EAST + bell(10, 10) + np.random.default_rng(1).normal(0, 0.02, EAST.shape)
    assert measured(np.where(SOUTH < 2, heights, np.nan), 10, 10)["height"] == pytest.approx(1, abs=0.06)
    alone = measured(np.where(np.hypot(EAST, SOUTH) < 10, heights, np.nan), 10, 10)
    assert alone["diameter"] == pytest.approx(20, abs=0.2)
    assert np.isnan([alone["height"], alone["depth"], alone["volume"]]).all()


def test_the_network_and_the_candidates_give_a_mound_the_same_height(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", rough_field())
    fw.find_candidates(dem, tmp_path / "candidates.gpkg")
    found, heights = fw.detect(dem), []
    for shapes, columns in (read_vector(tmp_path / "candidates.gpkg"), (found.shapes, found.columns)):
        heights.append(
            columns["height"][shapely.STRtree(shapely.points(centres(shapes))).nearest(shapely.points(mound_centres()))]
        )
    np.testing.assert_allclose(heights[0], heights[1], atol=0.02)
    np.testing.assert_allclose(heights[1], [height for *_, height in MOUNDS], rtol=0.04)
