import json
import shutil

import numpy as np
import pytest
import rasterio.shutil

import fieldwalker as fw
from fieldwalker.core.landcover import catalogue

from helpers import NORTH, UTM, WEST, box_at, files_in, mound_field, read_raster, write_raster, write_vector
from safe_products import BAND_STEPS, safe_product
from stac_server import ASSETS, DIALECTS, Catalogue
from web_server import serving

STEPS = np.arange(10)[:, None, None] / 1000
EXTENT = (WEST + 100, NORTH - 400, WEST + 500, NORTH - 100, UTM)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "FIRST_PAUSE", 0.001)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "out").mkdir()
    made = Catalogue(tmp_path / "files")
    with serving(made) as address:
        made.address = address
        yield made


def composite(server, **settings):
    usual = {"catalogue": server.address, "date_from": "2023-06-01", "date_to": "2023-06-30", "extent": EXTENT}
    fw.sentinel_composite(output=server.folder.parent / "out" / "c.tif", **usual | settings)
    return read_raster(server.folder.parent / "out" / "c.tif")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_offset_counts_once_from_the_web_and_from_downloaded_bands(dialect, server, tmp_path):
    folder = server.add("2023-06-30", 0.04, dialect)
    np.testing.assert_allclose(composite(server), np.broadcast_to(0.04 + STEPS, (10, 30, 40)), atol=1e-6)
    (folder / "item.json").write_text(json.dumps(server.items[0]))
    fw.sentinel_composite(server.folder, tmp_path / "local.tif", extent=EXTENT)
    np.testing.assert_allclose(read_raster(tmp_path / "local.tif"), composite(server), atol=1e-6)


def test_it_pages_and_takes_the_dates_that_are_clearest_over_the_extent(server):
    server.add("2023-05-31", 0.5)
    server.add("2023-06-01", 0.5, cloudy=600, cloud_cover=1)
    server.add("2023-06-06", 0.5, cloudy=400, cloud_cover=2)
    server.add("2023-06-11", 0.5, cloudy=300, cloud_cover=3)
    server.add("2023-06-16", 0.02, cloudy=200, cloud_cover=60)
    server.add("2023-06-21", 0.06, cloud_cover=70)
    values = composite(server, max_dates=2)[0]
    assert np.allclose(values[:, :10], 0.06) and np.allclose(values[:, 10:], 0.04) and len(server.searches) == 3
    assert {each[11:19] for each in server.requests if "B04" in each} == {"20230616", "20230621"}
    assert np.isnan(composite(server, max_cloud=5)[0, :, :20]).all()


def test_only_the_needed_part_is_downloaded_round_the_layers(server, tmp_path):
    server.side = 12_000
    folder = server.add("2023-06-10", 0.04, noise=999)
    cover = [write_raster(tmp_path / "dem.tif", mound_field()), write_vector(tmp_path / "a.gpkg", [box_at(300, 500)])]
    values = composite(server, extent=None, cover=cover)
    assert np.allclose(values[2], read_raster(folder / "B04.tif")[:26, :50] / 1e4)
    assert server.bytes_sent < 0.08 * sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_fails_now_and_then_gives_the_same_composite(status, server):
    for day, value in enumerate((0.01, 0.02, 0.06), start=1):
        server.add(f"2023-06-0{day}", value, noise=99)
    steady = composite(server)
    server.fails = lambda path, times: status if times % 7 == 1 or (path[-4:] != ".tif" and times % 2) else None
    for shift in range(3):
        server.requests = [path for path in set(server.requests) for _ in range(7 - shift)]
        assert np.array_equal(composite(server), steady)


def test_a_dead_link_is_an_error_after_few_tries_and_is_not_remembered(server, tmp_path):
    server.add("2023-06-01", 0.02)
    band = server.add("2023-06-02", 0.04) / "B11.tif"
    band.rename(tmp_path / "aside")
    with pytest.raises(fw.FieldwalkerError, match=r"Cannot download http://.*20230602_0_L2A/B11\.tif"):
        composite(server)
    assert not files_in(tmp_path / "out") and sum("02_0_L2A/B11" in each for each in server.requests) <= 10
    band.write_bytes((tmp_path / "aside").read_bytes()[:-40])
    with pytest.raises(fw.FieldwalkerError, match="Cannot download"):
        composite(server)
    (tmp_path / "aside").replace(band)
    assert np.allclose(composite(server)[0], 0.03)


def test_a_token_is_fetched_once_and_sent_with_every_file(server, monkeypatch):
    monkeypatch.setitem(catalogue._TOKEN_SERVICES, server.address, f"{server.address}/token")
    server.add("2023-06-01", 0.02, "planetary")
    assert np.allclose(composite(server)[0], 0.02) and server.requests.count("/token/sentinel-2-l2a") == 1
    assert all(each.endswith("?sig=1") for each in server.requests if ".tif" in each)


def test_mistakes_are_named_and_those_of_the_user_send_nothing(server, tmp_path):
    for settings, message in (
        ({"catalogue": None}, "Set either"),
        ({"catalogue": "Earth"}, "Choose Earth Search"),
        ({"date_to": None}, "needs a date"),
        ({"date_to": "01/02/2023"}, "like 2024-06-30"),
        ({"date_to": "2023-01-01"}, "earlier date"),
        ({"extent": None}, "with a CRS"),
        ({"extent": (10, 48, 14, 52, "EPSG:4326")}, "at most 15,000"),
    ):
        with pytest.raises(fw.FieldwalkerError, match=message):
            composite(server, **settings)
    assert not server.requests
    with pytest.raises(fw.FieldwalkerError, match=r"has no scene .* from 2023-06-01 to 2023-06-30"):
        composite(server)
    server.add("2023-06-01", 0.02, cloudy=720)
    with pytest.raises(fw.FieldwalkerError, match="None of the 1 scenes is clear"):
        composite(server)
    server.items[0]["assets"]["scl"]["href"] = "s3://bucket/SCL.tif"
    with pytest.raises(fw.FieldwalkerError, match="needs an account"):
        composite(server)
    server.fails = lambda path, times: 500 if path == "/search" else None
    with pytest.raises(fw.FieldwalkerError, match="cannot be reached"):
        composite(server)
    server.fails = lambda path, times: 200
    with pytest.raises(fw.FieldwalkerError, match="does not answer as a STAC catalogue"):
        composite(server)
    assert not files_in(tmp_path / "out")


def test_band_files_of_several_dates_in_one_folder(server, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    for date, value, cloudy in (("2021-06-01", 0.02, 0), ("2021-06-11", 0.04, 360)):
        folder = server.add(date, value, cloudy=cloudy)
        for band, (_, metres) in ASSETS.items():
            shutil.copy(folder / f"{band}.tif", flat / f"T33UVR_{date.replace('-', '')}T100031_{band}_{metres}m.tif")
    for scenes in (flat, sorted(flat.iterdir())):
        assert fw.sentinel_composite(scenes, tmp_path / "c.tif").scene_count == 2
        assert np.allclose(read_raster(tmp_path / "c.tif")[0, 0, [0, -1]], [0.02, 0.03])
    next(flat.glob("*0601*B05*")).unlink()
    with pytest.raises(fw.FieldwalkerError, match=r"20210601.* has no file for B5"):
        fw.sentinel_composite(flat, tmp_path / "c.tif")


def test_a_safe_folder_whose_bands_are_geotiffs(tmp_path):
    product = safe_product(tmp_path, "20230601", 0.05, level="2A", cloudy=120)
    for path in list(product.rglob("*.jp2")):
        rasterio.shutil.copy(path, path.with_suffix(".tif"), driver="GTiff")
        path.unlink()
    fw.sentinel_composite(product, tmp_path / "c.tif")
    values = read_raster(tmp_path / "c.tif")
    assert np.allclose(values[:, 0, -1], 0.05 + BAND_STEPS) and np.isnan(values[:, :, :12]).all()
