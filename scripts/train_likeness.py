"""Train the likeness networks on mounds planted in open terrain and in generated terrain. No real label is used."""

import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import average_precision_score
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from fieldwalker.core.arrays import Array
from fieldwalker.core.mounds.likeness import NETWORKS, WEIGHTS, network_inputs
from fieldwalker.core.mounds.relief_method import ReliefMethod
from fieldwalker.core.mounds.round_peaks import round_peaks
from fieldwalker.core.mounds.variables import profile_variables
from fieldwalker.core.simulation.ground import countryside
from fieldwalker.core.simulation.kinds import KINDS
from fieldwalker.core.simulation.landscape import MOUND_LOOK_ALIKES
from fieldwalker.core.simulation.noise import smooth_noise
from fieldwalker.core.simulation.planting import Specimen, plant, scatter
from fieldwalker.core.terrain.bumps import find_bumps
from fieldwalker.scripts.open_terrain import TERRAINS, open_terrain

SCENES, CHECK_SCENES, SIDE = 2600, 130, 600
METHOD = ReliefMethod(min_diameter=10, max_diameter=40, min_height=0.15)


def background(seed: int, rng: np.random.Generator) -> Array:
    """A piece of ground, read as cells of 1 m whatever they were, flattened by chance and sometimes inverted."""
    index = seed % (len(TERRAINS) + 2)
    if index >= len(TERRAINS):
        return countryside(SIDE, 1.0, rng)[0]
    whole = open_terrain(index, rng.choice([1, 1, 1.5]))
    while True:
        top, left = (rng.integers(max(side - SIDE, 1)) for side in whole.shape)
        piece = whole[top : top + SIDE, left : left + SIDE]
        if np.isfinite(piece).mean() > 0.3:
            return np.asarray((piece - np.nanmean(piece)) * np.float32(4 ** -rng.random() * rng.choice([1, 1, -1])))


def scene(seed: int) -> tuple[Array, Array]:
    """The network's inputs for the candidates of one scene, and which of them are mounds."""
    rng = np.random.default_rng(seed)
    heights = background(seed, rng)
    count = heights.size // 3600
    kinds = [KINDS["mound"]] * count + MOUND_LOOK_ALIKES * (count // 6)
    specimens = [Specimen.draw(kind._replace(diameters=(9, 32)), rng) for kind in kinds]
    placed = list(zip(specimens, scatter(np.isfinite(heights), 1.0, specimens, rng), strict=False))
    for specimen, spot in placed:
        plant(heights, 1.0, specimen, *spot)
    mounds = np.array([(*spot, specimen.radius) for specimen, spot in placed[:count]]).reshape(-1, 3)
    heights += rng.uniform(0, 1.5) * smooth_noise(rng, heights.shape, 120) + rng.normal(
        0, rng.uniform(0, 0.03), heights.shape
    )

    cell = int(rng.choice([1, 1, 1, 1, 1, 2, 3, 5]))
    rows, cols = (side // cell for side in heights.shape)
    coarse = heights[: rows * cell, : cols * cell].reshape(rows, cell, cols, cell).mean(axis=(1, 3))
    bumps = find_bumps(coarse, *METHOD.sigmas(cell), METHOD.min_height)
    peaks = round_peaks(coarse, cell, bumps)
    variables = profile_variables(peaks.profiles, bumps.strengths[peaks.kept])

    centres = (np.stack([peaks.rows, peaks.cols], axis=1) + 0.5) * cell - 0.5
    apart = np.linalg.norm(centres - mounds[:, None, :2], axis=2)
    fit = np.where(
        apart < np.maximum(0.5 * mounds[:, 2:], 3), np.sinh(variables["strength"]) * variables["round_in"] ** 4, 0
    )
    is_mound = ((fit > 0) & (fit == fit.max(axis=1, keepdims=True, initial=0))).any(axis=0)
    usable = is_mound | (apart > np.maximum(mounds[:, 2:], 10)).all(axis=0)
    return network_inputs(peaks.profiles, variables, cell)[usable].astype(np.float32), is_mound[usable]


def train(seed: int, table: Array, is_mound: Array) -> MLPClassifier:
    """One network, with a falling learning rate."""
    network = MLPClassifier((64, 32), alpha=0.02, batch_size=512, random_state=seed, warm_start=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for epochs, rate in ((10, 1e-3), (3, 1e-4)):
            network.set_params(max_iter=epochs, learning_rate_init=rate).fit(table, is_mound)
    return network


def main() -> None:
    """Write core/mounds/likeness.npz."""
    with threadpool_limits(1), ProcessPoolExecutor() as pool:
        scenes = list(pool.map(scene, range(SCENES + CHECK_SCENES), chunksize=10))
    (table, is_mound), (check, check_is_mound) = (
        map(np.concatenate, zip(*part, strict=True)) for part in (scenes[:SCENES], scenes[SCENES:])
    )
    mean, spread = table.mean(axis=0, dtype=np.float64), table.std(axis=0, dtype=np.float64)
    table = ((table - mean) / spread).astype(np.float32)
    networks = [train(seed, table, is_mound) for seed in range(NETWORKS)]
    scores = np.mean([network.predict_proba((check - mean) / spread)[:, 1] for network in networks], axis=0)
    print(f"{is_mound.sum():,} mounds among {len(table):,} candidates.")
    print(f"AP on other scenes of the same terrain: {average_precision_score(check_is_mound, scores):.3f}")

    weights = [np.stack(layer) for layer in zip(*(network.coefs_ for network in networks), strict=True)]
    biases = [np.stack(layer) for layer in zip(*(network.intercepts_ for network in networks), strict=True)]
    # The standardisation is folded into the first layer.
    weights[0] = weights[0] / spread[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    layers = {
        f"{name}_{i}": layer.astype(np.float32)
        for name, part in (("weights", weights), ("biases", biases))
        for i, layer in enumerate(part)
    }
    np.savez_compressed(WEIGHTS, allow_pickle=False, **layers)


if __name__ == "__main__":
    main()
