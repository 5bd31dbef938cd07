import numpy as np
import pyogrio
import pytest
import shapely
from affine import Affine

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.filtering import filter_detections
from fieldwalker.core.geo.sources import RasterSource

from awkward import BAD, VARIANTS
from helpers import NORTH, UTM, WEST, mound_centres, read_vector, write_raster, write_vector


def filtered(folder, dem, finds, **settings):
    """The columns of the kept and of the rejected."""
    filter_detections(dem, finds, folder / "kept.gpkg", folder / "rejected.gpkg", **settings)
    return read_vector(folder / "kept.gpkg")[1], read_vector(folder / "rejected.gpkg")[1]


def disc(x, y, radius=8):
    return shapely.Point(WEST + x, NORTH - y).buffer(radius)


@pytest.fixture
def shapes(tmp_path):
    """A dome, a pit and a saddle on a steep slope, and a layer that has each as a kiln, a mound and a hearth."""
    y, x = np.indices((100, 300)) + 0.5
    across, down = (x % 100 - 50) ** 2, (y - 50) ** 2
    heights = 3000 + 0.5 * y + 0.01 * np.select([x < 100, x < 200], [-across - down, across + down], across - down)
    boxes = [shapely.box(WEST + x - 10, NORTH - 55, WEST + x + 10, NORTH - 45) for x in (50, 150, 250)]
    classes = {"class": np.repeat(["kiln", "Mound", "hearth"], 3).tolist()}
    return write_raster(tmp_path / "dem.tif", heights.astype("f4")), write_vector(
        tmp_path / "finds.gpkg", boxes * 3, **classes
    )


def test_profiles_match_the_closed_form_and_the_class_decides_what_is_rejected(shapes, tmp_path):
    kept, rejected = filtered(tmp_path, *shapes)
    assert list(zip(rejected["class"], rejected["profile"], rejected["reason"], strict=True)) == [
        ("kiln", "dome", "dome"),
        ("Mound", "pit", "pit"),
    ]
    assert kept["profile"].tolist() == ["pit", "ambiguous", "dome", "ambiguous", "dome", "pit", "ambiguous"]
    assert np.allclose([kept["bulge_maj"][-3:], kept["bulge_min"][-3:]], [[1, -1, -1], [0.25, -0.25, 0.25]], atol=0.005)


@pytest.mark.parametrize(("reject", "reasons"), [("domes", ["dome"] * 3), ("pits", ["pit"] * 3), ("none", [])])
def test_the_choice_overrides_the_class(reject, reasons, shapes, tmp_path):
    assert filtered(tmp_path, *shapes, reject=reject)[1]["reason"].tolist() == reasons


@pytest.mark.parametrize("variant", VARIANTS)
def test_mounds_are_domes_and_areas_square_metres_in_any_dem(variant, tmp_path):
    discs = shapely.buffer(shapely.points(mound_centres()), np.sqrt(np.array([29, 31, 200, 200]) / np.pi))
    kept, rejected = filtered(tmp_path, VARIANTS[variant](tmp_path), write_vector(tmp_path / "finds.gpkg", discs))
    assert kept["profile"].tolist() == ["dome"] * 3 and rejected["reason"].tolist() == ["too small"]


@pytest.mark.parametrize("message", BAD)
def test_bad_dems_are_refused(message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        filtered(tmp_path, BAD[message](tmp_path), write_vector(tmp_path / "finds.gpkg", [disc(5, 5), disc(200, 200)]))


def test_every_reason_is_given_and_derived_streams_spare_mounds(tmp_path):
    rows, cols = np.indices((500, 200)) * 2.0
    dem = write_raster(
        tmp_path / "dem.tif", (0.05 * abs(cols - 205) - 0.01 * rows).astype("f4"), Affine(2, 0, WEST, 0, -2, NORTH)
    )
    discs = [disc(225, 800), disc(225, 850), disc(235, 900), disc(225, 50), disc(50, 500, 2)]
    finds = write_vector(
        tmp_path / "finds.gpkg", discs, name=list("abcde"), **{"class": ["kiln", "mound", "kiln", "kiln", "kiln"]}
    )

    def reasons(**settings):
        kept, rejected = filtered(tmp_path, dem, finds, **settings)
        assert sorted([*kept["name"], *rejected["name"]]) == list("abcde")
        return dict(zip(rejected["name"], rejected["reason"], strict=True))

    assert reasons() == {"a": "near drainage", "e": "too small"}
    stream = write_vector(
        tmp_path / "stream.gpkg", [shapely.LineString([(WEST + 205, NORTH), (WEST + 205, NORTH - 999)])]
    )
    assert set(reasons(drainage=stream, min_area=0)) == set("abd")
    road = write_vector(tmp_path / "road.gpkg", [shapely.Point(WEST + 56, NORTH - 500)])
    mask = RasterSource(
        str(write_raster(tmp_path / "mask.tif", np.array([[0, 1]], "u1"), Affine(200, 0, WEST, 0, -1000, NORTH)))
    )
    assert reasons(exclude=road, exclude_distance=5, mask=mask, drainage_distance=0) == {
        "e": "too small; excluded; outside the mask"
    }


def test_fields_keep_their_values_and_a_second_pass_replaces_its_own(shapes, tmp_path):
    values = [
        np.array([7, 0]),
        np.array(["=1+1", None], dtype=object),
        np.array([5, 5]),
        np.array(["x", "y"], dtype=object),
    ]
    wkb = shapely.to_wkb([disc(50, 50), shapely.Point(WEST + 150, NORTH - 50)])
    gaps = [np.array([False, True]), None, None, None]
    path = str(tmp_path / "any.geojson")
    pyogrio.raw.write(path, wkb, values, ["visits", "note", "fid", "Profile"], gaps, crs=UTM, geometry_type="Unknown")
    filtered(tmp_path, shapes[0], path)
    kept, _ = filtered(tmp_path, shapes[0], (tmp_path / "kept.gpkg").rename(tmp_path / "once.gpkg"))
    assert list(kept) == ["visits", "note", "old_fid", "profile", "bulge_maj", "bulge_min"]
    assert kept["note"].tolist() == ["=1+1", None] and kept["profile"].tolist() == ["dome", "pit"]
    assert np.array_equal(kept["visits"], [7, np.nan], equal_nan=True)
    assert pyogrio.read_info(tmp_path / "kept.gpkg")["dtypes"][0].startswith("int")


def test_no_finds_finds_off_the_edge_and_finds_elsewhere(shapes, tmp_path):
    kept, rejected = filtered(tmp_path, *shapes, reject="none")
    assert (
        len(filtered(tmp_path, shapes[0], (tmp_path / "rejected.gpkg").rename(tmp_path / "none.gpkg"))[0]["profile"])
        == 0
    )
    kept, rejected = filtered(tmp_path, shapes[0], write_vector(tmp_path / "a.gpkg", [disc(50, 50), disc(-500, 50)]))
    assert kept["profile"].tolist() == ["dome", "ambiguous"] and not len(rejected["reason"])
    with pytest.raises(FieldwalkerError, match="None of the 1 features lies on the DEM"):
        filtered(tmp_path, shapes[0], write_vector(tmp_path / "b.gpkg", [disc(-500, 50)]))


def test_real_pits_are_pits_and_real_mounds_domes(real_data, tmp_path):
    sweden, laboreiro = real_data("sweden-hunting-pits"), real_data("laboreiro-mounds")
    assert filtered(tmp_path, sweden / "dtm_0p5m.tif", sweden / "pits.gpkg")[0]["profile"].tolist() == ["pit"] * 4
    kept, _ = filtered(tmp_path, laboreiro / "dtm.vrt", laboreiro / "mounds.gpkg", drainage_distance=0)
    assert np.mean(kept["profile"][kept["visible"] == 1] == "dome") >= 0.85
