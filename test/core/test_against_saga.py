import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from scipy import ndimage

from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.paper_method import PaperMethod
from fieldwalker.core.terrain.convergence import convergence_index
from fieldwalker.core.terrain.convexity import convex_cells, share_by_counting, share_by_resampling
from fieldwalker.core.terrain.peaks import ascent_directions, segments

from helpers import NORTH, WEST, centres, read_vector, write_raster
from saga import CANDIDATE_COMMANDS, HAS_SAGA, convert_for_saga, run_saga

pytestmark = pytest.mark.skipif(not HAS_SAGA, reason="needs saga_cmd")

GRID = Affine(5, 0, WEST, 0, -5, NORTH)
HALO = 8


# One side is odd and one even, since that moves SAGA's coarse grid.
@pytest.fixture(
    scope="module",
    params=[("slovenia_farmland_1m", 191, 180), ("quebec_forest_1m", 200, 171), ("sample", 131, 130)],
    ids=lambda case: case[0],
)
def saga(request, real_data, survey, tmp_path_factory):
    name, rows, cols = request.param
    folder = tmp_path_factory.mktemp("saga")
    with open_dem(survey.dem if name == "sample" else real_data(f"terrain-open/{name}.tif")) as dem:
        heights = dem.coarsened(5).read(Window(2, 2, rows, cols))
    convert_for_saga(write_raster(folder / "dem.tif", heights, GRID), folder)
    run_saga(CANDIDATE_COMMANDS, folder, cores=1)
    return folder


def grid(folder, name):
    with rasterio.open(folder / f"{name}.sdat") as dataset:
        return dataset.read(1)


def padded(values):
    return np.pad(values, HALO, constant_values=np.nan)


def test_layers(saga):
    heights, inner = padded(grid(saga, "dem")), np.s_[HALO:-HALO, HALO:-HALO]
    flags, shape = convex_cells(heights), grid(saga, "dem").shape
    np.testing.assert_array_equal(share_by_counting(flags, 2)[inner], grid(saga, "conv_c"))
    smooth = share_by_resampling(flags, 2, Window(0, 0, *shape).grown(HALO), shape)[inner]
    np.testing.assert_array_equal(smooth[4:-4, 4:-4], grid(saga, "conv_r")[4:-4, 4:-4])
    np.testing.assert_allclose(convergence_index(heights, 5, 5)[inner], grid(saga, "ioc"), atol=1e-3)


@pytest.mark.parametrize(("layer", "result"), [("conv_c", "segc"), ("conv_r", "seg")])
def test_watershed(layer, result, saga):
    ours = segments(ascent_directions(padded(grid(saga, layer))))[HALO:-HALO, HALO:-HALO]
    theirs = grid(saga, result)
    np.testing.assert_array_equal(ours < 0, theirs < 0)
    assert len(np.unique(ours)) == len(np.unique(theirs)) == len(set(zip(ours.flat, theirs.flat, strict=True)))


@pytest.mark.parametrize("window", [3, 7])
def test_candidates_and_all_72_variables(window, saga):
    heights = grid(saga, "dem")
    seeds = np.zeros(heights.shape, dtype=bool)
    seeds[rasterio.transform.rowcol(GRID, *centres(read_vector(saga / "seeds.shp")[0]).T)] = True
    selected = (heights == ndimage.maximum_filter(heights, window)) & ndimage.maximum_filter(seeds, 3)
    peaks = shapely.multipoints(np.transpose(rasterio.transform.xy(GRID, *np.nonzero(selected))))
    shapes, columns = read_vector(saga / "stats.shp")
    interior = shapely.box(WEST, NORTH - 5 * heights.shape[0], WEST + 5 * heights.shape[1], NORTH).buffer(-40)
    expected = (
        shapely.within(shapes, interior)
        & shapely.intersects(shapes, peaks)
        & (columns["A"] >= 100)
        & (columns["A"] <= 5000)
    )

    find_candidates(saga / "dem.tif", saga / "ours.gpkg", preset="paper", peak_window=window, tile_size=64)
    our_shapes, ours = read_vector(saga / "ours.gpkg")
    inside = np.flatnonzero(shapely.within(our_shapes, interior))
    assert len(inside) == expected.sum() > 5
    same = shapely.equals(our_shapes[inside], shapes[expected, None])
    assert same.any(axis=1).all()
    rows = inside[same.argmax(axis=1)]
    agrees = {
        name: np.isclose(ours[name][rows], theirs[expected], rtol=1e-4, atol=2e-3)
        for name, theirs in zip(PaperMethod.variables, list(columns.values())[1:], strict=True)
    }
    # Where two widths tie, rounding decides which direction SAGA reports, and with it the perpendicular width.
    for name in ("fmax", "fmin"):
        for index in np.flatnonzero(~agrees[f"{name}_dir"]):
            azimuth = np.radians(columns[f"{name.capitalize()}Dir"][expected][index])
            along = shapely.get_coordinates(our_shapes[rows[index]]) @ [np.sin(azimuth), np.cos(azimuth)]
            agrees[f"{name}_dir"][index] = agrees[f"{name}90"][index] = np.isclose(
                np.ptp(along), ours[name][rows[index]]
            )
    assert [name for name, each in agrees.items() if not each.all()] == []
