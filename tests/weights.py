"""Weights for tests. The fixture `normal` serves one test, and `seeded_normal()` a module's tables."""

import numpy as np


def seeded_normal():
    """A function that draws float32 weights of a given shape, from a stream of its own."""
    rng = np.random.default_rng(0)
    return lambda *shape: rng.standard_normal(shape).astype(np.float32)
