import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from fieldwalker.core.geo.outlines import flood_patches, trace_outlines
from fieldwalker.core.mounds.shapes import shape_indices
from fieldwalker.core.mounds.statistics import segment_statistics
from fieldwalker.core.terrain.smoothing import gaussian


@given(st.integers(0, 999), st.floats(0.4, 0.9))
def test_outlines_are_valid_and_cover_exactly_their_cells(seed, density):
    mask = np.pad(np.random.default_rng(seed).random((12, 15)) < density, 1)
    patch_of, cells, starts = flood_patches(mask.astype(np.int32), np.flatnonzero(mask))
    outlines = trace_outlines(patch_of, cells, starts)
    polygons = outlines.polygons(outlines.corners.astype(float))
    assert len(polygons) == ndimage.label(mask)[1]
    assert shapely.is_valid(polygons).all()
    for patch, polygon in enumerate(polygons):
        rows, cols = np.nonzero(patch_of == patch)
        assert polygon.equals(shapely.union_all(shapely.box(cols, rows, cols + 1, rows + 1)))
    indices = shape_indices(outlines, 2.0)
    np.testing.assert_allclose(indices["area"], 4 * shapely.area(polygons))
    np.testing.assert_allclose(indices["perimeter"], 2 * shapely.length(polygons))


@given(st.lists(arrays("f4", st.integers(1, 30), elements=st.floats(-1024, 1024, width=32)), min_size=1, max_size=5))
def test_statistics_are_numpys(runs):
    columns = segment_statistics("z", np.concatenate(runs), np.cumsum([0, *map(len, runs)]))
    for name, function in {
        "sum": np.sum,
        "var": np.var,
        "range": np.ptp,
        "p35": lambda run: np.percentile(run, 35),
    }.items():
        np.testing.assert_allclose(columns[f"z_{name}"], [function(run.astype(float)) for run in runs], atol=1e-6)


@pytest.mark.parametrize("sigma", [0.7, 2, 9])
def test_gaussian_is_scipys(sigma):
    values = np.random.default_rng(0).random((20, 45), dtype="f4")
    expected = ndimage.gaussian_filter(values, sigma, mode="constant", radius=int(np.ceil(3 * sigma)))
    np.testing.assert_allclose(gaussian(values, sigma), expected, atol=1e-6)
