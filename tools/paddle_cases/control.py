"""Cases for branches, loops and tensor arrays."""

from typing import Any

import paddle
from paddle import nn
from paddle.static.nn import cond, switch_case, while_loop

from .recording import PIR, case, floats, given, ints, layer

X, STEPS = floats(-2, 4), given([3])


def both_ways(name: str, build: Any) -> None:
    for flag in (True, False):
        case(f"{name}_{str(flag).lower()}", build, X, given([flag], "bool"))


def nested(x: Any, flag: Any) -> Any:
    return cond(flag, lambda: cond(x.sum() > 0, lambda: x + 1, lambda: x - 1), lambda: x * 3)


both_ways("cond", lambda x, flag: cond(flag, lambda: (x + 1, x * 2), lambda: (x.exp(), x)))
both_ways("cond_shapes", lambda x, flag: cond(flag, lambda: x[:, :2], lambda: x[:, 1:]))
both_ways("cond_nested", nested)
case(
    "switch",
    lambda x, i: switch_case(i, [lambda: x + 1, lambda: x * 2], lambda: -x),
    *(X, given([1], "int32")),
)


def counted(x: Any, steps: Any) -> Any:
    start = paddle.zeros([1], "int64")
    return while_loop(lambda i, _: i < steps, lambda i, y: (i + 1, y * 0.5 + x), [start, x * 2])


case("while", counted, X, STEPS)
case("while_never", counted, X, given([0]))


def array(x: Any) -> Any:
    first, second = paddle.zeros([1], "int64"), paddle.ones([1], "int64")
    items = paddle.tensor.array_write(x, first)
    paddle.tensor.array_write(x * 2, second, items)
    paddle.tensor.array_write(x * 3, first, items)
    read = [paddle.tensor.array_read(items, i) for i in (first, second)]
    return *read, paddle.tensor.array_length(items)


case("array", array, X)


class Branches(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.dense = nn.Linear(4, 4)

    def forward(self, x: Any) -> Any:
        scale = 1
        if paddle.shape(x)[0] > 3:
            x = self.dense(x)
            scale = 2
        if x.mean() > 0:
            return x * scale
        return x - scale


class Collects(Branches):
    def forward(self, x: Any, steps: Any) -> Any:  # type: ignore[override]
        states = []
        for _ in range(steps):
            x = paddle.tanh(self.dense(x))
            states.append(x)
        return paddle.stack(states, 1), paddle.concat(states)


class Grows(nn.Layer):
    def forward(self, x: Any, steps: Any) -> Any:
        for i in range(steps):
            if i == 1:
                x = x * 2
            x = paddle.concat([x, x[:1] + 1])
        return x


class Breaks(nn.Layer):
    def forward(self, x: Any, steps: Any) -> Any:
        for _ in range(steps):
            for _ in range(steps):
                x = x.abs() + 1
            last = x * 2
            if x.min() > 5:
                break
        return x, last


layer("python_if", Branches, X)
layer("python_append", Collects, X, STEPS)
layer("python_growing", Grows, X, STEPS)
layer("python_break", Breaks, X, STEPS)


class Widens(nn.Layer):
    """The total starts as a Python number, and becomes a vector."""

    def forward(self, x: Any, steps: Any) -> Any:
        total, count = 0.0, 0
        while count < steps * 2:
            total = total + x[0]
            count = count + steps
        return total * 2, count


class DefinedInOneBranch(nn.Layer):
    def forward(self, x: Any) -> Any:
        if paddle.shape(x)[0] > 1:
            y = x.argmax(1, keepdim=True)
        if paddle.shape(x)[0] > 1:
            x = x + y[::2].sum().astype("float32")
        return x


class ByRows(nn.Layer):
    def forward(self, x: Any) -> Any:
        rows, y = [x[0]], paddle.zeros_like(x)
        for i in range(paddle.shape(x)[0]):
            rows.append(rows[-1] + x[i])
            y[i] = rows[i] * 2
        rows.pop()
        return y, paddle.stack(rows)


class BeamSearch(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.cell, self.words, self.scores = nn.GRUCell(3, 4), nn.Embedding(6, 3), nn.Linear(4, 6)
        self.decoder = nn.BeamSearchDecoder(self.cell, 0, 1, 2, self.words, self.scores)

    def forward(self, x: Any) -> Any:
        return nn.dynamic_decode(self.decoder, x, max_step_num=3)[0]


layer("python_widening", Widens, X, STEPS, when=not PIR)
layer("python_one_branch", DefinedInOneBranch, X, when=not PIR)
layer("python_rows", ByRows, X, when=PIR)
layer("beam_search", BeamSearch, X, when=not PIR)
case("gather_tree", nn.functional.gather_tree, ints(-3, 2, 3, high=9), ints(-3, 2, 3, high=3))
