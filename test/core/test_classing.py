from itertools import combinations

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.sites.breaks import jenks_ends
from fieldwalker.core.sites.classify import classify_factor, rasterize_factor

from helpers import NORTH, WEST, files_in, read_raster, write_raster, write_vector


def labels_of(path):
    with rasterio.open(path) as dataset:
        return list(BandLabel.read(dataset, 1).classes.values())


@given(st.lists(st.integers(0, 60), min_size=4, max_size=11, unique=True), st.integers(2, 4))
def test_jenks_is_the_best_of_all_partitions(values, count):
    ordered = np.sort(values).astype(float)

    def scatter(cuts):
        return sum(len(part) * part.var() for part in np.split(ordered, cuts))

    best = min(map(scatter, combinations(range(1, len(ordered)), count - 1)))
    assert scatter(jenks_ends(ordered, count) + 1) == pytest.approx(best)


@pytest.mark.parametrize(
    ("values", "settings", "classes", "labels"),
    [
        ([0, 1, 2, 3, 4, 12], {"method": "equal"}, [1, 1, 1, 1, 1, 3], ["up to 4", "over 4 to 8", "over 8"]),
        ([0, 1, 2, 3, 4, 12], {"method": "quantile"}, [1, 1, 2, 2, 3, 3], ["up to 1", "over 1 to 3", "over 3"]),
        ([0, 1, 10, 12, 100, 200], {"method": "jenks"}, [1, 1, 1, 1, 2, 3], None),
        ([0, 1, 10, 12, 100, 200], {"method": "log-jenks"}, [1, 1, 2, 2, 3, 3], None),
        ([-1, 359, 22.4, 22.6, 180, 300], {"method": "compass"}, [1, 2, 2, 3, 6, 9], None),
        ([0, 2.5, 3, 99, -9999], {"breaks": "2.5; 10"}, [1, 1, 2, 3, 255], ["up to 2.5", "over 2.5 to 10", "over 10"]),
        ([0, 2.5, 3, 99], {"breaks": [2.5, 10]}, [1, 1, 2, 3], None),
        ([0, 2.5, 3], {"breaks": 0}, [1, 2, 2], None),
        ([7, 311, 7, 2], {}, [2, 3, 2, 1], ["Class 2", "Class 7", "Class 311"]),
        ([5.5, 5.5], {"method": "jenks"}, [1, 1], ["all"]),
    ],
)
def test_methods(values, settings, classes, labels, tmp_path):
    classify_factor(
        write_raster(tmp_path / "in.tif", np.float32([values])), tmp_path / "o.tif", class_count=3, **settings
    )
    assert read_raster(tmp_path / "o.tif")[0].tolist() == classes
    assert labels in (None, labels_of(tmp_path / "o.tif"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"breaks": "2,5; 10"}, "decimal sign or a separator"),
        ({"breaks": "2,5"}, "decimal sign or a separator"),
        ({"breaks": "5; 2"}, "ascending"),
        ({"breaks": "two"}, "not a number"),
        ({"method": "breaks"}, "ascending"),
        ({"method": "equal", "breaks": "1"}, "BREAKS is set, but METHOD"),
        ({"method": "categorical"}, "does not contain categories"),
    ],
)
def test_mistakes(settings, message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        classify_factor(write_raster(tmp_path / "in.tif", np.float32([[0.5, 2]])), tmp_path / "o.tif", **settings)


def test_polygons_become_named_classes_across_tiles(tmp_path):
    grid = write_raster(tmp_path / "grid.tif", np.ones((4, 1200), "f4"))
    boxes = [
        shapely.box(WEST + start, NORTH - 4, WEST + end, NORTH)
        for start, end in ((0, 600), (600, 1000), (1000, 1100), (1100, 1150))
    ]
    soils = write_vector(tmp_path / "soils.gpkg", boxes, soil=["loess", "Černozem", "loess ", ""])
    rasterize_factor(soils, "soil", grid, tmp_path / "o.tif")
    assert labels_of(tmp_path / "o.tif") == ["loess", "Černozem"]
    np.testing.assert_array_equal(read_raster(tmp_path / "o.tif")[2], np.repeat([1, 2, 1, 255], [600, 400, 100, 100]))
    elsewhere = write_vector(tmp_path / "far.gpkg", boxes[:1], "EPSG:32634", soil=["loess"])
    with pytest.raises(FieldwalkerError, match="Check their CRS"):
        rasterize_factor(elsewhere, "soil", grid, tmp_path / "out" / "o.tif")
    assert files_in(tmp_path / "out") == []
