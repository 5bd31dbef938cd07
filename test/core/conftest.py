import numpy as np
import pytest

from fieldwalker.core.simulation.noise import fractal_noise

from helpers import write_raster
from site_land import GRID, sites_at


@pytest.fixture(scope="session")
def land(tmp_path_factory):
    """Three factors, of which the first alone decides where 150 sites lie."""
    folder, rng = tmp_path_factory.mktemp("land"), np.random.default_rng(0)
    values = np.stack([fractal_noise(rng, (200, 200), 30, 4, 0.6) for _ in range(3)])
    odds = np.exp(1.2 * values[0].ravel().astype(float))
    cells = rng.choice(odds.size, 150, replace=False, p=odds / odds.sum())
    return [write_raster(folder / "factors.tif", values, GRID)], sites_at(folder / "sites.gpkg", cells), values, cells
