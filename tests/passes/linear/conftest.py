import numpy as np
import pytest


@pytest.fixture
def normal():
    """Seeded float32 weights of a given shape."""
    rng = np.random.default_rng(0)
    return lambda *shape: rng.standard_normal(shape).astype(np.float32)


@pytest.fixture
def statistics(normal):
    """BatchNormalization's operands g, h, m and v for so many channels."""
    return lambda count: {"g": normal(count), "h": normal(count), "m": normal(count), "v": normal(count) ** 2 + 0.1}
