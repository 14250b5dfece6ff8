"""Independent random generators, each derived from a seed and a named purpose.

Test data is often made by `default_rng(0)`, so a split drawn from it could correlate with the data.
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
    """Shuffle with a seed hashed from the values, since a fixed order could favour sorted ones."""
    key = zlib.crc32(np.ascontiguousarray(values, np.float32).data)
    return stream(purpose, key).permutation(values)
