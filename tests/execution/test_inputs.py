"""Generated inputs suit the model, and supplied ones are checked."""

import numpy as np
import pytest

import mo
from mo.execution.feeds import FeedMaker, Filling
from mo.execution.runtime import AbortedError, RunError
from mo.execution.sizes import SizeChooser
from mo.execution.trials import NoTrialError, TrialSearch
from mo.testing import parse, run
from mo.verification.verdict import Status


def first_feed(text, **weights):
    """It must run at the first attempt."""
    graph = mo.load(model := parse(text, **weights))
    feed = FeedMaker(graph).make(SizeChooser(graph).distinct(), Filling.NORMAL, 0)
    return feed, run(model, feed)


def test_sizes_meet_a_divisibility():
    feed, _ = first_feed("(float[N,L] x) => (y) { y = Reshape(x, s) }", s=np.int64([0, -1, 48]))
    assert feed["x"].shape == (2, 96)


def test_sizes_meet_a_sum():
    feed, _ = first_feed("(float[a] x, float[b] p, float[c] m) => (y) { t = Concat<axis=0>(p, x) y = Add(t, m) }")
    assert len(feed["m"]) == len(feed["x"]) + len(feed["p"])
    assert 1 < len(feed["x"]) != len(feed["p"]) > 1


def test_a_name_that_spells_a_sum_is_one():
    feed, _ = first_feed("(float[past_plus_new] m, float[new] x, float[past] p) => (y) { y = Concat<axis=0>(p, x, m) }")
    assert len(feed["m"]) == len(feed["x"]) + len(feed["p"])


def test_sizes_meet_a_product():
    feed, _ = first_feed("(float[N,H,W] x) => (y) { t = Flatten(x) y = MatMul(t, w) }", w=np.ones((196, 2), "f"))
    assert np.prod(feed["x"].shape[1:]) == 196


def test_an_image_leaves_room_after_its_last_stride():
    _, [y] = first_feed("(float[N,1,H,W] x) => (y) { y = MaxPool<kernel_shape=[1,1], strides=[32,32]>(x) }")
    assert y.shape == (2, 1, 2, 2)


def test_indices_cover_the_smallest_table_that_they_reach():
    feed, _ = first_feed(
        "(int32[8,64] i) => (y, z) { t = Transpose(i) c = Cast<to=7>(t) y = Gather(a, c) z = Gather<axis=1>(a, i) }",
        a=np.ones((20, 50), "f"),
    )
    assert set(feed["i"].flat) == set(range(20))


def test_usual_sizes_are_tried_where_inference_cannot_tell():
    branch = "g () => (float[?,?] r) { r = Reshape(x, s) }"
    text = f"(float[N,L] x, bool c) => (y) {{ y = If(c) <then_branch = {branch}, else_branch = {branch}> }}"
    model = parse(text, s=np.int64([0, 256]))
    result = mo.verify(model, model)
    assert (result.status, result.sizes[0]["L"]) == (Status.PASSED, 256)


def test_strings_sequences_and_optionals_are_generated():
    model = parse("""(string[N] s, seq(float[2]) q, optional(float[2]) o) => (string[N] t, float[?] y, float[2] z) {
        t = Identity(s) y = ConcatFromSequence<axis=0>(q) z = OptionalGetElement(o) }""")
    assert mo.verify(model, model).status is Status.PASSED


PICKY = parse("(float[6] x, int64[2] s) => (float[?,?] y) { t = Sub(s, k) y = Reshape(x, t) }", k=np.int64(100))
FEED = {"x": np.arange(6, dtype="f"), "s": np.int64([102, 103])}


def test_supplied_inputs_verify_what_generated_ones_cannot(tmp_path):
    result = mo.verify(PICKY, PICKY)
    assert (result.status, "--verify-with" in result.detail) == (Status.UNVERIFIED, True)
    np.savez(tmp_path / "feed.npz", **FEED)
    assert mo.verify(PICKY, PICKY, verify_with=tmp_path / "feed.npz").status is Status.PASSED


def test_expected_outputs_replace_the_source(tmp_path):
    np.savez(tmp_path / "out.npz", FEED["x"].reshape(2, 3))
    done = mo.convert_model(PICKY, tmp_path / "o.onnx", verify_with=FEED, expect=tmp_path / "out.npz")
    assert (done.verdict.status, "expected outputs" in done.verdict.detail) == (Status.PASSED, True)
    with pytest.raises(mo.VerificationError, match="without any optional rewrite"):
        mo.convert_model(PICKY, tmp_path / "o.onnx", verify_with=FEED, expect={"y": -FEED["x"].reshape(2, 3)})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"verify_with": {"x": FEED["x"]}}, "lacks the input 's'"),
        ({"verify_with": {**FEED, "z": 1}}, "holds 'z'"),
        ({"verify_with": {**FEED, "x": np.zeros(5)}}, r"float64\[5\] for 'x'"),
        ({"verify_with": {**FEED, "s": np.zeros(2)}}, r"float64\[2\] for 's'"),
        ({"verify_with": "missing.npz"}, "cannot read missing.npz"),
        ({"verify_with": __file__}, "not an .npz"),
        ({"expect": {"y": FEED["x"]}}, "needs a --verify-with"),
        ({"verify_with": FEED, "expect": {"z": FEED["x"]}}, "outputs are"),
        ({"custom_ops_library": "missing.so"}, "does not exist"),
        ({"custom_ops_library": __file__}, "cannot load"),
        ({"rtol": -1.0}, "rtol"),
        ({"verify": False, "strict": True}, "conflicts"),
    ],
)
def test_bad_options_are_named(tmp_path, options, cause):
    with pytest.raises(mo.UsageError, match=cause):
        mo.convert_model(PICKY, tmp_path / "o.onnx", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("length", ["total", "?", '"past + 1"'])
def test_a_mask_covers_the_cache_and_the_new_tokens_whatever_its_name(length):
    branch = "g () => (float[?] r) { t = Concat<axis=0>(cache, x) r = Add(t, mask) }"  # where inference proves nothing
    model = parse(f"""(float[new] x, float[past] cache, float[{length}] mask, bool c) => (y) {{
        y = If(c) <then_branch = {branch}, else_branch = {branch}> }}""")
    assert list(mo.verify(model, model).sizes[0].values()) == [2, 2, 4]


def test_a_trip_count_is_small_and_never_negative():
    graph = mo.load(
        parse("""(int64[1,1] n, float[1] x) => (y) { y = Loop(n, , x) <body = g
        (int64 i, bool c, float[1] a) => (bool d, float[1] b) { d = Identity(c) b = Neg(a) }> }""")
    )
    assert {FeedMaker(graph).make({}, Filling.LOUD, turn)["n"].item() for turn in range(40)} == {0, 1, 2, 3}


def test_guessed_sizes_never_make_a_huge_input():
    shapes = []

    def refuse(feed):
        shapes.append(feed["x"].shape)
        raise RunError("no")

    search = TrialSearch(mo.load(parse("(bool[n,n,n,n] x) => (y) { y = Not(x) }")))
    with pytest.raises(NoTrialError, match="runs on none"):
        search.record(refuse)
    assert max(shapes) == (64,) * 4


def masks(text, assumes=()):
    graph = mo.load(parse(text))
    maker = FeedMaker(graph, assumes)
    return np.array([maker.make({}, Filling.NORMAL, turn)["mask"] for turn in range(6)])


def test_masks_are_drawn_as_masks():
    assert set(masks("(float[3,9] x, float[3,9] mask) => (y) { y = Mul(x, mask) }").flat) == {0, 1}
    assert set(masks("(float[3,9] x, float[3,9] mask) => (y) { y = Add(x, mask) }").flat) == {0, -1e4}


def test_masks_meet_a_targets_assumptions():
    text = "(int64[3,9] mask) => (y) { y = Neg(mask) }"
    assert (np.diff(masks(text)) > 0).any()
    assert set(np.diff(masks(text, ["padded-right"])).flat) == {0, -1}
    assert masks(text, ["unpadded"]).all()


@pytest.mark.parametrize(
    ("cached", "assumes", "least"),
    [("Neg(cache)", (), 0), ("Neg(cache)", ["nonempty"], 1), ("Concat<axis=0>(cache)", ["nonempty"], 0)],
)
def test_an_input_is_empty_only_where_that_fits(cached, assumes, least):
    model = parse(f"(float[3,2] x, float[past,width] cache) => (y) {{ c = {cached} y = Concat<axis=0>(x, c) }}")
    trials = TrialSearch(mo.load(model), assumes).record(lambda feed: {})
    assert {trial.sizes["width"] for trial in trials} == {2}
    assert min(trial.sizes["past"] for trial in trials) == least


def test_no_input_is_shorter_than_a_pools_window():
    graph = mo.load(parse("(float[1,1,L] x) => (y) { y = MaxPool<kernel_shape=[3], strides=[3]>(x) }"))
    assert min(trial.sizes["L"] for trial in TrialSearch(graph).record(lambda feed: {})) == 3


def test_a_small_model_gets_little_time_to_stall():
    search, limits = TrialSearch(mo.load(parse("(float[N,2] x) => (y) { y = Neg(x) }"))), []

    def stall(feed):
        limits.append(search.seconds)
        raise AbortedError("it did not finish")

    with pytest.raises(NoTrialError):
        search.record(stall)
    assert 0 < sum(limits) < 30


@pytest.mark.parametrize(("source", "once"), [("Relu", False), ("RandomNormalLike", True)])
def test_a_large_model_runs_once_if_chance_decides_its_sizes(source, once):
    layers = " ".join(f"t{at + 1} = Neg(t{at})" for at in range(8))
    text = f"(float[N,2048] x) => (y) {{ t0 = MatMul(x, w) {layers} drawn = {source}(t8) y = NonZero(drawn) }}"
    graph = mo.load(parse(text, w=np.zeros((2048, 2048), "f")))
    assert (len(TrialSearch(graph).record(lambda feed: {})) == 1) == once
