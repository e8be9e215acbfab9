"""For every operator that declares axes, permuting its inputs and attributes permutes its outputs."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mo
from mo.ir import dtypes
from mo.ir.op import Op, registered_ops
from mo.ir.schemas import signature
from mo.ops.elementwise import Elementwise
from mo.ops.reduce import Reduce
from mo.passes.layout.permuting import NEW, order_of, permutable
from mo.testing import run
from tests.old_runtime import runnable

OPSET = runnable(24)
DECLARING = sorted({op.kind for op in registered_ops().values() if type(op).axes is not Op.axes})


class Case:
    """Draws the parts of one node, whose main input `x` has the given rank."""

    def __init__(self, rng, rank):
        self.rng, self.rank = rng, rank
        self.shape = rng.permutation([2, 3, 4, 5, 6])[:rank].tolist()
        self.axis = int(rng.integers(-rank, rank))
        self.size = self.shape[self.axis]
        self.axes = [int(axis - rank * rng.integers(2)) for axis in rng.permutation(rank)[: rng.integers(1, rank)]]
        self.keepdims = int(rng.integers(2))
        self.x = self.tensor()

    def tensor(self, shape=None, dtype=np.float32):
        shape = self.shape if shape is None else shape
        if np.dtype(dtype).kind == "f":
            return self.rng.uniform(-2, 2, shape).astype(dtype)
        return self.rng.integers(0, 2 if dtype == np.bool_ else 5, shape).astype(dtype)

    def resized(self, size, axes=None):
        changed = [axis % self.rank for axis in axes or [self.axis]]
        return [size if axis in changed else old for axis, old in enumerate(self.shape)]

    def broadcast(self, dtype=np.float32):
        return self.tensor(self.resized(1)[self.rng.integers(self.rank) :], dtype)

    def numbers(self, low, high, count=None, dtype=np.int64):
        return self.rng.integers(low, high, self.rank if count is None else count, dtype)

    def bounds(self, count, dtype=np.int64):
        return [self.numbers(0, 2, count, dtype), self.numbers(2, 7, count, dtype)]

    def indices(self):
        """No position comes twice along the axis."""
        return np.argsort(self.tensor(), self.axis).take([0, 1], self.axis) - self.size * self.keepdims

    def quantization(self, x):
        per_axis = [np.abs(self.tensor([self.size])) + 0.1, self.tensor([self.size], np.int8)]
        blocks = np.abs(self.tensor(self.resized(-(-self.size // 2)))) + 0.1
        return [
            ([x, np.float32(0.1), np.int8(1)], {}),
            ([x, *per_axis], {"axis": self.axis}),
            ([x, blocks, np.zeros(blocks.shape, np.int8)], {"axis": self.axis, "block_size": 2}),
        ]

    def channels(self, count):
        return [np.abs(self.tensor(self.shape[1:2])) for _ in range(count)]


def elementwise(kind, c):
    known = signature("", kind, OPSET)
    allowed = [parameter.dtypes for parameter in known.inputs] if known else [{dtypes.FLOAT}] * ARITY.get(kind, 1)
    types = [next(dtypes.to_numpy(t) for t in (dtypes.FLOAT, dtypes.UINT8, dtypes.BOOL) if t in a) for a in allowed]
    others = types[1:] + types[:1] * (kind in ("Max", "Min", "Sum", "Mean"))
    attrs = {"Mod": {"fmod": 1}, "BitShift": {"direction": "LEFT"}}.get(kind, {})
    operands = [c.tensor() for _ in others] if kind in ARITY else map(c.broadcast, others)
    return [([c.tensor(dtype=types[0]), *operands], attrs)]


def reduction(c):
    return [([np.abs(c.x), *axes], {"keepdims": c.keepdims}) for axes in ([c.axes], [])]


def along_axis(c):
    return [([c.x], {"axis": c.axis})]


def softmax(c):
    ties = np.round(c.x)
    return [([ties], {"axis": c.axis}), ([ties], {"axis": c.axis, "flatten": 1}, 1, 11), ([ties], {"axis": -1}, 1, 11)]


def arg_extreme(c):
    return [([c.x], {"axis": c.axis, "keepdims": c.keepdims})]


def trailing(c):
    return [([c.x, c.tensor(c.shape[-1:])], {})]


ARITY = {"SwiGLU": 2}

# Each form is (operands, attributes), perhaps followed by the number of outputs and the opset.
FORMS = {
    **dict.fromkeys(["Softmax", "LogSoftmax", "Hardmax"], softmax),
    **dict.fromkeys(["ArgMax", "ArgMin"], arg_extreme),
    **dict.fromkeys(["LayerNormalization", "RMSNormalization"], trailing),
    "BatchNormalization": lambda c: [([c.x, *c.channels(4)], {})],
    "BitCast": lambda c: [([c.x], {"to": dtypes.INT32}, 1, 26)],
    "Cast": lambda c: [([c.x], {"to": dtypes.INT32})],
    "CastLike": lambda c: [([c.x, c.tensor([2, 3], np.int32)], {})],
    "Clip": lambda c: [([c.x, np.float32(-1), np.float32(1)], {})],
    "Concat": lambda c: [([c.x, c.tensor(c.resized(1)), c.x], {"axis": c.axis})],
    "Crop": lambda c: [
        ([c.x], {"shape": [size - 1 for size in c.shape], "offsets": c.numbers(0, 2).tolist()}),
        ([c.x, np.subtract(c.shape, 1), c.numbers(0, 2)], {}),
        ([c.x, c.tensor(np.subtract(c.shape, 1))], {"axis": c.axis, "offset": 1}),
        ([c.x], {"axis": c.axes, "offset": [1], "dim": [c.shape[axis] - 1 for axis in c.axes]}),
        ([c.x], {"axis": c.axes, "crop_begin": c.numbers(0, 2, len(c.axes)).tolist(), "crop_end": [1] * len(c.axes)}),
    ],
    "CumSum": lambda c: [([c.x, np.int32(c.axis)], {"reverse": c.keepdims})],
    "DequantizeLinear": lambda c: c.quantization(c.tensor(dtype=np.int8)),
    "Expand": lambda c: [([c.broadcast(), c.shape], {})],
    "Gather": lambda c: [([c.x, indices], {"axis": c.axis}) for indices in (np.int64(-1), [1, 0, 1])],
    "GatherElements": lambda c: [([c.x, c.indices()], {"axis": c.axis})],
    "Identity": lambda c: [([c.x], {})],
    "InstanceNormalization": lambda c: [([c.x, *c.channels(2)], {})],
    "LpNormalization": along_axis,
    "MeanVarianceNormalization": lambda c: [([c.x], {"axes": [axis % c.rank for axis in c.axes]})],
    "Pad": lambda c: [
        ([c.x, c.numbers(-1, 3, 2 * c.rank), np.float32(7)], {}),
        ([c.x, c.numbers(0, 2, 2 * c.rank)], {"mode": "reflect"}),
        ([c.x, c.numbers(0, 3, 2 * len(c.axes)), None, c.axes], {"mode": "edge"}),
    ],
    "QuantizeLinear": lambda c: c.quantization(c.x),
    "Resize": lambda c: [
        ([c.x, None, c.numbers(1, 3).astype(np.float32)], {}),
        ([c.x, None, None, c.numbers(1, 5)], {}),
        ([c.x, None, None, c.numbers(1, 5, len(c.axes))], {"axes": [axis % c.rank for axis in c.axes]}),
    ],
    "ScatterElements": lambda c: [([c.x, c.indices(), c.tensor(c.resized(2))], {"axis": c.axis})],
    "Slice": lambda c: [
        ([c.x, *c.bounds(len(c.axes)), c.axes, c.numbers(1, 3, len(c.axes))], {}),
        ([c.x, *c.bounds(2, np.int32)], {}),
    ],
    "Split": lambda c: [([c.x, [1, c.size - 1]], {"axis": c.axis}, 2)],
    "Squeeze": lambda c: [([c.tensor(c.resized(1, c.axes)), c.axes], {})],
    "StridedSlice": lambda c: [
        ([c.x, *c.bounds(len(c.axes))], {"axes": c.axes}),
        ([c.x, *c.bounds(2)], {"begin_mask": [0]}),
        ([c.x, *c.bounds(c.rank), c.numbers(1, 3)], {"begin_mask": [0, 1], "end_mask": c.numbers(0, 2).tolist()}),
    ],
    "Tile": lambda c: [([c.x, c.numbers(1, 3)], {})],
    "TopK": lambda c: [([c.x, [2]], {"axis": c.axis}, 2)],
    "Trilu": lambda c: [([c.x, np.int64(1)], {})],
    "Unbind": lambda c: [([c.x], {"axis": c.axis}, c.size)],
    "Unsqueeze": lambda c: [([c.x, [c.axis]], {})],
}


def forms(kind, case):
    op = registered_ops()[kind]
    if kind not in FORMS and isinstance(op, Elementwise | Reduce):
        return reduction(case) if isinstance(op, Reduce) else elementwise(kind, case)
    assert kind in FORMS, f"{kind} declares axes, so it needs a case here"
    return FORMS[kind](case)


def check(kind, rng, operands, attrs, outputs=1, opset=OPSET):
    graph, feed = mo.Graph(opset=opset), {}
    build = mo.Builder(graph)

    def computed(array):
        feed[name := f"x{len(feed)}"] = array = np.asarray(array)
        return graph.add_input(name, array.dtype, array.shape)

    # Axes that change the rank must be constant; any other operand may be computed.
    keeps_rank = kind not in ("Squeeze", "Unsqueeze") and attrs.get("keepdims", 1)
    inputs = [
        computed(operand) if at == 0 or (operand is not None and keeps_rank and rng.integers(2)) else operand
        for at, operand in enumerate(operands)
    ]
    node = build.node(kind, inputs, attrs, outputs)
    member = permutable(node)
    allowed = list(filter(member.allows, itertools.permutations(range(member.rank))))
    perm = allowed[rng.integers(min(len(allowed) - 1, 1), len(allowed))]

    permuted = list(node.inputs)
    for at in member.inputs:
        layout = member.input_layout(at, perm)
        moved = np.transpose(operands[at], order_of(layout))
        permuted[at] = computed(np.expand_dims(moved, [place for place, axis in enumerate(layout) if axis == NEW]))
    for value in (*node.outputs, *member.rebuilt(build, perm, permuted)):
        graph.add_output(value)
    results = run(mo.to_proto(graph), feed)
    for index, (before, after) in enumerate(zip(results[:outputs], results[outputs:], strict=True)):
        wanted = before.transpose(member.output_layout(index, perm)) if before.ndim else before
        np.testing.assert_allclose(after, wanted, rtol=1e-3, atol=1e-4, strict=True, err_msg=f"{attrs} under {perm}")


@pytest.mark.parametrize("kind", DECLARING)
@settings(max_examples=4)
@given(seed=st.integers(0, 1 << 20))
def test_permuting_inputs_and_attributes_permutes_outputs(kind, seed):
    rng = np.random.default_rng(seed)
    for form in forms(kind, Case(rng, rank=3 + seed % 3)):
        check(kind, rng, *form)
