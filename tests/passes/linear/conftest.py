import pytest


@pytest.fixture
def statistics(normal):
    """BatchNormalization's operands g, h, m and v for so many channels."""
    return lambda count: {"g": normal(count), "h": normal(count), "m": normal(count), "v": normal(count) ** 2 + 0.1}
