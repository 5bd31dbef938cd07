"""How much a candidate's shape is like that of a simulated mound.

A few dozen labels cannot teach a forest all that a mound's shape can be, so small networks that have seen
many thousands give their opinions as further variables. They see no absolute size and no setting: how much
those matter, and how far to trust the networks, the forest learns from the user's labels.

Users' models depend on these very weights. A better network has to be a new variable.
"""

from functools import cache
from pathlib import Path

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.mounds.profiles import Profiles
from fieldwalker.core.mounds.variables import asinh_scaled, rise_of

WEIGHTS = Path(__file__).with_name("likeness.npz")
NETWORKS = 5

LIKENESS_VARIABLES = {
    "likeness": tr("Similarity to simulated mounds"),
    **{f"likeness_{network + 1}": tr("Similarity, judged by one network") for network in range(NETWORKS)},
}

_ABSOLUTE = ("strength", "radius", "rise", "drop", "rough_in", "rough_out", "slope", "hilltop")
_RINGS = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18]
_BAND_STARTS = [1, 2, 3, 5]


def network_inputs(profiles: Profiles, variables: dict[str, Array], cell: float) -> Array:
    """The scale-free variables, the radius in cells, and each ring's level, spread and spectrum."""
    rise = rise_of(profiles)[:, None]
    level = profiles.median[:, _RINGS]
    spread = np.abs(profiles.relief[:, _RINGS] - level[:, :, None]).mean(axis=2)
    waves = profiles.waves[:, _RINGS]
    bands = np.sqrt(np.add.reduceat(waves.real**2 + waves.imag**2, _BAND_STARTS, axis=2))
    columns = [column for name, column in variables.items() if name not in _ABSOLUTE]
    spectrum = bands.reshape(-1, len(_RINGS) * len(_BAND_STARTS))
    per_ring = np.clip(level / rise, -2, 2), asinh_scaled(spread / rise), asinh_scaled(spectrum / rise)
    return np.column_stack([*columns, np.log(profiles.radius / cell), *per_ring])


@cache
def _layers() -> list[tuple[Array, Array]]:
    with np.load(WEIGHTS) as stored:
        return [(stored[f"weights_{i}"].astype(np.float64), stored[f"biases_{i}"]) for i in range(len(stored) // 2)]


def likeness_variables(profiles: Profiles, variables: dict[str, Array], cell: float) -> dict[str, Array]:
    """The columns LIKENESS_VARIABLES, as log-odds from -8 to 8."""
    signal = network_inputs(profiles, variables, cell)
    for index, (weights, biases) in enumerate(_layers()):
        signal = (np.maximum(signal, 0) if index else signal) @ weights + biases[:, None]
    odds = np.clip(signal[..., 0], -8, 8)
    return dict(zip(LIKENESS_VARIABLES, np.vstack([odds.mean(axis=0), odds]).astype(np.float32), strict=True))
