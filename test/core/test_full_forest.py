import re

import numpy as np
import pytest
from rasterio.features import geometry_mask
from scipy import ndimage

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.verdicts import SIZE_FIELDS
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.learning import tuning
from fieldwalker.core.learning.explanation import interactions, minimal_depth, partial_dependence, permutation_losses
from fieldwalker.core.learning.forest import Forest, ForestRecipe
from fieldwalker.core.learning.growing import grow_forest
from fieldwalker.core.morphometry.terrain_variables import terrain_variables
from fieldwalker.core.mounds import validation
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.classification import classify_mounds
from fieldwalker.core.mounds.model import MoundModel
from fieldwalker.core.mounds.training import train_forest
from fieldwalker.core.sites.susceptibility import map_susceptibility

from helpers import METRE_GRID, mound_field, read_raster, read_vector, write_raster

RECIPE = ForestRecipe(100, 3, 0.632)


def rows(variables=12, count=500):
    """A row is positive where the variables 2 and 5 are both high."""
    table = np.random.default_rng(0).random((count, variables), dtype=np.float32)
    return tuning.Rows(table, (table[:, 2] > 0.6) & (table[:, 5] > 0.6), np.arange(count) % 6)


def test_attached_statistics_are_those_of_the_layers_within_each_outline(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    own = write_raster(tmp_path / "own.tif", np.indices((256, 256))[1].astype("i2"))
    find_candidates(
        dem, tmp_path / "found.gpkg", variables=["tri", "twi"], rasters=[own], extra_shapes=True, tile_size=100
    )
    terrain_variables(dem, tmp_path / "layers.tif", variables=["tri", "twi"])
    shapes, columns = read_vector(tmp_path / "found.gpkg")
    assert len(shapes) == 4
    for name, band in zip(
        ("tri", "twi", "raster1"), [*read_raster(tmp_path / "layers.tif"), read_raster(own)], strict=True
    ):
        inside = [band[geometry_mask([shape], band.shape, METRE_GRID, invert=True)] for shape in shapes]
        for statistic, function in (("mean", np.mean), ("max", np.max), ("stddev", np.std), ("p50", np.median)):
            assert np.allclose(columns[f"{name}_{statistic}"], list(map(function, inside)), rtol=1e-4)
    radius = np.sqrt([shape.area / np.pi for shape in shapes])
    assert np.allclose([columns["compact"] * np.pi, columns["elongation"]], 1, atol=0.15)
    assert np.allclose([columns["form"] / (4 * np.pi), columns["roundness"] / 2], radius, rtol=0.1)


@pytest.mark.training
def test_the_papers_full_set_trains_with_selection_and_classifies(survey, tmp_path):
    found, model = tmp_path / "found.gpkg", tmp_path / "a.fwmodel"
    find_candidates(survey.dem, found, preset="paper", cell_size=3, variables="all", extra_shapes=True)
    _, columns = read_vector(found)
    variables = set(columns) - {*SIZE_FIELDS, "search"}
    assert sum(name.endswith("_p50") for name in variables) == 29 and len(variables) == 29 * 26 + 20 + 6
    train_forest(found, survey.labels, model, selection="elimination", folds=3, preset="default", trees=50)
    assert set(MoundModel.load(model).variables) < variables
    assert classify_mounds(found, model, tmp_path / "mounds.gpkg")["mound_count"] > 10
    find_candidates(survey.dem, found, preset="paper", cell_size=3)
    with pytest.raises(FieldwalkerError, match="with the same terrain variables, rasters and measures of shape"):
        classify_mounds(found, model, tmp_path / "mounds.gpkg")


def test_ground_without_candidates_and_rasters_elsewhere(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", np.zeros((80, 80), "f4"))
    assert find_candidates(dem, tmp_path / "a.gpkg", variables="tri", extra_shapes=True)["candidate_count"] == 0
    far = write_raster(tmp_path / "far.tif", mound_field(), crs="EPSG:32632")
    with pytest.raises(FieldwalkerError, match=r"far\.tif does not overlap"):
        find_candidates(dem, tmp_path / "a.gpkg", rasters=[far])


def test_the_bands_serve_as_factors(survey, tmp_path):
    terrain_variables(survey.dem, tmp_path / "layers.tif", variables=["tpi", "twi"])
    factors = [RasterSource(str(tmp_path / "layers.tif"), band) for band in (1, 2)]
    assert map_susceptibility(factors, survey.labels, tmp_path / "map.tif")["auc"] > 0.6


@pytest.mark.training
def test_boruta_and_elimination_find_the_two_variables_that_matter():
    assert {2, 5} <= set(kept := tuning.boruta(rows(), RECIPE, seed=1)) and len(kept) < 5
    assert {2, 5} <= set(kept := tuning.eliminate(rows(), RECIPE, seed=1)) and len(kept) == 3


@pytest.mark.training
def test_tuning_tries_more_variables_where_few_matter_and_grows_more_trees_where_all_do():
    start, few_matter = ForestRecipe(200, 1, 0.632), rows(60, 300)
    recipe = tuning.tuned(few_matter, start, seed=1)
    assert recipe.variables_per_split > 3 and recipe.trees == 100
    table, _, groups = rows(30, 300)
    recipe = tuning.tuned(tuning.Rows(table, table.sum(axis=1) > 15, groups), start, seed=1)
    assert recipe.variables_per_split <= 3 and recipe.trees >= 400


def test_selection_and_tuning_never_see_the_held_out_regions(survey, tmp_path, monkeypatch):
    seen = []

    def choose(own, recipe, *_):
        seen.append(set(own.groups))
        return np.arange(6), recipe

    monkeypatch.setattr(validation, "choose", choose)
    train_forest(
        survey.candidates, survey.labels, tmp_path / "a.fwmodel", selection="boruta", tune=True, folds=3, trees=20
    )
    *folds, everything = seen
    assert sorted(region for fold in folds for region in everything - fold) == sorted(everything)
    assert len(MoundModel.load(tmp_path / "a.fwmodel").variables) == 6


def test_permutation_importance_is_what_shuffling_whole_columns_gives():
    table, positive, _ = rows()
    grown = grow_forest(table, positive, RECIPE, seed=1)
    rng, expected = np.random.default_rng(2), np.zeros(12)
    for root, unseen in zip(grown.forest.roots, grown.left_out, strict=True):
        tree, truth = grown.forest._replace(roots=root[None]), positive[unseen]

        def error(columns, tree=tree, truth=truth):
            votes = tree.votes(columns)
            return (1 - votes[truth].mean() + votes[~truth].mean()) / 2

        for variable in range(12):
            shuffled = table[unseen].T.copy()
            rng.shuffle(shuffled[variable])
            expected[variable] += (error(shuffled) - error(table[unseen].T)) / 100
    assert (
        np.allclose(permutation_losses(grown, seed=1).mean(axis=0), expected, atol=0.02)
        and expected[[2, 5]].min() > 0.2
    )


def test_depths_interactions_and_dependence_of_two_known_trees():
    """Both trees vote yes where the variables 0 and 1 are over one half; the second asks about 2 in between."""
    variable = [0, -1, 1, -1, -1, 0, -1, 2, -1, 1, -1, -1]
    lower, upper = [1, 0, 3, 0, 0, 6, 0, 8, 0, 10, 0, 0], [2, 0, 4, 0, 0, 7, 0, 9, 0, 11, 0, 0]
    forest = Forest(
        *map(np.int32, ([0, 5], variable)),
        np.full(12, 0.5),
        np.int32(lower),
        np.int32(upper),
        np.isin(range(12), (4, 11)),
    )
    assert minimal_depth(forest, 4).tolist() == [0, 1.5, (1 + 2.5) / 2, 2.5]
    assert interactions(forest, np.array([0]), 4) == [(0, 1, 2, 0.5), (0, 2, 1, 0)]
    table = np.float32([[0, 1, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]])
    assert partial_dependence(forest, table, 0, np.array([0.0, 1.0])).tolist() == [0, 1.5 / 4]


@pytest.mark.training
def test_the_report_explains_the_forest_and_repeats_the_papers_experiments(survey, tmp_path):
    paths = (survey.candidates, survey.labels, tmp_path / "a.fwmodel", tmp_path / "report.html")
    train_forest(*paths, dem=survey.dem, sweeps=["training_size", "peak_window"], trees=20, folds=2)
    page = paths[-1].read_text("utf-8")
    for title in (
        "Permutation importance",
        "minimal depth",
        "Strongest interactions",
        "Partial dependence",
        "Box plots",
    ):
        assert title in page
    assert len(re.findall(r"<tr><td>(?:[12]000|[15]00)</td><td>(?:50|75|100)%", page)) == 12
    with open_dem(survey.dem) as dem:
        heights = dem.coarsened(5).read(dem.coarsened(5).grid.window)
    counts = re.findall(r"<td>(\d+) × \d+</td><td>([\d,]+)</td>", page)
    assert [int(window) for window, _ in counts] == list(range(3, 26, 2))
    for window, count in counts:
        is_peak = heights == ndimage.maximum_filter(heights, int(window))
        assert int(count.replace(",", "")) == is_peak[1:-1, 1:-1].sum()
    with pytest.raises(FieldwalkerError, match="peak windows also need INPUT"):
        train_forest(*paths, sweeps=["peak_window"])
