import numpy as np
import pytest

import mo
from mo.testing import assert_infers, assert_rewrites, assert_same, parse

SIZES = (1, 2, 5)  # onnxruntime crashes on some empty operands
CASES = [
    ("bhqd,bhkd->bhqk", "B,2,Q,3", "B,2,K,3"),
    ("...ij,...jk", "B,1,I,3", "1,2,3,K"),
    ("i,j->ji", "I", "J"),
    ("i,i", "3", "3"),
    ("ij,j->i", "I,1", "J"),
    ("abc, cb -> a", "A,2,3", "3,2"),
    ("ij,jk,kl->li", "I,2", "2,3", "3,L"),
    ("ijk->ki", "I,2,K"),
    ("ba", "A,B"),
]


def model(equation, *shapes):
    names = "abc"[: len(shapes)]
    inputs = ", ".join(f"float[{shape}] {name}" for shape, name in zip(shapes, names, strict=True))
    return parse(f'({inputs}) => (y) {{ y = Einsum<equation="{equation}">({", ".join(names)}) }}')


@pytest.mark.parametrize("case", [*CASES, ("bii->bi", "B,N,N")])
def test_shapes(case):
    assert_infers(model(*case), sizes=SIZES)


@pytest.mark.parametrize("case", CASES)
def test_lowering(case):
    result = mo.optimize(source := model(*case), opset=11)
    assert "Einsum" not in {node.op_type for node in result.graph.node}
    assert_same(source, result, sizes=SIZES)


def test_constants_fold():
    a, b = np.arange(12, dtype=np.float32).reshape(2, 2, 3), np.arange(3, dtype=np.float32)
    assert_rewrites('() => (y) { y = Einsum<equation="...i,i">(a, b) }', to="", a=a, b=b)


@pytest.mark.parametrize("equation", ["ij,jk", "ijk->i", "ij->ik", "ij->ii", "i.j"])
def test_a_bad_equation_is_an_error(equation):
    with pytest.raises(mo.Error, match="equation"):
        mo.load(parse(f'(float[2,2] a) => (float y) {{ y = Einsum<equation="{equation}">(a) }}'))
