"""Mutated flags give a result or a clear error. MO_FUZZ_COUNT sets how many are tried."""

import os
import random
from collections import Counter

import numpy as np

import mo
from mo.testing import parse
from mo.verification.verdict import Status

MODEL = """(float[1,3,H,4] x, int32[2] size, bool train, float[1] gain = {2}) => (y, z) {
    [conv] c = Conv(x, w)  [relu] r = Relu(c)  [add] a = Add(r, c)  g = Mul(a, gain)
    y = Where(train, g, r)  z = Neg(size) }"""
SEEDS = {
    "input": [
        "x[n,3,?,4]{u8},train->False,size[2]{i32}->[20,15]",
        "0:add,relu:0[1,2,1..9,4]",
        "w,gain->3",
        "x[2 3 8 4]",
    ],
    "input_shape": ["[1,3,8,4],[2],[]", "(?,3,..9,4),(2),()"],
    "output": ["r,add", "conv:0,1:add", "y"],
    "batch": ["4", "n", "-1"],
    "layout": ["x(nchw->nhwc),y(nc...->n...c),size(c)", "x([n,c,h,w]->[n,h,w,c]),size(?)", "?c??,c,..."],
    "source_layout": ["x(nchw),size(c)"],
    "target_layout": ["x(nhwc)"],
    "mean_values": ["x[1,2.5,-3]", "x(1),gain[2]"],
    "scale_values": ["x[2,1e-2,3]"],
    "scale": ["255", "0.5"],
    "avoid": ["Gelu,Relu"],
}
PIECES = [
    *"[](){},:?. -0123489nchwx\0\n\x1b²é",
    "->",
    "...",
    "..",
    "9" * 30,
    "9" * 5000,
    "nan",
    "inf",
    "1e400",
    "f16",
    "u8",
]
VALUES = [
    None,
    True,
    -1,
    0,
    3,
    2.5,
    float("nan"),
    1 << 70,
    "",
    "x",
    "nchw",
    b"x",
    1j,
    np.uint8,
    np.ones(3),
    object(),
    str,
]


def mutated(rng, text):
    for _ in range(rng.choice([0, 1, 1, 1, 2, 4])):
        at = rng.randint(0, len(text))
        end = at + rng.choice([0, 1, 1, 3])
        text = text[:at] + rng.choice([rng.choice(PIECES), "", text[at:end] * 2]) + text[end:]
    return text


def python_value(rng, depth=0):
    if depth == 3 or rng.random() < 0.4:
        return rng.choice(VALUES)
    items = [python_value(rng, depth + 1) for _ in range(rng.randint(0, 3))]
    return rng.choice([items, tuple(items), {rng.choice(["x", "size", "r", 1]): item for item in items}])


def test_mutated_flags(tmp_path):
    rng, outcomes = random.Random(0), Counter()
    model = parse(MODEL, w=np.arange(6, dtype=np.float32).reshape(2, 3, 1, 1))
    for _ in range(int(os.environ.get("MO_FUZZ_COUNT", 300))):
        options = {
            flag: mutated(rng, rng.choice(SEEDS[flag])) if rng.random() < 0.8 else python_value(rng)
            for flag in rng.sample(sorted(SEEDS), rng.choice([1, 1, 2, 3]))
        }
        try:
            options.update(reverse_input_channels=rng.random() < 0.1, verify=rng.random() < 0.1)
            verdict = mo.convert_model(model, tmp_path / "out.onnx", **options).verdict
            outcomes[verdict.status if verdict else "written"] += 1
        except (mo.UsageError, mo.ModelError):
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(options) from error
    print(dict(outcomes))
    assert outcomes[Status.PASSED] and outcomes["written"] > outcomes.total() / 20
