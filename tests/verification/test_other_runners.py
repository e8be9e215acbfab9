"""Results in a default session, as a plugin's lowering, and against a source's own framework."""

import numpy as np

import mo
from mo.testing import parse
from mo.verification.verdict import Status

NUMBERS = {"zero": np.int64(0), "one": np.int64(1), "back": np.int64(-1), "last": np.int64([-1])}
NUMBERS |= {"start": np.int64([0]), "end": np.int64([2**62])}
# onnxruntime's optimizer turns a Gather of a Range into a Slice, which is wrong from a negative start.
GATHERED = """(float[T,2] x) => (y) { s = Shape(x) t = Gather(s, zero) u = Sub(t, one) r = Range(back, u, one)
    y = Gather(x, r) }"""
SLICED = "(float[T,2] x) => (y) { a = Slice(x, last, end) b = Slice(x, start, last) y = Concat<axis=0>(a, b) }"


def test_a_result_that_the_optimizer_breaks_fails():
    verdict = mo.verify(parse(SLICED, **NUMBERS), parse(GATHERED, **NUMBERS))
    assert (verdict.status, "optimizer on" in verdict.detail) == (Status.FAILED, True)


def test_it_passes_if_the_optimizer_breaks_the_source_too():
    verdict = mo.verify(*[parse(GATHERED, **NUMBERS)] * 2)
    assert (verdict.status, "as it does the source" in verdict.detail) == (Status.PASSED, True)
