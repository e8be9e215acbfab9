import math
import random

import numpy as np
import pytest

import mo
from mo.testing import parse, run

_rng = np.random.default_rng(0)


def w(*shape):
    return _rng.standard_normal(shape).astype(np.float32)


def i(*numbers):
    return np.int64(numbers)


def one_by_one(source, x, axis=0):
    runs = [run(source, {"x": sample[None]}) for sample in x]
    return [np.concatenate(outputs, axis) for outputs in zip(*runs, strict=True)]


# The shape of one sample, the nodes, and their constants.
MODELS = {
    "classifier": (
        (3, 4, 4),
        "c = Conv(x, k) p = GlobalAveragePool(c) f = Reshape(p, s) y = Gemm(f, d, b)",
        {"k": w(5, 3, 1, 1), "s": i(1, -1), "d": w(5, 2), "b": w(1, 2)},
    ),
    "shuffle without a batch axis": (
        (6, 2, 2),
        "g = Reshape(x, s) t = Transpose<perm=[1,0,2]>(g) y = Reshape(t, back)",
        {"s": i(2, 3, 4), "back": i(1, 6, 2, 2)},
    ),
    "class token": (
        (4, 6),
        "c = Concat<axis=1>(token, x) a = Add(c, places) y = Gather<axis=1>(a, first)",
        {"token": w(1, 1, 6), "places": w(1, 5, 6), "first": i(0, 2)},
    ),
    "rows of a Gemm": (
        (4, 6),
        "f = Reshape(x, s) g = Gemm(f, d, b) y = Reshape(g, back)",
        {"s": i(4, 6), "d": w(6, 3), "b": w(4, 3), "back": i(1, 4, 3)},
    ),
    "attention on bare heads": (
        (4, 6),
        """h = Reshape(x, s) q = Transpose<perm=[1,0,2]>(h) k = Transpose<perm=[1,2,0]>(h)
           m = MatMul(q, k) p = Softmax(m) o = MatMul(p, q) y = Reshape(o, back)""",
        {"s": i(4, 2, 3), "back": i(1, -1)},
    ),
    "one bare head": (
        (4, 6),
        "q = Squeeze(x, zero) k = Transpose(q) m = MatMul(q, k) y = Unsqueeze(m, zero)",
        {"zero": i(0)},
    ),
    "split of the first axis": (
        (6,),
        "g = Reshape(x, s) a, b = Split<axis=0>(g) y = Mul(a, b)",
        {"s": i(2, 3)},
    ),
    "slice that spells out the batch": (
        (6,),
        "y = Slice(x, starts, ends)",
        {"starts": i(0, 2), "ends": i(1, 5)},
    ),
    "resize to sizes": ((2, 2, 2), 'y = Resize<mode="linear">(x, , , s)', {"s": i(1, 2, 4, 3)}),
    "pad, tile and expand": (
        (1, 3),
        "p = Pad(x, pads) t = Tile(p, times) y = Expand(t, s)",
        {"pads": i(0, 0, 1, 0, 0, 0), "times": i(1, 1, 2), "s": i(1, 2, 8)},
    ),
    "recurrent state": (
        (3, 2),
        "t = Transpose<perm=[1,0,2]>(x) all, h = GRU<hidden_size=2>(t, k, r, , , state) y = Squeeze(h, zero)",
        {"k": w(1, 6, 2), "r": w(1, 6, 2), "state": w(1, 1, 2), "zero": i(0)},
    ),
    "assignment to a slice": (
        (3, 2),
        "u = GatherND(x, source) y = ScatterND(x, target, u)",
        {"source": i(0, -1).reshape(1, 1, 2), "target": i(0, 0).reshape(1, 1, 2)},
    ),
    "einsum": ((3, 2), 'y = Einsum<equation="...ik,...jk->...ij">(x, x)', {}),
    "the batch as a number": (
        (3,),
        "s = Shape(x) f = Reshape(x, flat) e = Exp(f) y = Reshape(e, s)",
        {"flat": i(3)},
    ),
}


@pytest.mark.parametrize(
    ("name", "batch"), [*((name, "batch") for name in MODELS), ("class token", 3), ("rows of a Gemm", 3)]
)
def test_each_sample_gives_what_it_gave(convert, name, batch):
    shape, nodes, weights = MODELS[name]
    result, x = convert(f"(float{[1, *shape]} x) => (y) {{ {nodes} }}", weights, batch=batch), w(3, *shape)
    assert result.inputs["x"][0] == result.outputs["y"][0] == batch
    result.gives(one_by_one(result.source, x), 1e-4, x=x)


def test_sequence_first_costs_no_transpose(convert):
    text = "(float[4,1,6] x) => (y) { f = Reshape(x, s) g = Gemm(f, d) r = Reshape(g, back) y = Add(r, x) }"
    result = convert(text, {"s": i(4, 6), "d": w(6, 6), "back": i(4, 1, 6)}, batch="n", layout="tnc")
    assert result.outputs == {"y": [4, "n", 6]}
    assert "Transpose" not in result.kinds


def test_other_sizes_may_be_dynamic_or_come_from_data(convert):
    text = """(float[1,2,H] x, int64[1] size) => (y) <int64[2] front = {1, 2}, int64[1] last = {-1}> {
        sizes = Concat<axis=0>(front, size)  r = Resize(x, , , sizes)
        s = Shape<start=2>(r)  target = Concat<axis=0>(last, s)  f = Reshape(r, target)  y = Softmax(f) }"""
    source, x = parse(text), w(3, 2, 4)
    result = mo.optimize(source, input="x[batch,2,?]")
    wanted = np.concatenate([run(source, {"x": sample[None], "size": i(5)})[0] for sample in x])
    np.testing.assert_allclose(run(result, {"x": x, "size": i(5)})[0], wanted, 1e-5)
    assert sum(node.op_type == "Resize" for node in result.graph.node) == 1


def test_inputs_share_the_batch_or_are_shared(convert):
    text = "(float[1,3] x, float[1,3] mask, float[1,3] gain) => (y) { m = Mul(x, mask) y = Mul(m, gain) }"
    assert convert(text, input="x[?,3],mask[?,3]").inputs == {"x": ["batch", 3], "mask": ["batch", 3], "gain": [1, 3]}


@pytest.mark.parametrize("batch", ["batch", 1, 3])
def test_from_a_larger_batch(convert, batch):
    text = "(float[2,4,6] x) => (y) { c = Concat<axis=1>(token, x) y = Reshape(c, s) }"
    token, x = w(1, 1, 6), w(1 if batch == 1 else 3, 4, 6)
    result = convert(text, {"token": token.repeat(2, 0), "s": i(2, 30)}, batch=batch)
    result.gives([np.concatenate([token.repeat(len(x), 0), x], 1).reshape(-1, 30)], x=x)


@pytest.mark.parametrize(
    ("old", "node", "weights", "message"),
    [
        (1, "Softmax<axis=0>(x)", {}, "works across"),
        (1, "ReduceSum(x)", {}, "apart"),
        (1, "Concat<axis=0>(x, x)", {}, "works across"),
        (1, "Gather(x, k)", {"k": i(0)}, "works across"),
        (1, "NonZero(x)", {}, "apart"),
        (1, "DynamicQuantizeLinear(x)", {}, "works across|apart"),
        (1, "my.Mystery(x)", {}, "apart"),
        (2, "Add(x, k)", {"k": w(2, 6)}, "differs from sample to sample"),
        (2, "Reshape(x, k)", {"k": i(3, 4)}, "no place for the batch"),
        (2, "Slice(x, k, far, zero, k)", {"k": i(-1), "far": i(-9), "zero": i(0)}, "works across"),
        (2, "Gemm<transB=1>(x, x)", {}, "works across"),
    ],
)
def test_what_cannot_be_proved_names_the_node(old, node, weights, message):
    outputs = "y, a, b" if "Quantize" in node else "y"
    source = parse(f"(float[{old},6] x) => (y) {{ [culprit] {outputs} = {node} }}", **weights)
    with pytest.raises(mo.UsageError, match=f"'culprit' .*({message})"):
        mo.optimize(source, batch="batch")


def test_an_axis_that_is_no_batch_just_changes(convert):
    result = convert("(float[4] x) => (y) { y = Softmax(x) }", input="x[n]", layout="c")
    result.gives([np.full(2, 0.5, np.float32)], x=np.ones(2, np.float32))


def test_batches_must_change_alike():
    with pytest.raises(mo.UsageError, match="'x' from 1 to 4, 'info' from 3 to 4"):
        mo.optimize(parse("(float[1,3] x, float[3] info) => (y) { y = Mul(x, info) }"), batch=4)


def random_model(rng, batch):
    """Reshapes and Transposes that scatter the batch, and nodes that then need it somewhere."""
    shapes, lines, weights = {"x": [batch, 4, 6]}, [], {}
    for step in range(rng.randint(2, 7)):
        x, shape = list(shapes.items())[-1]
        axis, k, shape = rng.randrange(len(shape)), f"k{step}", list(shape)
        match rng.randrange(9):
            case 0 | 1:
                left, shape = math.prod(shape), []
                for _ in range(rng.randint(0, 3)):
                    shape.append(rng.choice([d for d in range(1, left + 1) if left % d == 0]))
                    left //= shape[-1]
                shape.append(left)
                call, weights[k] = f"Reshape({x}, {k})", i(*shape)
            case 2:
                perm = rng.sample(range(len(shape)), len(shape))
                call, shape = f"Transpose<perm={perm}>({x})", [shape[at] for at in perm]
            case 3:
                call = f"Softmax<axis={axis}>({x})" if shape[axis] > 1 else f"Neg({x})"
            case 4:
                call, weights[k] = f"Add({x}, {k})", w(*(rng.choice([1, d]) for d in shape[axis:]))
            case 5:
                call, weights[k], shape[-1] = f"MatMul({x}, {k})", w(shape[-1], 2), 2
            case 6:
                fits = [n for n, s in shapes.items() if all(1 in p or p[0] == p[1] for p in zip(s[::-1], shape[::-1]))]  # noqa: B905
                other = rng.choice(fits)
                call, shape = f"Add({other}, {x})", list(np.broadcast_shapes(shapes[other], shape))
            case 7:
                call, weights[k] = f"Concat<axis={axis}>({k}, {x})", np.ones(shape, np.float32)
                shape[axis] *= 2
            case _:
                call, shape[axis] = f"ReduceMax<axes=[{axis}]>({x})", 1
        shapes[f"t{step}"] = shape
        lines.append(f"t{step} = {call}")
    return parse(f"(float[{batch},4,6] x) => (t{step}) {{ {' '.join(lines)} }}", **weights)


@pytest.mark.parametrize("old", [1, 2])
def test_random_models_are_right_or_refused(old, count=12):
    rng, refusals, passed = random.Random(old), [], 0
    for _ in range(count):
        try:
            conversion = mo.convert_model(random_model(rng, old), batch="batch")
        except mo.UsageError as error:
            refusals.append(str(error))
        else:
            # A random model may give a constant, which agrees but proves nothing.
            assert conversion.verdict or "constant or tiny" in conversion.verdict.detail, conversion.verdict
            assert not any("gave a wrong result" in line for line in conversion.warnings), conversion.warnings
            passed += bool(conversion.verdict)
    assert all("the batch cannot change" in message for message in refusals), refusals
    assert passed > count * 0.2
