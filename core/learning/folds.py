"""Splitting by geography, so that a model is never tested on the ground it learned from."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

from fieldwalker.common.names import plain_name
from fieldwalker.core.arrays import Array


def spatial_groups(sites: Array, count: int, seed: int) -> Array:
    """Cluster sites (x and y in metres) into at most `count` regions, which keeps cemeteries together."""
    centred = (sites - sites.mean(axis=0)).round(1)
    clusters = KMeans(min(count, max(2, len(sites) // 2)), n_init=4, random_state=seed).fit_predict(centred)
    return numbered(clusters)


def numbered(values: Array) -> Array:
    """A number from 0 for each distinct value, however it is spelled; missing values form one group.

    >>> numbered(np.array(["b", None, "a", "B "])).tolist()
    [1, 2, 0, 1]
    """
    return np.unique([plain_name(each) for each in values.astype(str)], return_inverse=True)[1]


def group_of_nearest(points: Array, sites: Array, site_groups: Array) -> Array:
    """The group of the site nearest to each point."""
    return np.asarray(site_groups[KDTree(sites).query(points)[1]])


def deal_into_folds(sites_per_group: Array, folds: int) -> Array:
    """Each group's fold, chosen so that folds hold about as many sites each.

    >>> deal_into_folds(np.array([5, 1, 3, 2]), 2).tolist()
    [0, 0, 1, 1]
    """
    # scikit-learn's GroupKFold deals alike, but takes a row per site and so gives no fold to a group without sites.
    # It takes 1 to 4 times as long, and StratifiedGroupKFold 80 to 150 times.
    fold_of = np.empty(len(sites_per_group), dtype=np.int64)
    loads = np.zeros(min(folds, len(sites_per_group)))
    for group in np.argsort(-sites_per_group, kind="stable"):
        fold_of[group] = loads.argmin()
        # The small extra spreads groups without sites too.
        loads[fold_of[group]] += sites_per_group[group] + 1e-3
    return fold_of
