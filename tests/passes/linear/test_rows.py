import pytest

from mo.testing import assert_keeps, assert_rewrites

RULE = "rows_as_matrices"


def stack(shape, layers, middle="LayerNormalization<axis=2>({}, g)"):
    body = " ".join(
        f"p{n} = MatMul(h{n}, w) b{n} = Add(p{n}, c) t{n} = Tanh(b{n}) r{n} = Add(t{n}, h{n}) "
        f"h{n + 1} = {middle.format(f'r{n}')}"
        for n in range(layers)
    )
    return f"(float[{shape}] h0) => (h{layers}) {{ {body} }}"


@pytest.fixture
def weights(normal):
    return {"w": normal(4, 4), "c": normal(1, 1, 4), "g": normal(4)}


def test_a_stack_of_layers_runs_on_a_matrix(weights):
    to = "Reshape Reshape" + " Gemm Tanh Add LayerNormalization" * 3
    assert_rewrites(stack("N,3,4", 3), to=to, by=RULE, **weights)


def test_two_dynamic_sizes_come_back_even_if_one_is_zero(weights):
    graph = assert_rewrites(
        stack("B,S,4", 5), to="Shape Reshape Reshape" + " Gemm Tanh Add LayerNormalization" * 5, by=RULE, **weights
    )
    assert graph.outputs[0].rank == 3


def test_an_opset_that_cannot_reshape_to_empty_sizes_keeps_the_rank(weights):
    assert_keeps(stack("B,S,4", 6, "Sin({})"), despite=RULE, opset=13, **weights)


def test_too_few_layers_do_not_pay_for_the_reshapes(weights):
    assert_keeps(stack("N,3,4", 2), despite=RULE, **weights)


def test_work_across_rows_ends_a_stretch(weights):
    assert_keeps(stack("N,3,4", 4, "Softmax<axis=1>({})"), despite=RULE, **weights)


def test_neighbouring_stretches_are_each_computed_once(weights):
    def layers(first, last):
        return " ".join(f"p{n} = MatMul(h{n}, w) b{n} = Add(p{n}, c) h{n + 1} = Tanh(b{n})" for n in range(first, last))

    text = f"(float[N,6,4] h0) => (h7) {{ {layers(0, 3)} h4 = Reshape(h3, shape) {layers(4, 7)} }}"
    assert_rewrites(text, to="Reshape Reshape" + " Gemm Tanh" * 6, shape=[0, 2, 3, 4], **weights)
