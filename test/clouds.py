"""Made-up point clouds over the usual mound field."""

import laspy
import numpy as np
from pyproj import CRS

from helpers import NORTH, UTM, WEST, ground


def scattered(density=2.0, side=256, seed=0):
    """Rows of x, y and height, with x and y in whole centimetres."""
    east, south = np.random.default_rng(seed).uniform(0, side, (2, int(density * side**2))).round(2)
    return np.column_stack([WEST + east, NORTH - south, ground(east, south)])


def write_cloud(path, points, classes=2, crs=UTM, point_format=6, withheld=False, records=()):
    header = laspy.LasHeader(point_format=point_format, version="1.4" if point_format >= 6 else "1.2")
    header.scales, header.offsets = np.array([0.01, 0.01, 0.001]), points.min(axis=0).round()
    if crs:
        header.add_crs(CRS(crs))
    header.vlrs.extend(records)
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.classification = np.broadcast_to(classes, len(points)).astype("u1")
    cloud.withheld = np.broadcast_to(withheld, len(points)).astype("u1")
    path.parent.mkdir(exist_ok=True, parents=True)
    cloud.write(path)
    return path


def write_tiles(folder, points, side=64):
    """A file for each square."""
    squares = ((points[:, :2] - points[:, :2].min(axis=0)) // side).astype(int)
    return [
        write_cloud(folder / f"{col}_{row}.laz", points[(squares == (col, row)).all(axis=1)])
        for col, row in np.unique(squares, axis=0)
    ]
