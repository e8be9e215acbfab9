import multiprocessing
import os
import pickle

import numpy as np
import pytest

from mo.errors import ModelError
from mo.ir import dtypes, tensor
from mo.ir.tensor import ArrayTensor, DeclinedError, Deferred, FileTensor, Source

DATA = np.random.default_rng(0).standard_normal((50, 60), "f")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(tensor, "CHUNK_BYTES", 1000)
    (path := tmp_path / "weights").write_bytes(b"abc" + DATA.tobytes())
    return FileTensor(Source(path), 3, dtypes.FLOAT, DATA.shape)


@pytest.mark.parametrize(
    ("lazy", "eager"),
    [
        (lambda t: t, lambda a: a),
        (lambda t: t.reshaped((100, 30)), lambda a: a.reshape(100, 30)),
        (lambda t: tensor.elementwise(np.multiply, t, DATA[:, :1]), lambda a: a * DATA[:, :1]),
        (lambda t: tensor.elementwise(np.add, t, DATA[0]), lambda a: a + DATA[0]),
        (lambda t: tensor.concatenate([t, ArrayTensor(DATA[:7]), t], 0), lambda a: np.vstack([a, a[:7], a])),
        (lambda t: tensor.concatenate([t, t], -1), lambda a: np.hstack([a, a])),
    ],
)
def test_streams_in_small_chunks(stored, lazy, eager):
    result = lazy(stored)
    chunks = [bytes(chunk) for chunk in result.chunks()]
    assert b"".join(chunks) == eager(DATA).tobytes() == result.array().tobytes()
    assert max(map(len, chunks)) <= 1000


def test_transposed(stored):
    assert b"".join(map(bytes, tensor.transposed(stored, (1, 0)).chunks())) == DATA.T.tobytes()


def test_weights_outlive_their_files_name(stored):
    (other := stored.source.path.with_name("other")).write_bytes(b"new")
    other.replace(stored.source.path)
    np.testing.assert_array_equal(stored.array(), DATA)


def test_file_changed_in_place_is_noticed(stored):
    stored.source.path.write_bytes(b"short")
    with pytest.raises(ModelError, match="changed"):
        stored.array()


def test_what_is_derived_is_computed_once_for_each_argument(stored):
    asked = []

    def row_sum(tensor, row):
        asked.append(row)
        return tensor.array()[row].sum()

    assert [stored.derived(row_sum, row) for row in (0, 1, 0)] == [DATA[row].sum() for row in (0, 1, 0)]
    assert asked == [0, 1]


def test_forked_processes_share_no_file_position(stored):
    def read_rows():
        os._exit(not all((stored.rows(row, row + 1) == DATA[row]).all() for row in list(range(50)) * 200))

    readers = [multiprocessing.get_context("fork").Process(target=read_rows) for _ in range(3)]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()
    assert [reader.exitcode for reader in readers] == [0, 0, 0]


def test_tensors_can_be_pickled_and_stored_ones_stay_in_their_file(stored):
    stored.derived(lambda _: None)
    assert len(pickle.dumps(stored)) < 1000
    copies = pickle.loads(pickle.dumps([stored, tensor.elementwise(lambda x: -x, stored), ArrayTensor(DATA)]))
    np.testing.assert_equal([each.array() for each in copies], [DATA, -DATA, DATA])
    stored.source.path.write_bytes(b"other")
    with pytest.raises(ModelError, match="changed after"):
        copies[0].array()


def test_recipes_may_build_on_each_other_without_end(stored):
    def decline():
        raise DeclinedError

    counted, declined = stored, Deferred(dtypes.FLOAT, DATA.shape, decline, [], certain=False)
    for _ in range(1001):
        counted, declined = (tensor.elementwise(np.negative, each) for each in (counted, declined))
    np.testing.assert_equal(counted.array(), -DATA)
    with pytest.raises(DeclinedError):
        pickle.loads(pickle.dumps(declined)).array()
