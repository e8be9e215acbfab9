"""GatherElements, Crop, Unbind and StridedSlice against numpy: folded, inferred, and lowered into onnxruntime."""

import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mo
from mo.protos.encoding import to_proto
from mo.rewriting.driver import lower_only
from mo.symbolic import evaluate
from mo.testing import assert_infers, assert_rewrites, run

examples = settings(max_examples=40)
LIMITS = [2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


def tensors(least_rank=1, least_size=0):
    return st.lists(st.integers(least_size, 4), min_size=least_rank, max_size=4).map(numbered)


def listed(draw, items, count):
    return draw(st.lists(items, min_size=count, max_size=count))


def some_axes(draw, rank):
    axes = draw(st.lists(st.integers(0, rank - 1), min_size=1, unique=True))
    return [axis - rank * draw(st.booleans()) for axis in axes]


def check(draw, kind, operands, attrs, wanted):
    """Folding gives `wanted`; so does the written model, with any operands computed and any sizes dynamic."""
    wanted = wanted if isinstance(wanted, list) else [wanted]
    folded = mo.Builder(mo.Graph()).node(kind, operands, attrs, len(wanted))
    for value, want in zip(folded.outputs, wanted, strict=True):
        np.testing.assert_array_equal(value.array, want, strict=True)

    graph, feed, sizes, inputs = mo.Graph(opset=draw(st.sampled_from([11, 13, 18]))), {}, {}, []
    for at, array in enumerate(operands):
        if at and draw(st.booleans()):
            inputs.append(array)
            continue
        is_data = array.dtype == np.float32 or kind == "GatherElements"
        shape = [f"d{at}_{axis}" if is_data and draw(st.booleans()) else n for axis, n in enumerate(array.shape)]
        sizes.update({dim: n for dim, n in zip(shape, array.shape, strict=True) if isinstance(dim, str)})
        inputs.append(graph.add_input(f"x{at}", array.dtype, shape))
        feed[f"x{at}"] = array
    bounds_are_known = kind == "GatherElements" or all(array.dtype == np.float32 for array in feed.values())
    for value, want in zip(mo.Builder(graph).node(kind, inputs, attrs, len(wanted)).outputs, wanted, strict=True):
        for dim, size in zip(value.shape, want.shape, strict=True):
            assert evaluate(dim, sizes) in ((size,) if bounds_are_known else (size, None))
        graph.add_output(value)
    lower_only(graph)
    lowered = to_proto(graph)
    for model in (lowered, mo.optimize(lowered, avoid="GatherElements")):
        for got, want in zip(run(model, feed), wanted, strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


def bound_vectors(draw, count):
    dtype = draw(st.sampled_from([np.int32, np.int64]))
    bound = st.integers(-6, 6) | st.sampled_from(LIMITS[: 2 if dtype is np.int32 else 4])
    vectors = [listed(draw, bound, count), listed(draw, bound, count)]
    if draw(st.booleans()):
        vectors.append(listed(draw, st.sampled_from([1, 2, 3, -1, -2]), count))
    return [np.array(vector, dtype) for vector in vectors]


def slices(vectors):
    return [slice(*entry) for entry in zip(*(vector.tolist() for vector in vectors), strict=True)]


@examples
@given(st.data(), tensors())
def test_strided_slice_with_axes(data, x):
    axes = some_axes(data.draw, x.ndim)
    vectors = bound_vectors(data.draw, len(axes))
    index = [slice(None)] * x.ndim
    for axis, entry in zip(axes, slices(vectors), strict=True):
        index[axis] = entry
    check(data.draw, "StridedSlice", [x, *vectors], {"axes": axes}, x[tuple(index)])


@examples
@given(st.data(), tensors())
def test_strided_slice_with_masks(data, x):
    count = data.draw(st.integers(1, x.ndim + 1))
    vectors = bound_vectors(data.draw, count)
    padding = {"new_axis_mask": 0, "shrink_axis_mask": 0, "ellipsis_mask": 0, "begin_mask": 1, "end_mask": 1}
    masks = {name: data.draw(st.lists(st.integers(0, 1), max_size=count)) for name in padding}
    new, shrink, ellipsis, begin, end = (masks[name] + [fill] * count for name, fill in padding.items())
    index = []
    for at, entry in enumerate(slices(vectors)):
        if new[at]:
            index.append(None)
        elif shrink[at]:
            vectors[0][at] = data.draw(st.integers(-2, 1))
            index.append(int(vectors[0][at]))
        elif ellipsis[at]:
            index.append(...)
        else:
            index.append(slice(entry.start if begin[at] else None, entry.stop if end[at] else None, entry.step))
    try:
        wanted = np.asarray(x[tuple(index)])
    except IndexError:
        with pytest.raises(mo.ModelError, match=r"ellipsis|the data has|for index"):
            mo.Builder(mo.Graph()).node("StridedSlice", [x, *vectors], masks)
    else:
        check(data.draw, "StridedSlice", [x, *vectors], masks, wanted)


def box(draw, x, axes, least=0):
    """Offsets, lengths, and what they cut out of x."""
    offsets = [draw(st.integers(0, x.shape[axis] - least)) for axis in axes]
    lengths = [draw(st.integers(least, x.shape[axis] - offset)) for axis, offset in zip(axes, offsets, strict=True)]
    for axis, offset, length in zip(axes, offsets, lengths, strict=True):
        x = np.take(x, np.arange(offset, offset + length), axis)
    return offsets, lengths, x


@examples
@given(st.data(), tensors(least_size=1), st.integers(0, 2), st.sampled_from([np.int32, np.int64]))
def test_crop_by_offsets_and_shape(data, x, as_inputs, dtype):
    offsets, lengths, wanted = box(data.draw, x, range(x.ndim), least=1)
    ends = zip(offsets, lengths, x.shape, strict=True)
    shape = [-1 if offset + length == size and data.draw(st.booleans()) else length for offset, length, size in ends]
    named = [("shape", shape), ("offsets", offsets)][: 1 + any(offsets)]
    operands = [np.array(numbers, dtype) for _, numbers in named[:as_inputs]]
    check(data.draw, "Crop", [x, *operands], dict(named[as_inputs:]), wanted)


@examples
@given(st.data(), tensors())
def test_crop_to_a_reference(data, x):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    offsets, lengths, wanted = box(data.draw, x, range(axis % x.ndim, x.ndim))
    reference = numbered([7] * (axis % x.ndim) + lengths)
    offset = data.draw(st.sampled_from([offsets[0], offsets[:1]])) if len(set(offsets)) == 1 else offsets
    check(data.draw, "Crop", [x, reference], {"axis": axis, "offset": offset}, wanted)


@examples
@given(st.data(), tensors(), st.booleans())
def test_crop_along_listed_axes(data, x, by_margins):
    axes = some_axes(data.draw, x.ndim)
    offsets, lengths, wanted = box(data.draw, x, axes)
    rest = [x.shape[axis] - offset - length for axis, offset, length in zip(axes, offsets, lengths, strict=True)]
    attrs = {"crop_begin": offsets, "crop_end": rest} if by_margins else {"offset": offsets, "dim": lengths}
    check(data.draw, "Crop", [x], {"axis": axes, **attrs}, wanted)


@examples
@given(st.data(), tensors())
def test_unbind(data, x):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    assume(x.shape[axis])
    check(data.draw, "Unbind", [x], {"axis": axis}, [np.asarray(part) for part in np.moveaxis(x, axis, 0)])


@examples
@given(st.data(), tensors(), st.sampled_from([np.int32, np.int64]))
def test_gather_elements(data, x, dtype):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    shape = [data.draw(st.integers(0, size)) for size in x.shape]
    shape[axis] = data.draw(st.integers(0, 5 if x.shape[axis] else 0))
    indices = np.random.default_rng(0).integers(-x.shape[axis], max(x.shape[axis], 1), shape, dtype)
    covered = x[tuple(slice(None if at == axis % x.ndim else size) for at, size in enumerate(shape))]
    check(data.draw, "GatherElements", [x, indices], {"axis": axis}, np.take_along_axis(covered, indices, axis))


@pytest.mark.parametrize(
    ("kind", "operands", "attrs", "message"),
    [
        ("GatherElements", [[0, 1]], {}, "must have the same rank"),
        ("GatherElements", [[[0]]], {"axis": 2}, "axis 2 is out of range for rank 2"),
        ("GatherElements", [[[0, -5]]], {"axis": 1}, "for index -5, the size of the axis must be at least 5"),
        ("GatherElements", [[[0]] * 4], {"axis": 1}, "to cover the indices"),
        ("GatherElements", [[[0.0]]], {}, "must be int32 or int64, not float"),
        ("Unbind", [], {"axis": -3}, "axis -3 is out of range for rank 2"),
        ("Unbind", [], {}, "the number of outputs must be equal, but are 3 and 1"),
        ("Crop", [], {}, "'shape' is missing"),
        ("Crop", [], {"shape": [2]}, "shape has 1 entries for 2 axes"),
        ("Crop", [[2, 2, 2]], {}, "shape has 3 entries for 2 axes"),
        ("Crop", [], {"shape": [2, 0]}, "a size must be positive or -1"),
        ("Crop", [[2, -2]], {}, "a size must be positive or -1"),
        ("Crop", [], {"shape": [2, 1.5]}, "shape must be integers"),
        ("Crop", [[2.0, 1.0]], {}, "shape must be int32 or int64"),
        ("Crop", [], {"shape": [2, 2], "offsets": [0, -1]}, "the offset on axis 1 must be at least 0"),
        ("Crop", [], {"shape": [2, 2], "offsets": [2, 0]}, "the size of axis 0 must be at least 4, but is 3"),
        ("Crop", [[1.0]], {"axis": 1}, "a reference of the same rank"),
        ("Crop", [], {"axis": [1, -1], "dim": [1, 1]}, "name an axis twice"),
        ("Crop", [], {"axis": [0], "crop_begin": [2], "crop_end": [2]}, "the cropped size of axis 0"),
        ("StridedSlice", [[0]], {}, "it takes data, begin, end"),
        ("StridedSlice", [[0], [1, 1]], {}, "vectors of the same length"),
        ("StridedSlice", [[0], [1], [0]], {}, "a stride is 0"),
        ("StridedSlice", [[0] * 3, [1] * 3], {}, "the bounds index 3 axes, but the data has 2"),
        ("StridedSlice", [[0], [1]], {"axes": [2]}, "axis 2 is out of range"),
        ("StridedSlice", [[0], [1]], {"axes": [0, 1]}, "one pair of bounds for each axis"),
        ("StridedSlice", [[0, 0], [1, 1]], {"ellipsis_mask": [1, 1]}, "more than one ellipsis"),
        ("StridedSlice", [[3], [4]], {"shrink_axis_mask": [1]}, "for index 3, the size must be at least 4"),
    ],
)
def test_errors_name_the_node_and_the_cause(kind, operands, attrs, message):
    with pytest.raises(mo.ModelError, match=f"^{kind} node.*{message}"):
        mo.Builder(mo.Graph()).node(kind, [numbered((3, 4)), *operands], attrs)


@pytest.mark.parametrize("attrs", ["border=[1,2,3,0]", "border=[2,1,0,0], scale=[3,2]"])
def test_experimental_onnx_crop(attrs):
    text = f"(float[N,2,H,7] x) => (float[?,?,?,?] y) {{ y = Crop<{attrs}>(x) }}"
    assert_infers(text, opset=9, sizes=(4, 6))
    graph = assert_rewrites(text, opset=9, sizes=(4, 6), to="Slice")
    onnx.checker.check_model(to_proto(graph))


def test_the_example_builds_every_form(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", str(path := tmp_path / "forms.onnx")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/high_level_operators.py"), run_name="__main__")
    assert "Unbind [1, 2] [3, 4] [5, 6]" in capsys.readouterr().out
    x, indices = numbered((2, 3, 5, 6)), np.random.default_rng(0).integers(-3, 3, (2, 2, 5, 6))
    feed = {"x": x, "reference": numbered((1, 1, 3, 4)), "indices": indices}
    feed |= {"offsets": np.int64([0, 1, 2, 1]), "shape": np.int64([-1, 2, -1, 3])}
    feed |= {"begin": np.int32([0, -1]), "end": np.int32([100, 0]), "strides": np.int32([2, -1])}
    wanted = [
        np.take_along_axis(x, indices, 1),
        *[x[:, 1:3, 2:, 1:4]] * 2,
        x[:, :, 1:4, 1:5],
        x[:, :, 1:3, 2:5],
        x[:, :, 1:-2, :-1],
        *[x[:, :, 0:100:2, -1:0:-1]] * 2,
        x[None, 1:, 2, ..., ::-1],
        *np.moveaxis(x, 1, 0),
    ]
    for got, want in zip(run(onnx.load(path), feed), wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
