import numpy as np
import pytest

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(normal, kind, attributes, operands, sizes="T,N"):
    directions, rows = 1 + ("bidirectional" in attributes), 3 * GATES[kind]
    outputs = "y, h, c" if kind == "LSTM" else "y, h"
    batch = sizes.split(",")[1]
    text = f"""(float[{sizes},2] x, float[{directions},{batch},3] state, int32[{batch}] lengths) => ({outputs}) {{
        {outputs} = {kind}<hidden_size=3{attributes}>(x, w, r{operands})
    }}"""
    return text, {"w": normal(directions, rows, 2), "r": normal(directions, rows, 3), "b": normal(directions, 2 * rows)}


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("operands", "sizes"), [("", "4,2"), (", b", "T,N"), (', b, "", state', "T,N")])
def test_recurrent_layers(same, normal, kind, direction, operands, sizes):
    text, weights = recurrent(normal, kind, f', direction="{direction}"', operands, sizes)
    assert same(text, **weights).layers[f"{kind}Sequence"] == 1


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("GRU", ", linear_before_reset=1"),
        ("RNN", ', activations=["Relu"]'),
        ("LSTM", ', activations=["Sigmoid", "Relu", "Tanh"]'),
        ("LSTM", ", clip=0.5"),
        ("GRU", ", clip=0.5"),
    ],
)
def test_recurrent_variants(same, normal, kind, attributes):
    text, weights = recurrent(normal, kind, attributes, ", b")
    same(text, **weights)


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize("sizes", ["4,3", "T,N"])
def test_sequences_may_differ_in_length(same, normal, kind, sizes):
    text, weights = recurrent(normal, kind, ', direction="bidirectional"', ", b, lengths, state", sizes)
    same(text, feeds=[{"x": normal(4, 3, 2), "state": normal(2, 3, 3), "lengths": np.int32([4, 1, 3])}], **weights)


def test_recurrent_weights_may_be_fed(same):
    same(
        """(float[4,2,2] x, float[1,9,2] w, float[1,9,3] r, float[1,18] b) => (y) {
        y = GRU<hidden_size=3, linear_before_reset=1>(x, w, r, b)
    }""",
        sizes=(1,),
    )


@pytest.mark.parametrize("sizes", ["4,3", "T,N"])
def test_layers_may_share_their_input(same, normal, sizes):
    text = f"""(float[{sizes},2] x) => (a, b, c) {{
        a = GRU<hidden_size=2>(x, w, r)
        b = GRU<hidden_size=2>(x, r, w)
        swapped = Transpose<perm=[1,0,2]>(x)
        c = Neg(swapped)
    }}"""
    same(text, w=normal(1, 6, 2), r=normal(1, 6, 2))
