"""Conditioned Latin hypercube sampling (Minasny and McBratney 2006)."""

import numpy as np

from fieldwalker.core.arrays import Array


def conditioned_hypercube(
    table: Array, size: int, forced: Array, rng: np.random.Generator, iterations: int = 1000
) -> Array:
    """The indices of `size` rows, `forced` among them, that spread over every variable and keep its correlations.

    Simulated annealing minimises the sum of |rows in a stratum - 1| and of the errors in correlation.
    """
    if size >= len(table):
        return np.arange(len(table))
    free = size - len(forced)
    if free <= 0:
        return forced
    variables = np.arange(table.shape[1])
    edges = np.quantile(table, np.arange(1, size) / size, axis=0)
    strata = np.stack([np.searchsorted(edges[:, j], table[:, j], side="right") for j in variables], axis=1)
    values = (table - table.mean(axis=0, dtype=np.float64)) / np.maximum(table.std(axis=0, dtype=np.float64), 1e-12)
    wanted = _correlations(values.sum(axis=0), values.T @ values, len(values))

    others = rng.permutation(np.setdiff1d(np.arange(len(table)), forced))
    chosen, unused = others[:free], others[free:]
    sample = np.concatenate([forced, chosen])
    counts = np.stack([np.bincount(strata[sample, j], minlength=size) for j in variables])
    totals, products = values[sample].sum(axis=0), values[sample].T @ values[sample]

    def swap(member: int, outsider: int) -> None:
        for row, sign in ((chosen[member], -1), (unused[outsider], 1)):
            counts[variables, strata[row]] += sign
            totals[:] += sign * values[row]
            products[:] += sign * np.outer(values[row], values[row])
        chosen[member], unused[outsider] = unused[outsider], chosen[member]

    def cost() -> float:
        return float(np.abs(counts - 1).sum() + np.abs(_correlations(totals, products, size) - wanted).sum())

    current = cost()
    for iteration in range(iterations):
        at_random = rng.random() < 0.5
        member = rng.integers(free) if at_random else counts[variables, strata[chosen]].sum(axis=1).argmax()
        outsider = int(rng.integers(len(unused)))
        swap(int(member), outsider)
        tried = cost()
        if tried - current <= 0.95 ** (iteration // 10) * rng.exponential():
            current = tried
        else:
            swap(int(member), outsider)
    return np.concatenate([forced, chosen])


def _correlations(totals: Array, products: Array, count: int) -> Array:
    covariance = products / count - np.outer(totals, totals) / count**2
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    return np.asarray(covariance / np.outer(spread, spread))
