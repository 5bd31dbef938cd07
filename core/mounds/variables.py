"""The default method's variables. None depends on altitude or on compass direction."""

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.mounds.profiles import ANGLES, RINGS, Profiles, rings, without_trend

# Below LiDAR's noise, in metres. It keeps ratios finite on made-up or interpolated ground.
_FLOOR = 0.005

_ZONES = {
    "top": (tr("top"), rings(0.125, 0.375)),
    "side": (tr("flank"), rings(0.5, 0.875)),
    "foot": (tr("foot"), rings(1, 1.375)),
    "out": (tr("just outside"), rings(1.5, 2)),
    "far": (tr("surroundings"), rings(2.3, 3)),
}
_PROFILE_RINGS = (0, 25, 50, 75, 100, 150, 200, 300)
_FLANK = rings(0.5, 1.125)

PROFILE_VARIABLES = {
    "strength": tr("Height of the bump in the filtered relief"),
    "radius": tr("Rough radius"),
    "rise": tr("Rise above the surrounding ground"),
    "steepness": tr("Rise per metre of radius"),
    "slope": tr("Slope of the surrounding ground"),
    "hilltop": tr("Convexity of the surrounding ground"),
    **{f"ring_{ring:03}": tr("Profile height at {}% of the radius").format(ring) for ring in _PROFILE_RINGS},
    **{f"skew_{zone}": tr("Difference between directions ({})").format(place) for zone, (place, _) in _ZONES.items()},
    **{f"grain_{zone}": tr("Small bumps ({})").format(place) for zone, (place, _) in _ZONES.items()},
    **{f"face_{zone}": tr("Ground that slopes outward ({})").format(place) for zone, (place, _) in _ZONES.items()},
    "face_min": tr("Outward slope of the worst side"),
    "face_low": tr("Outward slope of the worst fifth"),
    "radial": tr("Share of the flank's slope that runs outward"),
    "uneven": tr("Change of the flank's slope between directions"),
    "calm": tr("Steepness of the flank, compared with the ground outside"),
    "drop": tr("Usual drop from top to foot"),
    "drop_min": tr("Minimum drop, compared with the usual one"),
    "drop_low": tr("Lower quartile of the drop, compared with the usual one"),
    "drop_max": tr("Maximum drop, compared with the usual one"),
    "kink": tr("A concave foot all the way round"),
    "lopsided": tr("One side higher than the other"),
    "oval": tr("Elongation"),
    "lobed": tr("Lobes and corners"),
    "ragged": tr("Irregularity of the flank"),
    "round_in": tr("Roundness of the body"),
    "round_mid": tr("Roundness including the foot"),
    "round_out": tr("Roundness including the ground outside"),
    "domed": tr("Roundness without the curve of the hill"),
    "rough_in": tr("Roughness of the body"),
    "rough_out": tr("Roughness of the surroundings"),
}

# Stored forests read these through `asinh_scaled`, so the fields keep that scale. People are shown the true values.
_SCALED_METRES = ("strength", "rise", "drop", "rough_in", "rough_out")
_SCALED_RATIOS = (
    *("steepness", "slope", "hilltop", "uneven", "lopsided", "oval", "lobed", "ragged"),
    *(f"{texture}_{zone}" for texture in ("skew", "grain") for zone in _ZONES),
)
_KNEE = 0.05


def _mean(values: Array) -> Array:
    return np.asarray(values.mean(axis=(1, 2)))


def _share(signal: Array, noise: Array) -> Array:
    return np.asarray(signal / (np.abs(signal) + noise + _FLOOR))


def asinh_scaled(values: Array) -> Array:
    """Shorten a long tail, on which trees that cut at random would waste most cuts."""
    return np.asarray(np.arcsinh(values / _KNEE))


def as_shown(name: str, values: Array) -> tuple[str, Array]:
    """The title for a plot of a variable, and its stored values in the unit that the title names.

    >>> title, values = as_shown("rise", asinh_scaled(np.array([1.5])))
    >>> title, values.round(6).tolist()
    ('rise, m', [1.5])
    """
    true = _KNEE * np.sinh(values) if name in _SCALED_METRES + _SCALED_RATIOS else values
    return f"{name}, m" if name in (*_SCALED_METRES, "radius") else name, true


def rise_of(profiles: Profiles) -> Array:
    """The height of the crest above the surrounding ground, always above 0."""
    return np.asarray(profiles.median[:, rings(0, 0.5)].max(axis=1).clip(0) + _FLOOR)


def roundness(profiles: Profiles, outer: float = 1.125) -> Array:
    """How much of the relief is the same in all directions: 1 for a perfect mound, under 0.5 for a bank."""
    span = rings(0.375, outer)
    departure = profiles.relief[:, span] - profiles.median[:, span, None]
    return _share(profiles.median[:, span].std(axis=1), np.sqrt(_mean(departure**2)))


def profile_variables(profiles: Profiles, strengths: Array) -> dict[str, Array]:
    """The columns PROFILE_VARIABLES."""
    rise = rise_of(profiles)
    columns = {
        "strength": asinh_scaled(strengths),
        "radius": profiles.radius,
        "rise": asinh_scaled(rise),
        "steepness": asinh_scaled(rise / profiles.radius),
        "slope": asinh_scaled(profiles.slope),
        "hilltop": asinh_scaled(50 * profiles.convexity),
        "round_in": roundness(profiles),
        "round_mid": roundness(profiles, 1.375),
        "round_out": roundness(profiles, 2),
    }
    for ring in _PROFILE_RINGS:
        columns[f"ring_{ring:03}"] = np.clip(profiles.median[:, rings(ring / 100, 3).start] / rise, -2, 2)
    for group in (_texture, _slopes, _drops, _waves):
        columns |= group(profiles, rise)
    return {name: columns[name].astype(np.float32) for name in PROFILE_VARIABLES}


def _texture(profiles: Profiles, rise: Array) -> dict[str, Array]:
    relief = profiles.relief
    departure = np.abs(relief - profiles.median[:, :, None])
    grain = np.abs(relief - (np.roll(relief, 1, axis=2) + np.roll(relief, -1, axis=2)) / 2)
    return {
        **{f"skew_{zone}": asinh_scaled(_mean(departure[:, span]) / rise) for zone, (_, span) in _ZONES.items()},
        **{f"grain_{zone}": asinh_scaled(_mean(grain[:, span]) / rise) for zone, (_, span) in _ZONES.items()},
        "rough_in": asinh_scaled(_mean(grain[:, rings(0.5, 1.25)])),
        "rough_out": asinh_scaled(_mean(grain[:, rings(1.5, 3)])),
    }


def _slopes(profiles: Profiles, rise: Array) -> dict[str, Array]:
    relief, distances = profiles.relief, RINGS.astype(np.float32)
    outward = -np.gradient(relief, distances, axis=1)
    arcs = np.float32(2 * ANGLES[1]) * distances.clip(distances[1])[:, None]
    around = (np.roll(relief, 1, axis=2) - np.roll(relief, -1, axis=2)) / arcs
    steepness = np.sqrt(outward**2 + around**2) + _FLOOR
    facing = outward / steepness
    by_side = np.sort(facing[:, rings(0.5, 1)].mean(axis=1), axis=1)
    return {
        **{f"face_{zone}": _mean(facing[:, span]) for zone, (_, span) in _ZONES.items()},
        "face_min": by_side[:, 0],
        "face_low": by_side[:, len(ANGLES) // 5],
        "radial": _mean(outward[:, _FLANK]) / _mean(steepness[:, _FLANK]),
        "uneven": asinh_scaled(outward[:, _FLANK].std(axis=2).mean(axis=1) / rise),
        "calm": _share(_mean(outward[:, _FLANK]), _mean(np.abs(outward[:, rings(1.375, 2)]))),
    }


def _drops(profiles: Profiles, rise: Array) -> dict[str, Array]:
    def level(inner: float, outer: float) -> Array:
        return np.asarray(profiles.relief[:, rings(inner, outer)].mean(axis=1))

    drops = np.sort(level(0.25, 0.5) - level(1, 1.25), axis=1)
    usual = drops[:, len(ANGLES) // 2].clip(0) + _FLOOR
    bend = level(0.5, 0.5) - 2 * level(1, 1) + level(1.5, 1.5)
    return {
        "drop": asinh_scaled(usual),
        "drop_min": np.clip(drops[:, 0] / usual, -2, 1),
        "drop_low": np.clip(drops[:, len(ANGLES) // 4] / usual, -2, 1),
        "drop_max": np.clip(drops[:, -1] / usual, 1, 4),
        "kink": _share(bend.mean(axis=1), bend.std(axis=1)),
    }


def _waves(profiles: Profiles, rise: Array) -> dict[str, Array]:
    waves = profiles.waves
    power = np.abs(waves[:, _FLANK]) ** 2
    bands = {"lopsided": slice(1, 2), "oval": slice(2, 3), "lobed": slice(3, 6), "ragged": slice(6, None)}
    columns = {
        name: asinh_scaled(np.sqrt(power[:, :, band].sum(axis=2)).mean(axis=1) / rise) for name, band in bands.items()
    }

    # A quadratic hill adds 1 and r² to the mean of a ring, r to its first wave and r² to its second.
    span = rings(0.25, 1.5)
    distance, rest = RINGS[span], waves[:, span].copy()
    weights = distance / distance.sum()
    rest[:, :, 1] = without_trend(rest[:, :, 1], distance, weights)
    rest[:, :, 2] = without_trend(rest[:, :, 2], distance**2, weights)
    shape = without_trend(profiles.median[:, span], np.ones_like(distance), weights)
    shape = without_trend(shape, distance**2 - weights @ distance**2, weights)
    clutter = np.sqrt(np.sum(np.abs(rest[:, :, 1:]) ** 2, axis=2) @ weights / 2)
    return columns | {"domed": _share(np.sqrt(shape**2 @ weights), clutter)}
