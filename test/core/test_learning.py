import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import average_precision_score
from sklearn.tree import DecisionTreeClassifier

from fieldwalker.core.learning import growing
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.hypercube import conditioned_hypercube
from fieldwalker.core.learning.metrics import curve, rate, share


def rare_class(seed, rows=1000, positives=48):
    positive = np.arange(rows) < positives
    return (np.random.default_rng(seed).normal(size=(rows, 8)) + 1.2 * positive[:, None]).astype("f4"), positive


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1), st.integers(0, 5))
def test_average_precision_is_scikit_learns_scaled_by_the_labels_never_found(detections, never_found):
    scores, hits = np.array([*detections, (3, True)]).T
    expected = average_precision_score(hits, scores) * hits.sum() / (hits.sum() + never_found)
    assert curve(scores, hits, hits.sum() + never_found).average_precision == pytest.approx(expected)


def test_the_threshold_lies_in_the_gap_at_the_best_f1():
    assert curve(np.array([0.9, 0.8, 0.2, 0.1]), np.array([1, 1, 0, 0]), 2).best_threshold == pytest.approx(0.5)
    assert curve(np.array([0.2, 0, 0]), np.array([0, 1, 1]), 2).best_threshold > 0


@pytest.mark.parametrize("count", [0, 7, 40])
def test_intervals_are_the_exact_ones(count):
    assert share(count, 40)[1:] == pytest.approx(stats.binomtest(count, 40).proportion_ci())
    assert stats.poisson.cdf(count, rate(count, 2).high * 2) == pytest.approx(0.025)


def test_stored_trees_vote_as_scikit_learns_do():
    (table, positive), (other, _) = rare_class(0), rare_class(1)
    trees = [DecisionTreeClassifier(max_features=2, random_state=seed).fit(table, positive) for seed in range(9)]
    expected = np.mean([tree.predict(other) for tree in trees], axis=0)
    np.testing.assert_allclose(growing._as_arrays(trees).predict(other), expected)


def test_priors_weigh_rows_and_do_not_change_which_rows_a_tree_sees(monkeypatch):
    (table, positive), seen, fit = rare_class(0), [], DecisionTreeClassifier.fit

    def spy(tree, *data, sample_weight, **details):
        seen.append(sample_weight)
        return fit(tree, *data, sample_weight=sample_weight, **details)

    monkeypatch.setattr(DecisionTreeClassifier, "fit", spy)
    growing.grow_forest(table, positive, ForestRecipe(20, 4, 0.632, priors=(0.01, 0.9)), seed=1)
    assert {np.count_nonzero(weights) for weights in seen} == {632}
    assert np.unique(seen)[1:] == pytest.approx([0.011543, 20.604], rel=1e-4)


def test_out_of_bag_error_is_that_of_scikit_learns_bagging():
    table, positive = rare_class(0, positives=300)
    peer = BaggingClassifier(DecisionTreeClassifier(max_features=3), 150, oob_score=True, random_state=0).fit(
        table, positive
    )
    grown = growing.grow_forest(table, positive, ForestRecipe(150, 3, 0.632), seed=1)
    assert grown.out_of_bag_error == pytest.approx(1 - peer.oob_score_, abs=0.012)
    assert grown.out_of_bag_error > 0.03


def test_a_large_survey_is_learned_from_its_hardest_negatives(monkeypatch):
    (table, positive), (other, truth) = rare_class(0, rows=6000), rare_class(1, rows=6000)
    recipe = ForestRecipe(80, 3, 0.8, random_cuts=True)
    whole = growing.grow_forest(table, positive, recipe, seed=1)
    monkeypatch.setattr(growing, "_MOST_NEGATIVES", 1000)
    part = growing.grow_forest(table, positive, recipe, seed=1)
    assert part.rows == 1048
    precision = [average_precision_score(truth, each.forest.predict(other)) for each in (whole, part)]
    assert precision[1] > precision[0] - 0.05


def test_the_hypercube_keeps_forced_rows_and_fills_strata_better_than_chance():
    rng = np.random.default_rng(0)
    table = rng.lognormal(size=(3000, 3))
    ranks = stats.rankdata(table, axis=0).astype(int) - 1

    def filled(rows):
        return sum(len(set(column // 30)) for column in ranks[rows].T)

    rows = conditioned_hypercube(table, 100, np.arange(5), rng)
    assert len(set(rows)) == 100 and set(range(5)) <= set(rows)
    assert filled(rows) > 1.1 * max(filled(rng.choice(3000, 100, replace=False)) for _ in range(50))
