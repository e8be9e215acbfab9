"""The commands that people type by habit, and those that explain a result."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest

from mo import cli
from mo.pipeline import bench, merge
from mo.testing import assert_same, parse, run


@pytest.fixture
def mo(capsys):
    def command(line, status=0):
        assert cli.run(line.split()) == status, capsys.readouterr().err
        said = capsys.readouterr()
        return said.err if status else json.loads(said.out) if "--json" in line else said.out

    return command


def saved(path, text, opset=17, **weights):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(parse(text, opset, **weights), path)


def test_two_paths(mo):
    mo("model.onnx out.onnx --no-verify")
    assert_same(onnx.load("model.onnx"), onnx.load("out.onnx"))
    assert "cannot read absent.onnx" in mo("absent.onnx out.onnx", 2)


def test_data_type(mo):
    for name, stored in (("FP32", {1}), ("FP16", {1, 10})):
        mo(f"--input_model model.onnx --data_type {name} --model_name {name} --no-verify")
        assert {tensor.data_type for tensor in onnx.load(f"{name}.onnx").graph.initializer} - {7} == stored


def test_a_folder_keeps_its_other_files_but_not_the_old_weights(mo):
    Path("export/decoder").mkdir(parents=True)
    shutil.copy("model.onnx", "export/encoder.onnx")
    external = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(onnx.load("model.onnx"), "export/decoder/model.onnx", **external)
    Path("export/config.json").write_text("{}")
    assert len(mo("convert export -o out --no-verify --json")) == 2
    files = {file.relative_to("out").as_posix() for file in Path("out").rglob("*.*")}
    assert files == {"config.json", "encoder.onnx", "decoder/model.onnx"}
    assert "lies within" in mo("convert export -o export/out", 2)


def test_a_bad_report_path_is_refused_before_the_work(mo):
    assert "model.onnx is not a folder" in mo("convert model.onnx -o out.onnx --report model.onnx/page.html", 2)
    assert not Path("out.onnx").exists()


def test_origins(mo):
    origins = mo("convert model.onnx -o out.onnx --no-verify --json")["origins"]
    nodes = {node.op_type: node.name for node in onnx.load("out.onnx").graph.node}
    assert set(origins) == set(nodes.values())
    assert sorted(origins[nodes["Conv"]]) == ["convolved", "normalized"]
    assert origins[nodes["Softmax"]] == ["scores"]
    assert {name for names in origins.values() for name in names} >= {"kept", "transposed", "count", "product"}


def test_every_dump_is_a_right_model_and_changes_nothing(mo):
    mo("convert model.onnx -o plain.onnx --no-verify")
    mo("convert model.onnx -o out.onnx --no-verify --dump steps")
    files = sorted(Path("steps").iterdir())
    assert (files[0].name, files[1].name, files[-1].name[3:]) == ("01-infer.onnx", "02-simplify.onnx", "rewrite.onnx")
    for file in files:
        assert_same(onnx.load("model.onnx"), onnx.load(file))
    assert Path("out.onnx").read_bytes() == Path("plain.onnx").read_bytes()


def test_why(mo):
    saved("m.onnx", "(float[n] x) => (float[n] y) { a = Sigmoid(x) [gate] y = Mul(x, a) }")
    why = mo("convert m.onnx -o out.onnx --no-verify --why fusions,merge_transposes --skip transposes --json")["why"]
    assert why["merge_transposes"] == {"everywhere": "it is turned off"}
    assert "it would make a Swish, but opset 17 has no Swish" in why["fuse_swish"].values()
    assert "did you mean 'fuse_gelu'" in mo("convert m.onnx --why fuse_gleu", 2)


def test_merge_across_opsets_and_equal_names(mo):
    saved("a.onnx", "(float[n,4] x) => (float[n,1,4] y, float[n,4] r) { r = Abs(x) y = Unsqueeze<axes=[1]>(r) }", 11)
    second = "(float[b,1,4] t, float[n] x, float[b,4] u) => (float[b,b,4] y, float[n] r)"
    saved("b.onnx", second + "{ s = Sqrt(t) y = Add(s, u) r = Neg(x) }", 18)
    facts = mo("merge a.onnx b.onnx --connect y=t,x=u -o out.onnx --strict --json")
    assert facts["after"]["inputs"] == {"x": "float[n, 4]", "x_2": "float[n_2]"}
    assert list(facts["after"]["outputs"]) == ["r", "y", "r_2"]
    x, other = np.float32([[1, -4, 9, 16], [0, 1, 4, 9]]), np.float32([1, 2, 3])
    wanted = np.abs(x), np.sqrt(np.abs(x))[:, None] + x, -other
    for want, got in zip(wanted, run(onnx.load("out.onnx"), {"x": x, "x_2": other}), strict=True):
        np.testing.assert_array_equal(got, want)
    assert "'r' is float[n, 4], but 't' takes" in mo("merge a.onnx b.onnx --connect r=t", 2)


def test_a_wrong_joint_is_caught(mo, monkeypatch):
    saved("a.onnx", "(float[n] x) => (float[n] y, float[n] z) { y = Sin(x) z = Cos(x) }")
    saved("b.onnx", "(float[n] p, float[n] q) => (float[n] d) { d = Sub(p, q) }")

    def crossed(graph, second, connections, notes, merge=merge.merge):
        wiring = merge(graph, second, connections, notes)
        wiring.second_inputs = {"p": "z", "q": "y"}
        return wiring

    monkeypatch.setattr(merge, "merge", crossed)
    assert "'d' differs" in mo("merge a.onnx b.onnx --connect y=p --connect z=q -o out.onnx", 1)


def test_bench_runs_a_dynamic_model_at_the_sizes_of_a_static_one(mo):
    mo("convert model.onnx -o fixed.onnx --no-verify --input image[2,3,16,24]")
    source, result = mo("bench model.onnx fixed.onnx --seconds 0.01 --threads 1 --by-operator --json")["models"]
    assert source["inputs"] == result["inputs"] == {"image": [2, 3, 16, 24]}
    assert 0 < result["spread_seconds"][0] <= result["median_seconds"] <= result["spread_seconds"][1]
    assert "Softmax" in result["operator_seconds"]
    assert "no input has a dimension named 'rows'" in mo("bench model.onnx fixed.onnx --dim rows=3", 2)


def test_bench_takes_real_inputs_and_names_its_own_flag_for_bad_ones(mo):
    np.savez("good.npz", image=np.ones((2, 3, 8, 9), "f"))
    np.savez("bad.npz", picture=np.ones(3, "f"))
    [timing] = mo("bench model.onnx --feeds good.npz --seconds 0.01 --json")["models"]
    assert timing["inputs"] == {"image": [2, 3, 8, 9]}
    assert "--feeds: bad.npz holds 'picture'" in mo("bench model.onnx --feeds bad.npz", 2)


def test_convert_times_both_models_on_the_inputs_that_it_verified_with(mo, monkeypatch):
    monkeypatch.setattr(bench, "bench", partial(bench.bench, seconds=0.01))
    np.savez("feeds.npz", image=np.random.default_rng(0).random((2, 3, 8, 9), "f"))
    timings = mo("convert model.onnx -o out.onnx --verify-with feeds.npz --bench --json")["timings"]
    assert [each["model"] for each in timings] == ["model.onnx", "out.onnx"]
    assert [each["inputs"] for each in timings] == [{"image": [2, 3, 8, 9]}] * 2


def test_merge_follows_the_branches_of_both_models(mo):
    text = """(float[n] x, bool {0}) => (float[n] {0}_out) {{ {0}_out = If({0}) <
        then_branch = a () => (float[n] p) {{ p = Sin(x) }}, else_branch = b () => (float[n] q) {{ q = Neg(x) }}> }}"""
    saved("a.onnx", text.format("first"))
    saved("b.onnx", text.format("second"))
    assert "Verification passed" in mo("merge a.onnx b.onnx --connect first_out=x -o out.onnx --strict")


def test_no_other_file_takes_the_place_of_a_result(mo):
    saved("export/a.onnx", "(float[rows,400] x) => (float[rows,400] y) { y = Add(x, w) }", w=np.ones(400, "f").cumsum())
    saved("export/b.onnx", "(float[n] x) => (float[n] y) { y = Sin(x) }")
    Path("export/a.bin").write_text("a vocabulary")
    conversions = mo("convert export -o out --format openvino --dim rows=1 --no-verify --json")
    assert [each["after"]["inputs"]["x"] for each in conversions] == ["float[1, 400]", "float[n]"]
    assert np.ones(400, "f").cumsum().tobytes() in Path("out/a.bin").read_bytes()


def test_an_inlined_branch_stands_for_its_if(mo):
    text = """(float[2] x) => (float[2] y) <bool c = {1}> { [choice] y = If(c) <
        then_branch = a () => (float[2] p) { [sine] p = Sin(x) },
        else_branch = b () => (float[2] q) { q = Neg(x) }> }"""
    saved("m.onnx", text)
    assert mo("convert m.onnx -o out.onnx --no-verify --json")["origins"] == {"sine": ["sine", "choice"]}
