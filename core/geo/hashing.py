"""Hashes that are the same on every system and in every tiling."""

import zlib
from typing import Any

import numpy as np

from fieldwalker.core.arrays import kernel


@kernel
def splitmix64(keys: Any) -> Any:
    """Scramble a uint64, or an array of them, by SplitMix64's output function. Other kernels can call it.

    >>> hex(splitmix64(np.uint64(0x9E3779B97F4A7C15)))
    '0xe220a8397b1dcdaf'
    """
    bits = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def checksum_of(values: object) -> int:
    """A number that changes with any of some texts or numbers."""
    return zlib.crc32(ascii(values).encode())
