"""Which part of which file is read, and what is said of those that cannot be."""

import shutil
import zipfile

import numpy as np
import onnx
import pytest

import mo
from mo.formats.loading import read_model
from mo.formats.tensorflow.proto import MESSAGES
from mo.formats.tflite.tables import Table
from mo.ir.tensor import FileTensor
from mo.testing import run

FLOAT, STRING, BOOL = 1, 7, 10


def node(name, op, *inputs, **attributes):
    listed = [{"key": key.encode(), "value": value} for key, value in attributes.items()]
    return {"name": name.encode(), "op": op.encode(), "inputs": [x.encode() for x in inputs], "attributes": listed}


def placeholder(name, *sizes, dtype=FLOAT):
    shape = {"unknown_rank": True} if sizes == (None,) else {"sizes": [{"size": size} for size in sizes]}
    return node(name, "Placeholder", dtype={"type": dtype}, shape={"shape": shape})


def constant(name, array):
    shape = {"sizes": [{"size": size} for size in array.shape]}
    return node(name, "Const", value={"tensor": {"type": FLOAT, "shape": shape, "content": array.tobytes()}})


@pytest.fixture
def write_graph(tmp_path):
    def write(*nodes):
        (tmp_path / "graph.pb").write_bytes(MESSAGES["Graph"](nodes=nodes).SerializeToString())
        return tmp_path / "graph.pb"

    return write


@pytest.fixture
def convert(tmp_path):
    def converted(model, **options):
        mo.convert_model(model, tmp_path / "out.onnx", **{"verify": False} | options)
        return onnx.load(tmp_path / "out.onnx")

    return converted


@pytest.fixture
def saved(cases, tmp_path):
    return shutil.copytree(cases / "module-saved", tmp_path / "saved")


def interface(model):
    return [end.name for end in model.graph.input], [end.name for end in model.graph.output]


def test_the_ends_of_a_graph(write_graph, convert):
    graph = write_graph(
        node("z", "Sub", "b", "a:0", "^checked"),
        placeholder("unused", 1),
        placeholder("b", 2),
        placeholder("a", 2),
        node("checked", "Neg", "a"),
        node("m", "Abs", "a"),
        node("init", "NoOp"),
        constant("stray", np.ones(2, np.float32)),
    )
    assert interface(convert(graph)) == (["b", "a"], ["m", "z"])


def test_the_oldest_batch_norm(write_graph, convert):
    """Today's TensorFlow no longer makes it."""
    x, mean, variance, offset, scale = np.random.default_rng(0).uniform(1, 2, (5, 3)).astype(np.float32)
    given = {"mean": mean, "variance": variance, "offset": offset, "scale": scale}
    attributes = {"variance_epsilon": {"real": 0.5}, "scale_after_normalization": {"flag": False}}
    norm = node("y", "BatchNormWithGlobalNormalization", "x", *given, **attributes)
    model = convert(write_graph(placeholder("x", 1, 1, 1, 3), *map(constant, given, given.values()), norm))
    [y] = run(model, {"x": x.reshape(1, 1, 1, 3)})
    np.testing.assert_allclose(y.ravel(), (x - mean) / np.sqrt(variance + 0.5) + offset, rtol=1e-6)


@pytest.mark.parametrize("name", ["module-saved", "module-lite"])
def test_another_signature(model_of, convert, name):
    model = convert(model_of(name), signature="doubled")
    x, ids = np.ones((2, 3), np.float32), np.arange(3, dtype=np.int32)
    for got, want in zip(run(model, {"x": x, "ids": ids}), (2 * x, 2 * ids), strict=True):
        np.testing.assert_array_equal(got, want)
    with pytest.raises(mo.UsageError, match="no signature 'tripled'; its signatures are 'doubled', 'serving_default'"):
        convert(model_of(name), signature="tripled")


def test_tags(saved, convert):
    assert interface(convert(saved / "saved_model.pb", saved_model_tags="serve"))[0] == ["ids", "x"]
    with pytest.raises(mo.UsageError, match=r"no graph has the tags 'gpu,serve'.* from 'serve'"):
        convert(saved, saved_model_tags="serve,gpu")


@pytest.mark.parametrize("name", ["classifier-frozen", "classifier-saved", "classifier-lite", "classifier-offsets"])
def test_weights_stay_on_disk(model_of, name):
    largest = max((value.const for value in read_model(model_of(name)).constants()), key=lambda tensor: tensor.size)
    assert isinstance(largest, FileTensor)


@pytest.mark.parametrize("name", ["classifier-frozen", "classifier-saved", "classifier-lite", "loops-switches"])
def test_the_default_conversion_verifies(model_of, tmp_path, name):
    mo.convert_model(model_of(name), tmp_path / "out.onnx", strict=True)
    onnx.checker.check_model(tmp_path / "out.onnx")


@pytest.mark.parametrize("name", ["classifier-frozen", "classifier-lite"])
def test_another_input_shape(cases, model_of, convert, name):
    """Sizes that the source declares are not baked into the translation."""
    x, [y] = np.load(cases / name / "feeds-0.npz")["x"], np.load(cases / name / "expected-0.npz").values()
    model = convert(model_of(name), input_shape="[2,?,?,3]")
    np.testing.assert_allclose(run(model, {"x": x})[0], y, atol=1e-5)
    assert run(model, {"x": np.ones((2, 11, 6, 3), np.float32)})[0].shape == y.shape


@pytest.fixture
def served(write_graph):
    """A network between operators that have no translation."""
    return write_graph(
        placeholder("file", dtype=STRING),
        node("image", "DecodeJpeg", "file"),
        node("floats", "Cast", "image", DstT={"type": FLOAT}),
        node("scores", "Softmax", "floats"),
        node("first", "AsString", "scores"),
        node("second", "AsString", "scores"),
    )


def test_all_unsupported_operators_are_named(served, convert):
    with pytest.raises(mo.ModelError, match=r"operators: AsString \(2\), DecodeJpeg \(1\)\. .* --input or --output"):
        convert(served)


@pytest.mark.parametrize("port", ["", ":0"])
def test_unsupported_operators_can_be_cut_off(served, convert, port):
    model = convert(served, input=f"image{port}[2,4]{{u8}}", output=f"scores{port}", verify=True, strict=True)
    assert interface(model) == ([f"image{port}"], [f"scores{port}"])
    np.testing.assert_allclose(run(model, {f"image{port}": np.ones((2, 4), np.uint8)})[0], np.full((2, 4), 0.25))
    with pytest.raises(mo.UsageError, match="the shape of 'image' cannot be inferred"):
        convert(served, input="image", output="scores")


def test_an_input_of_unknown_rank_gets_it_from_the_user(write_graph, convert):
    graph = write_graph(placeholder("x", None), node("y", "Rank", "x"))
    with pytest.raises(mo.ModelError, match="Rank 'y': the rank of an operand is not known"):
        convert(graph)
    assert run(convert(graph, input_shape="[1,2,3]"), {"x": np.ones((1, 2, 3), np.float32)})[0] == 3


def test_a_frozen_flag_drops_the_other_branch(write_graph, convert):
    graph = write_graph(
        placeholder("x", 2),
        placeholder("training", dtype=BOOL),
        node("switch", "Switch", "x", "training"),
        node("shuffled", "RandomShuffle", "switch:1"),
        node("negated", "Neg", "switch"),
        node("y", "Merge", "shuffled", "negated"),
    )
    with pytest.raises(mo.ModelError, match="RandomShuffle"):
        convert(graph)
    model = convert(graph, input="training->false")
    assert interface(model) == (["x"], ["y"])
    assert [each.op_type for each in model.graph.node] == ["Neg"]


def test_a_default_becomes_an_input_when_it_is_named(model_of, convert):
    with pytest.raises(mo.ModelError, match="RandomShuffle"):
        convert(model_of("training_flag-switches"), input="x,training")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("w", "VariableV2"), node("y", "Neg", "w")], "not frozen, and has no values for the variables 'w'"),
        ([node("a", "Neg", "b"), node("b", "Neg", "a"), node("y", "Neg", "a")], "cycle through"),
        ([node("y", "Neg", "nowhere")], "'nowhere' is read, but is not in the graph"),
        ([node("y", "Merge", "x", "x")], "does not join the two sides of one Switch"),
        ([node("y", "PartitionedCall", "x", f={"function": {"name": b"f"}})], "function 'f' is called, but is not"),
        ([node("set", "AssignAdd", "x", "x"), node("y", "Neg", "x", "^set")], "keeps state between runs"),
        ([node("p", "Placeholder", dtype={"flag": True}), node("y", "Neg", "p")], "element type of the input 'p'"),
        ([placeholder("at", 1 << 40, dtype=3), node("y", "StridedSlice", "x", "at", "at", "at")], "at most 32"),
        ([node("y", "ExpandDims", "x", "x")], "ExpandDims 'y': axis: must be a constant"),
    ],
)
def test_a_bad_graph(write_graph, convert, nodes, message):
    with pytest.raises(mo.ModelError, match=message):
        convert(write_graph(placeholder("x", 1), *nodes))


@pytest.mark.parametrize("pattern", ["*.index", "*.data-00001-*"])
def test_a_missing_variables_file(saved, convert, pattern):
    [path] = (saved / "variables").glob(pattern)
    path.unlink()
    with pytest.raises(mo.ModelError, match=f"{path.name} is missing; copy the SavedModel's whole folder"):
        convert(saved)


@pytest.mark.parametrize("pattern", ["saved_model.pb", "variables/*.index", "variables/*.data-00001-*"])
def test_a_truncated_saved_model(saved, convert, pattern):
    [path] = saved.glob(pattern)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(mo.ModelError, match=f"{path.name}.* is truncated"):
        convert(saved)


@pytest.mark.parametrize("name", ["classifier-frozen", "classifier-lite", "classifier-offsets"])
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_a_truncated_file(model_of, tmp_path, convert, name, share):
    data, path = model_of(name).read_bytes(), tmp_path / model_of(name).name
    path.write_bytes(data[: int(len(data) * share)])
    with pytest.raises(mo.ModelError, match=r"is truncated.*copy or download it again"):
        convert(path)


@pytest.mark.parametrize("named", ["", "variables.index"])
def test_a_bare_checkpoint(saved, convert, named):
    with pytest.raises(mo.ModelError, match=r"is a TensorFlow checkpoint.*tf\.saved_model\.save"):
        convert(saved / "variables" / named)


def test_keras_files(tmp_path, convert):
    (tmp_path / "m.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99))
    with zipfile.ZipFile(tmp_path / "m.keras", "w") as archive:
        archive.writestr("metadata.json", "{}")
    for name in ("m.h5", "m.keras"):
        with pytest.raises(mo.ModelError, match=r"a Keras model; .*model\.export"):
            convert(tmp_path / name)


def test_tensors_that_share_a_name(cases, tmp_path, convert):
    """One weight has the name that numbering them would give to another."""
    case = cases / "classifier-lite"
    data = bytearray((case / "model.tflite").read_bytes())
    tensors = Table(data, 0).tables(2)[0].tables(0)
    for tensor in tensors:
        start, _ = tensor.span(3)
        name = b"t_3" if tensor is tensors[1] else b"t"
        data[start - 4 : start + len(name)] = len(name).to_bytes(4, "little") + name
    (tmp_path / "m.tflite").write_bytes(data)
    feed, expected = (np.load(case / f"{kind}-0.npz") for kind in ("feeds", "expected"))
    [y] = expected.values()
    np.testing.assert_allclose(run(convert(tmp_path / "m.tflite"), dict(feed))[0], y, atol=1e-5)


def test_a_file_that_is_only_called_tflite(tmp_path, convert):
    (tmp_path / "m.tflite").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(mo.ModelError, match="not a TensorFlow Lite model: it is a Git LFS pointer"):
        convert(tmp_path / "m.tflite")


@pytest.mark.parametrize("kind", ["ResourceScatterSub", "ResourceScatterNdAdd", "ScatterMax", "ResourceApplyAdam"])
def test_no_change_of_a_variable_is_dropped(write_graph, convert, kind):
    graph = write_graph(placeholder("x", 2), node("change", kind, "x"), node("y", "Neg", "x", "^change"))
    with pytest.raises(mo.ModelError, match=rf"{kind} \(1\)\. The model keeps state"):
        convert(graph)
