"""Random streams that no other draw shares, in this library or outside it.

`default_rng(0)` is the commonest way to make data. A split drawn from it too could follow the data.
"""

import zlib

import numpy as np

Seed = int | np.random.Generator | None


def stream(purpose: str, seed: Seed = 0, *parts: int) -> np.random.Generator:
    """The same purpose, seed and parts give the same stream. None gives a fresh one."""
    if seed is not None and not isinstance(seed, int | np.integer):
        seed = int(np.random.default_rng(seed).integers(2**63))
    key = zlib.crc32(f"quadlearn {purpose}".encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(key, *parts)))


def shuffled(values: np.ndarray, purpose: str) -> np.ndarray:
    """In an order that is drawn afresh for other values. One fixed order could suit sorted ones."""
    key = zlib.crc32(np.ascontiguousarray(values, np.float32).data)
    return stream(purpose, key).permutation(values)
