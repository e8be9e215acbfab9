"""Translations that a user adds."""

import numpy as np
import pytest

from mo.errors import UsageError
from mo.formats.paddle import Scope, read_paddle, translates
from mo.ir.node import Value


@pytest.fixture(autouse=True)
def private_registry(monkeypatch):
    monkeypatch.setattr("mo.catalogue._extensions", {})


@pytest.mark.parametrize("version", ["pd2", "pd3"])
def test_one_function_serves_both_formats(cases, version):
    @translates("diagonal trace", "Input -> Out", legacy="trace diagonal", shift="offset")
    def shifted(build: Scope, x: Value, *, shift: int, absent: float = 0.5) -> Value:
        return build.Add(x, shift + absent)

    outputs = read_paddle(cases / version / "diagonal").outputs
    terms = [value.made_by("Add").inputs[1].array for value in outputs]
    np.testing.assert_array_equal(terms, np.float32([1.5, -0.5, 0.5]), strict=True)


def test_parameter_without_an_annotation_is_refused(cases):
    translates("diagonal", "Input -> Out")(lambda build, x: x)
    with pytest.raises(UsageError, match="annotate its parameter x"):
        read_paddle(cases / "pd3/diagonal")
