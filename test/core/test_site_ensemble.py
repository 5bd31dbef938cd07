"""The ensemble, its clustering, and maps that reach beyond the survey."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression

import fieldwalker as fw
from fieldwalker.core.learning.model_file import read_model, write_model
from fieldwalker.core.simulation.noise import fractal_noise
from fieldwalker.core.sites.clustering import Clustering, Points
from fieldwalker.core.sites.regression import Axis, Penalties, Regression, Sample
from fieldwalker.core.sites.trees import DEPTH, Trees

from helpers import NORTH, WEST, read_raster, read_vector, text_of, write_raster, write_vector
from site_land import GRID, index_in, sites_at


def strip(path, west, east):
    return write_vector(path, [shapely.box(WEST + 10 * west, NORTH - 2000, WEST + 10 * east, NORTH)])


def drawn(path, odds, count, seed=0):
    odds = odds.ravel().astype(float)
    return sites_at(path, np.random.default_rng(seed).choice(odds.size, count, replace=False, p=odds / odds.sum()))


def clustered(path, seed):
    """150 sites round 8 places that have nothing to do with the factors."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 200, (8, 2))[rng.integers(8, size=150)] + rng.normal(0, 14, (150, 2))
    return sites_at(path, (places % 200).astype(int) @ (200, 1))


@given(st.integers(0, 1000))
def test_the_regression_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    sample = Sample(rng.integers(2, 8, (2, 40), np.uint8), np.ones(40), rng.integers(0, 8, (2, 400), np.uint8))
    axis, classes = Axis(np.linspace(-1, 1, 8), np.array([0.2])), np.hstack([sample.sites, sample.ground])
    ours = Regression.fit(sample, {0: axis, 1: axis}, [0, 1], Penalties(2, 2, 2, 2, ground_weight=10))(classes)
    x, y = axis.places[classes]
    table = np.column_stack([x, y, abs(x - 0.2) / 2, abs(y - 0.2) / 2, x * y])
    theirs = LogisticRegression(C=0.5, tol=1e-8).fit(table, np.arange(440) < 40).decision_function(table)
    np.testing.assert_allclose(ours - ours.mean(), theirs - theirs.mean(), atol=0.01)


@given(st.integers(0, 1000))
def test_trees_answer_as_their_questions_say_and_learn_what_no_sum_can(seed):
    ground = np.random.default_rng(seed).integers(0, 10, (3, 5000), np.uint8)
    is_liked = (ground[0] < 5) != (ground[1] < 5)
    sample = Sample(ground[:, is_liked][:, :200].copy(), np.ones(200), ground[:, 4000:].copy())
    trees = Trees.grow(sample, [0, 1, 2], np.array([True, True, False]), seed)
    asked, lows = ground[trees.factors], trees.lows[..., None]
    leaves = 2 ** np.arange(DEPTH)[::-1] @ ((lows <= asked) & (asked <= lows + trees.widths[..., None]))
    np.testing.assert_allclose(trees(ground), np.take_along_axis(trees.leaves, leaves, 1).mean(axis=0), atol=1e-5)
    assert trees(ground)[is_liked].mean() > 2 * trees(ground)[~is_liked].mean()


def test_the_index_is_log_density_and_more_sites_make_it_surer(land, tmp_path):
    factors, _, values, _ = land
    odds, uncertainties = np.exp(0.8 * values[0]), []
    for count in (40, 1000):
        fw.map_susceptibility(factors, drawn(tmp_path / "s.gpkg", odds, count), tmp_path / "o.tif", clustering=False)
        index, uncertainty, outside = read_raster(tmp_path / "o.tif")
        uncertainties.append(uncertainty.mean())
    assert np.abs(index - np.log2(odds / odds.mean())).mean() < 0.35 and not outside.any()
    assert uncertainties[1] < 0.7 * uncertainties[0]


def test_clusters_at_random_give_the_neighbours_skill_and_terrain_none(land, tmp_path):
    results = [
        fw.map_susceptibility(land[0], clustered(tmp_path / "s.gpkg", seed), tmp_path / "o.tif") for seed in range(8)
    ]
    assert np.mean([each.terrain_auc for each in results]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([each.auc for each in results]) > 0.62


def test_no_site_counts_itself():
    rng, chosen = np.random.default_rng(0), []
    for _ in range(20):
        sites, ground = (rng.uniform(0, 5000, (count, 2)) for count in (200, 4000))
        points = (Points(each, np.ones(len(each)), (each // 1000).astype(int) @ (1, 2) % 5) for each in (sites, ground))
        chosen.append(Clustering.chosen(*points, 1000))
    assert chosen.count(None) >= 15


def test_clustering_fades_beyond_the_survey_and_stays_out_of_report_and_model(tmp_path):
    values = np.stack([fractal_noise(np.random.default_rng(seed), (200, 700), 30, 4, 0.6) for seed in range(2)])
    factors, sites = write_raster(tmp_path / "f.tif", values, GRID), clustered(tmp_path / "s.gpkg", 1)
    pages, maps = {}, {}
    for name, options in {"usual": {}, "off": {"clustering": False}, "shown": {"show_coordinates": True}}.items():
        report, model = tmp_path / "r.html", tmp_path / f"{name}.fwmodel"
        options |= {"surveyed": strip(tmp_path / "a.gpkg", 0, 200), "model_output": model, "simulations": 0}
        fw.map_susceptibility(factors, sites, tmp_path / "o.tif", report=report, **options)
        maps[name] = index_in(tmp_path / "o.tif")
        pages[name] = report.read_text("utf-8").partition("<h2>Archaeological potential</h2>")[2].partition("alt=")[0]
    lift = maps["usual"] - maps["off"]
    assert lift[:, :200].std() > 0.5 and np.abs(lift[:, 400:]).max() < 0.01
    assert pages["usual"] == pages["off"] != pages["shown"]
    assert (tmp_path / "usual.fwmodel").read_bytes() == (tmp_path / "off.fwmodel").read_bytes()


@pytest.mark.parametrize("method", ["ensemble", "entropy"])
def test_it_learns_where_surveyed_maps_the_mask_and_marks_what_it_has_not_seen(method, land, tmp_path):
    _, sites, values, _ = land
    eastings = np.broadcast_to(np.linspace(0.5, 9, 200, dtype="f4"), (200, 200))
    factors = write_raster(tmp_path / "f.tif", np.stack([values[0], eastings]), GRID)
    west, most = strip(tmp_path / "west.gpkg", 0, 120), strip(tmp_path / "most.gpkg", 0, 180)
    options = {"method": method, "clustering": False}
    within = fw.map_susceptibility(factors, sites, tmp_path / "a.tif", mask=west, **options)
    options |= {"surveyed": west, "mask": most, "report": tmp_path / "r.html", "simulations": 0}
    options |= {"next_survey": tmp_path / "next.gpkg"} if method == "ensemble" else {}
    beyond = fw.map_susceptibility(factors, sites, tmp_path / "b.tif", **options)
    index, *_, outside = read_raster(tmp_path / "b.tif")
    np.testing.assert_array_equal(index[:, :120], index_in(tmp_path / "a.tif")[:, :120])
    assert beyond.auc == within.auc and np.isfinite(index[:, :180]).all() and np.isnan(index[:, 180:]).all()
    assert stats.spearmanr(index[:, 120:180].ravel(), values[0, :, 120:180].ravel()).statistic > 0.85
    assert not outside[:, :120].any() and outside[:, 120:180].all() and beyond.outside_share == pytest.approx(1 / 3)
    assert "On 33.3% of the map, a factor has values that the model did not learn from" in text_of(tmp_path / "r.html")
    if method == "ensemble":
        places = shapely.get_coordinates(read_vector(tmp_path / "next.gpkg")[0])
        assert len(places) == 20 and (np.abs(places[:, 0] - WEST - 1500) < 300).all()


@pytest.mark.parametrize("is_raster", [False, True])
def test_effort_takes_out_a_bias_that_looks_like_a_preference(is_raster, land, tmp_path):
    factors, _, values, _ = land
    looked = np.exp(1.2 * values[1])
    effort = (
        write_raster(tmp_path / "e.tif", looked, GRID) if is_raster else drawn(tmp_path / "e.gpkg", looked, 1500, 1)
    )
    sites, likenesses = drawn(tmp_path / "s.gpkg", looked * np.exp(0.8 * values[0]), 300), []
    for options in ({}, {"effort": effort}):
        fw.map_susceptibility(factors, sites, tmp_path / "o.tif", clustering=False, **options)
        likenesses.append(np.corrcoef(index_in(tmp_path / "o.tif").ravel(), values[0].ravel())[0, 1])
    assert likenesses[0] < 0.7 and likenesses[1] > 0.85


def soils(path, names):
    boxes = [shapely.box(WEST + 500 * index, NORTH - 2000, WEST + 500 * index + 500, NORTH) for index in range(4)]
    grid = write_raster(path.with_stem("grid"), np.ones((200, 200), "f4"), GRID)
    fw.rasterize_factor(write_vector(path.with_suffix(".gpkg"), boxes, soil=names), "soil", grid, path)
    return path


@pytest.mark.parametrize("method", ["ensemble", "logistic"])
def test_a_saved_model_gives_the_same_map_from_factors_in_another_order_and_numbering(method, land, tmp_path):
    _, sites, values, _ = land
    model, first = tmp_path / "m.fwmodel", write_raster(tmp_path / "here.tif", values, GRID)
    factors = [first, soils(tmp_path / "a.tif", ["loam", "loam", "sand", "silt"])]
    fw.map_susceptibility(factors, sites, tmp_path / "o.tif", method=method, clustering=False, model_output=model)
    factors = [
        soils(tmp_path / "b.tif", ["Loam", "clay", "sand", "silt"]),
        write_raster(tmp_path / "there.tif", values, GRID),
    ]
    result = fw.map_susceptibility(factors, None, tmp_path / "p.tif", report=tmp_path / "r.html", model=model)
    np.testing.assert_array_equal(index_in(tmp_path / "p.tif"), index_in(tmp_path / "o.tif"))
    assert result.auc is None and result.outside_share == 0.25 and "here, band" not in text_of(tmp_path / "r.html")
    assert fw.map_susceptibility(factors, sites, tmp_path / "p.tif", model=model).auc > 0.75
    with pytest.raises(fw.FieldwalkerError, match="needs factors that are not among those given: soil"):
        fw.map_susceptibility(factors[1], None, tmp_path / "p.tif", model=model)

    header, arrays = read_model(model, "site prediction")
    for name in arrays:
        write_model(tmp_path / "bad.fwmodel", "site prediction", header, arrays | {name: arrays[name][1:]})
        with pytest.raises(fw.FieldwalkerError, match="is damaged"):
            fw.map_susceptibility(factors, None, tmp_path / "p.tif", model=tmp_path / "bad.fwmodel")


def test_one_call_from_a_dem_leaves_factors_out_and_tells_where_sites_lie(tmp_path):
    heights = 300 + 30 * fractal_noise(np.random.default_rng(1), (200, 200), 60, 4, 0.5)
    dem, sites = (
        write_raster(tmp_path / "dem.tif", heights, GRID),
        drawn(tmp_path / "s.gpkg", np.exp((heights - 300) / 20), 120),
    )
    fw.site_factors(dem, tmp_path / "f.tif")
    fw.map_susceptibility(tmp_path / "f.tif", sites, tmp_path / "a.tif", leave_out="1, 4")
    outputs = {"output": tmp_path / "b.tif", "report": tmp_path / "r.html", "weights": tmp_path / "w.gpkg"}
    fw.map_susceptibility(dem=dem, sites=sites, leave_out="ASPECT; walking time to water", simulations=3, **outputs)
    np.testing.assert_array_equal(read_raster(tmp_path / "a.tif"), read_raster(tmp_path / "b.tif"))
    assert list(read_vector(outputs["weights"])[1]["factor"][:3]) == ["Slope", "Slope position", "Elevation"]
    page = text_of(outputs["report"])
    assert (
        "of the sites lie where the factor &#39;Elevation&#39; is over 3" in page
        and "120 rows make 120 sites" in page
        and "own mound" not in page
    )
    with pytest.raises(fw.FieldwalkerError, match=r"'soil', which is not a factor\. The factors are: 1 Walking"):
        fw.map_susceptibility(tmp_path / "f.tif", sites, tmp_path / "a.tif", leave_out="soil")


def test_a_dem_that_shows_the_mounds_themselves_is_named(survey, tmp_path, caplog):
    fw.map_susceptibility(dem=survey.dem, sites=survey.labels, output=tmp_path / "o.tif")
    assert "Deviation from mean elevation, 20 m" in caplog.text and "the site's own mound" in caplog.text


def test_the_preset_paper_stays_with_entropy(land, tmp_path):
    for name, options in {"a": {}, "b": {"method": "entropy"}}.items():
        fw.map_susceptibility(*land[:2], tmp_path / f"{name}.tif", preset="paper", **options)
    np.testing.assert_array_equal(read_raster(tmp_path / "a.tif"), read_raster(tmp_path / "b.tif"))


def test_real_tumuli_raise_no_warning_of_correlation_and_gain_by_their_neighbours(real_data, tmp_path, caplog):
    folder = real_data("danish-wohld-sites")
    result = fw.map_susceptibility(
        dem=folder / "dem_50m.tif", sites=folder / "tumuli.gpkg", output=tmp_path / "o.tif", block_size=4000
    )
    assert result.auc > 0.76 > result.terrain_auc > 0.73 and "correlated" not in caplog.text
