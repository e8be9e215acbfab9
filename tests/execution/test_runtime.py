"""Nothing that happens in onnxruntime takes the caller down."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest

from mo.execution import runnable, worker
from mo.execution.frameworks import ONNXRUNTIME
from mo.execution.runnable import Runnable
from mo.execution.runtime import AbortedError, RunError, Runtime
from mo.testing import parse

LOOP = Runnable.of(
    parse("""(int64 n, float[1] x) => (float[1] y) { y = Loop(n, , x) <body = g (int64 i, bool c, float[1] a)
        => (bool d, float[1] b) { d = Identity(c) b = Neg(a) }> }""")
)


def turns(count):
    return {"n": np.array(count), "x": np.float32([1])}


def test_an_endless_run_is_stopped_and_the_next_one_works():
    with Runtime() as runtime:
        with pytest.raises(AbortedError, match="did not finish"):
            runtime.run(LOOP, turns(1 << 60), seconds=0.1)
        assert runtime.run(LOOP, turns(3))["y"] == -1


def test_a_process_that_died_between_runs_is_replaced():
    with Runtime() as runtime:
        runtime.load(LOOP)
        runtime.start(ONNXRUNTIME)._process.kill()
        runtime.start(ONNXRUNTIME)._process.wait()
        assert runtime.run(LOOP, turns(2))["y"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the memory")
def test_a_runaway_allocation_is_an_error():
    model = Runnable.of(parse("(int64[1] n) => (float[?] y) { y = ConstantOfShape(n) }"))
    with Runtime() as runtime, pytest.raises(RunError):
        runtime.run(model, {"n": np.int64([1 << 42])})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems want names to be text")
def test_weights_in_files_whose_names_are_not_text(tmp_path):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    weights = np.arange(4096, dtype="f")
    model = parse("(float[4096] x) => (float[4096] y) { y = Add(x, w) }", w=weights)
    (path := folder / os.fsdecode(b"m\xe8.onnx")).write_bytes(model.SerializeToString())
    with Runtime() as runtime:
        assert np.array_equal(runtime.run(Runnable.of(path), {"x": weights})["y"], 2 * weights)


@pytest.mark.parametrize("optimized", [False, True])
def test_a_large_models_weights_are_mapped_by_the_worker(tmp_path, monkeypatch, optimized):
    monkeypatch.setattr(runnable, "_LARGE", 0)
    a, b = np.random.default_rng(0).standard_normal((2, 64, 64), "f")
    text = "(float[64,64] x) => (float[64,64] y) { t = MatMul(x, a) y = Add(t, b) }"
    (tmp_path / "m.onnx").write_bytes(parse(text, a=a, b=b).SerializeToString())
    model = replace(Runnable.of(tmp_path / "m.onnx"), optimized=optimized)
    assert {weight.name for weight in model.arguments(None)[-1]} == {"a", "b"}
    with Runtime() as runtime:
        np.testing.assert_allclose(runtime.run(model, {"x": b})["y"], b @ a + b, atol=1e-4)


def test_a_process_that_was_started_early_serves_one_runtime():
    worker.start_early(ONNXRUNTIME.module)
    early = worker._early[ONNXRUNTIME.module]
    with Runtime() as first, Runtime() as second:
        assert first.start(ONNXRUNTIME)._process is early
        assert first.run(LOOP, turns(3))["y"] == -second.run(LOOP, turns(2))["y"]
    assert early.poll() is not None
