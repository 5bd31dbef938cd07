"""Made-up factors and sites, for site prediction."""

import numpy as np
import rasterio
import shapely
from affine import Affine

from helpers import NORTH, WEST, write_vector

GRID = Affine(10, 0, WEST, 0, -10, NORTH)


def sites_at(path, cells, cols=200):
    rows, cols = np.divmod(cells, cols)
    return write_vector(path, shapely.points(WEST + 10 * cols + 5, NORTH - 10 * rows - 5))


def index_in(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)
