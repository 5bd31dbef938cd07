import numpy as np
import pytest
import shapely
from affine import Affine
from scipy import stats
from sklearn.metrics import roc_auc_score

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.simulation.noise import fractal_noise
from fieldwalker.core.sites import sampling
from fieldwalker.core.sites.association import assess_association
from fieldwalker.core.sites.classify import rasterize_factor
from fieldwalker.core.sites.methods import METHODS
from fieldwalker.core.sites.prediction import PredictionSettings, SitePrediction
from fieldwalker.core.sites.stack import open_stack
from fieldwalker.core.sites.statistics import SiteRanks, kolmogorov_smirnov, kuiper, permuted_chi_square
from fieldwalker.core.sites.study import Study
from fieldwalker.core.sites.susceptibility import map_susceptibility
from fieldwalker.core.sites.terrain_factors import site_factors
from fieldwalker.core.sites.validation import SiteFolds
from fieldwalker.core.survey.labels import read_labels

from helpers import NORTH, WEST, read_raster, read_vector, text_of, write_raster, write_vector
from site_land import GRID, index_in, sites_at


def test_the_worked_table(tmp_path):
    first, second = np.repeat([1, 2, 3, 4], [5000, 3000, 1500, 500]), np.zeros(10_000, int)
    cells = np.concatenate(
        [start + 40 * np.arange(count) for start, count in ((0, 10), (5000, 15), (8000, 15), (9500, 10))]
    )
    second[cells] = np.repeat([2, 3], [20, 30])
    second[second == 0] = np.repeat([1, 2, 3], [4000, 3980, 1970])
    factors = [
        write_raster(tmp_path / f"{name}.tif", each.reshape(50, 200).astype("i2"), GRID)
        for name, each in (("A", first), ("B", second))
    ]
    sites, paper = sites_at(tmp_path / "s.gpkg", cells), {"preset": "paper", "footprint": 1}
    tables = {"ratios": tmp_path / "r.gpkg", "weights": tmp_path / "w.gpkg"}
    for method, expected in (("ratio", 4 + 3), ("entropy", 4 * 0.362943 + 3 * 0.650854)):
        map_susceptibility(factors, sites, tmp_path / "o.tif", method=method, **tables, **paper)
        assert read_raster(tmp_path / "o.tif").max() == pytest.approx(expected, abs=1e-5)
    assert read_vector(tables["ratios"])[1]["ratio"] == pytest.approx([0.4, 1, 2, 4, 0, 1, 3])
    weights = read_vector(tables["weights"])[1]
    for name, expected in {
        "entropy": [1.607629, 0.811278],
        "info": [0.196185, 0.488140],
        "weight": [0.362943, 0.650854],
    }.items():
        assert weights[name] == pytest.approx(expected, abs=1e-6)
    assess_association(factors, sites, tmp_path / "t.gpkg", **paper)
    assert read_vector(tmp_path / "t.gpkg")[1]["cell_d"] == pytest.approx([0.3, 0.4])


def test_auc_and_gain_with_ties():
    rng = np.random.default_rng(0)
    ground, sites = rng.integers(0, 5, 1000), rng.integers(2, 5, 60)
    ranks = SiteRanks.of(ground, sites, np.arange(60), np.ones(60))
    assert ranks.auc == pytest.approx(roc_auc_score(np.arange(1060) < 60, np.concatenate([sites, ground])))
    assert ranks.gain == pytest.approx(1 - np.mean(ground == 4) / np.mean(sites == 4))


@pytest.mark.parametrize("method", METHODS)
def test_held_out_skill_is_near_that_of_the_true_factor(method, land, tmp_path):
    factors, sites, values, cells = land
    result = map_susceptibility(factors, sites, tmp_path / "o.tif", tmp_path / "c.tif", method=method)
    truth = roc_auc_score(np.isin(np.arange(40_000), cells), values[0].ravel())
    assert (
        truth - 0.06 < result["auc"] < truth + 0.02 and 0.5 < result["auc_low"] < result["auc"] and result["gain"] > 0.6
    )
    index, classes = index_in(tmp_path / "o.tif"), read_raster(tmp_path / "c.tif")
    assert all(index[classes == level].max() < index[classes == level + 1].min() for level in range(1, 5))


@pytest.mark.parametrize("method", METHODS)
def test_random_sites_have_no_skill(method, land, tmp_path):
    results = []
    for seed in range(12):
        sites = sites_at(tmp_path / "s.gpkg", np.random.default_rng(seed).choice(40_000, 70, replace=False))
        report = tmp_path / "r.html" if seed == 0 else None
        results.append(
            map_susceptibility(
                land[0], sites, tmp_path / "o.tif", None, report, method=method, preset="paper", simulations=5
            )
        )
    assert np.mean([each["auc"] for each in results]) == pytest.approx(0.5, abs=0.03)
    assert sum(each["auc_low"] > 0.5 for each in results) <= 1
    assert "predicts no better than chance" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("method", METHODS)
def test_a_study_needs_no_open_file_and_its_model_alone_makes_the_map(method, land, tmp_path):
    factors, sites, values, _ = land
    with open_stack(factors) as stack:
        study = Study.of(stack, read_features(sites), footprint=1, class_count=10, seed=1)
    settings = PredictionSettings(METHODS[method]("default"), class_rule="jenks", folds=5, block_size=None, seed=1)
    prediction = SitePrediction.of(study, settings)
    result = map_susceptibility(factors[0], sites, tmp_path / "o.tif", method=method, clustering=False)
    assert prediction.figures()[0].value == result.auc
    np.testing.assert_array_equal(prediction.model.predict(values), index_in(tmp_path / "o.tif"))


def test_two_factors_alone_are_found_to_be_correlated(land, tmp_path, caplog):
    _, sites, values, _ = land
    twins = write_raster(tmp_path / "twins.tif", np.stack([values[0], -(values[0] ** 3)]), GRID)
    map_susceptibility(twins, sites, tmp_path / "o.tif")
    assert caplog.text.count("strongly correlated (Spearman's rho -1.00)") == 1


def test_a_margin_a_sample_and_threads_leave_the_weights_alone(land, tmp_path, monkeypatch):
    factors, sites, values, _ = land
    monkeypatch.setattr(sampling, "SAMPLE_SIZE", 9000)
    padded = np.pad(values, ((0, 0), (401, 3), (450, 0)), constant_values=np.nan)
    margin = write_raster(tmp_path / "factors.tif", padded, Affine(10, 0, WEST - 4500, 0, -10, NORTH + 4010))
    results = []
    for threads, rasters in (("1", factors), ("3", [margin])):
        monkeypatch.setenv("FIELDWALKER_THREADS", threads)
        result = map_susceptibility(rasters, sites, tmp_path / "o.tif", ratios=tmp_path / "r.gpkg")
        table = read_vector(tmp_path / "r.gpkg")[1]
        results.append((result["auc"], table["ratio"].tolist(), table["cells"].sum()))
    assert results[0] == results[1] and results[0][2] == 3 * 40_000


def test_the_checks_read_no_raster(land, tmp_path, monkeypatch):
    reads, read = [], Band.read
    monkeypatch.setattr(Band, "read", lambda *details: reads.append(1) or read(*details))
    map_susceptibility(*land[:2], tmp_path / "o.tif", folds=2)
    plain = len(reads)
    map_susceptibility(*land[:2], tmp_path / "o.tif", None, tmp_path / "r.html", folds=8)
    assert len(reads) == 2 * plain


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_other_grids_odd_classes_and_odd_names(method, preset, land, tmp_path, caplog):
    factors, sites, values, cells = land
    coarse = write_raster(tmp_path / "grid.tif", np.ones((70, 70), "f4"), Affine(30, 0, WEST - 7, 0, -30, NORTH + 7))
    boxes = [shapely.box(WEST - 50, NORTH - 2100, WEST + end, NORTH + 50) for end in (2100, 900, 15)]
    rasterize_factor(
        write_vector(tmp_path / "p.gpkg", boxes, soil=["=1+1", "z", "<script>"]), "soil", coarse, tmp_path / "soil.tif"
    )
    lone = (np.arange(40_000) == cells[0]).reshape(200, 200).astype("u1")
    more = {"lone": lone, "constant": np.full((200, 200), 2.5, "f4"), "twin": 3 * values[0]}
    rasters = [
        *factors,
        tmp_path / "soil.tif",
        *(write_raster(tmp_path / f"{name}.tif", each, GRID) for name, each in more.items()),
    ]
    outputs = [tmp_path / name for name in ("o.tif", "c.tif", "r.html", "ratios.csv")]
    result = map_susceptibility(rasters, sites, *outputs, method=method, preset=preset, simulations=3)
    assert np.isfinite([result["auc"], result["gain"]]).all() and np.isfinite(read_raster(outputs[0])).all()
    assert "factors, band 1 and twin are strongly correlated" in caplog.text
    soils = [line.split(",")[1] for line in outputs[3].read_text().split("\n") if line.startswith("soil,")]
    assert soils == ["<script>", "'=1+1", "z"]
    assert "<script" not in outputs[2].read_text("utf-8")
    if preset == "default":
        assert result["auc"] > 0.7 and np.ptp(read_raster(outputs[0])) < 40
    assess_association(rasters, sites, tmp_path / "t.gpkg", tmp_path / "t.html", preset=preset)
    assert np.isfinite(read_vector(tmp_path / "t.gpkg")[1]["p"]).all()


def test_footprints_outlines_and_shared_cells(land, tmp_path, caplog):
    points = shapely.points(WEST + 100 * np.arange(1, 20) + 2, NORTH - 100 * np.arange(1, 20) - 2)
    later_period = shapely.transform(points, lambda xy: xy + 12)
    outlines = [
        shapely.box(WEST + 500, NORTH - 60, WEST + 530, NORTH - 10),
        shapely.Point(WEST + 901, NORTH - 11).buffer(1),
    ]
    layer = write_vector(
        tmp_path / "s.gpkg", [*points, *later_period, *points, *outlines, shapely.Point(WEST - 3, NORTH - 9)]
    )
    with open_stack(land[0]) as rasters:
        study = Study.of(rasters, read_labels(layer), footprint=4, class_count=10, seed=1)
    assert np.bincount(study.site_of).tolist() == [16] * 38 + [15, 1]
    assert (
        study.weights(by_cell=True).sum() == pytest.approx(19 * 23 + 16) and "1 of 41 sites lie outside" in caplog.text
    )
    for folds in (SiteFolds.random(study, 5, 1), SiteFolds.by_block(study, 305, 5, 1)):
        np.testing.assert_array_equal(folds.of_site[:19], folds.of_site[19:38])
        assert len(set(folds.of_site)) == 5


def test_the_mask_limits_area_and_sites_and_mistakes_are_named(land, tmp_path):
    factors, sites, _, cells = land
    west = write_vector(tmp_path / "m.gpkg", [shapely.box(WEST, NORTH - 2000, WEST + 1000, NORTH)])
    map_susceptibility(factors, sites, tmp_path / "o.tif", ratios=tmp_path / "r.gpkg", mask=west)
    table = read_vector(tmp_path / "r.gpkg")[1]
    assert (table["cells"].sum(), table["sites"].sum()) == (3 * 20_000, 3 * np.sum(cells % 200 < 100))
    cases = {
        "None of the 1 sites": {"sites": write_vector(tmp_path / "a.gpkg", [shapely.Point(9, 9)], "EPSG:4326")},
        r"Too few sites lie on the factors \(2\)": {"sites": sites_at(tmp_path / "b.gpkg", cells[:2])},
        "Lower BLOCK_SIZE": {"block_size": 900_000},
        "No cell has a value": {"mask": write_vector(tmp_path / "c.gpkg", [shapely.box(0, 0, 9, 9)])},
    }
    for message, changes in cases.items():
        with pytest.raises(FieldwalkerError, match=message):
            map_susceptibility(**{"factors": factors, "sites": sites, "output": tmp_path / "o.tif"} | changes)


def test_the_tests_against_scipy_and_against_chance():
    rng = np.random.default_rng(0)
    ground, sites = np.linspace(0, 1, 100_000), rng.beta(1.3, 1, 67)
    assert kolmogorov_smirnov(sites, ground) == pytest.approx(tuple(stats.kstest(sites, "uniform")), abs=2e-4)
    tied = sites.round(1), ground.round(1)
    assert kolmogorov_smirnov(*tied)[0] == pytest.approx(stats.ks_2samp(*tied, method="asymp").statistic)
    assert kuiper(sites, ground) == pytest.approx(kuiper((sites + 0.4) % 1, ground), abs=1e-3)
    assert np.mean([kuiper(rng.random(40), ground[::100])[1] < 0.05 for _ in range(1500)]) == pytest.approx(
        0.05, abs=0.015
    )
    expected = tuple(stats.chisquare([48, 110, 142], [60, 90, 150]))
    assert permuted_chi_square(np.array([48, 110, 0, 142]), np.array([20, 30, 0, 50]), rng) == pytest.approx(
        expected, abs=0.005
    )


def test_only_the_deciding_factor_is_associated_and_n_is_the_sites(land, tmp_path):
    assert assess_association(*land[:2], tmp_path / "t.gpkg", footprint=4)["associated"] == 1
    table = read_vector(tmp_path / "t.gpkg")[1]
    assert table["p"].argmin() == 0 and set(table["sites"]) == {150} and table["site_cells"].min() > 2000


def test_real_tumuli_have_the_same_skill_with_and_without_a_mask_of_the_sea(real_data, tmp_path):
    folder = real_data("danish-wohld-sites")
    dem, land = folder / "dem_50m.tif", RasterSource(str(folder / "dem_50m.tif"))
    site_factors(dem, tmp_path / "f.tif")
    site_factors(RasterSource(str(dem), check=False), tmp_path / "with sea.tif")

    def auc(factors, **settings):
        return map_susceptibility([factors], folder / "tumuli.gpkg", tmp_path / "o.tif", block_size=4000, **settings)[
            "auc"
        ]

    for factors in (tmp_path / "f.tif", tmp_path / "with sea.tif", dem):
        assert auc(factors) == pytest.approx(auc(factors, mask=land), abs=0.005)
    assert auc(tmp_path / "f.tif") > 0.7


def test_the_report_names_the_plain_and_the_smoothed_ratio(land, tmp_path):
    map_susceptibility(
        *land[:2], tmp_path / "o.tif", report=tmp_path / "r.html", ratios=tmp_path / "r.gpkg", simulations=0
    )
    table, page = read_vector(tmp_path / "r.gpkg")[1], text_of(tmp_path / "r.html")
    assert table["raw_ratio"] == pytest.approx(table["site_share"] / table["area_share"])
    assert table["ratio"] == pytest.approx((table["sites"] + 2) / (150 * table["area_share"] + 2))
    assert "<th>Plain ratio</th><th>Smoothed ratio</th>" in page
    assert f"<td>{table['raw_ratio'][9]:.2f}</td><td>{table['ratio'][9]:.2f}</td>" in page


def test_lakes_are_left_out_of_the_factors_and_a_plain_in_whole_metres_is_not(tmp_path):
    heights = 300 + 4 * fractal_noise(np.random.default_rng(1), (200, 200), 60, 4, 0.5)
    site_factors(write_raster(tmp_path / "plain.tif", heights.round(), GRID), tmp_path / "f.tif")
    assert np.isfinite(read_raster(tmp_path / "f.tif")).all()
    is_lake = np.zeros(heights.shape, bool)
    for place in (np.s_[20:50, 30:70], np.s_[150:160, 100:112]):
        heights[place], is_lake[place] = heights[place].min() - 0.1, True
    site_factors(write_raster(tmp_path / "lakes.tif", heights, GRID), tmp_path / "f.tif")
    assert (np.isnan(read_raster(tmp_path / "f.tif")) == is_lake).all()
