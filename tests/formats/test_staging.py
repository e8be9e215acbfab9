import errno
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np
import onnx
import pytest

import mo
from mo.formats.staging import staged
from mo.ir.tensor import Source
from mo.testing import parse, run

WEIGHT = np.arange(3000, dtype=np.float32)


@pytest.fixture
def source(tmp_path):
    """Converting negates its weight, so the old model is wrong with the new data, and the new with the old."""
    model = parse("(float[3000] x) => (float[3000] y) { n = Neg(w) y = Add(x, n) }", w=WEIGHT)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.onnx.data")
    return tmp_path / "m.onnx"


def convert(source, destination):
    mo.convert_model(source, destination, external_data=True, verify=False)


def assert_whole(path):
    np.testing.assert_array_equal(run(mo.to_proto(mo.load(path)), {"x": np.zeros(3000, np.float32)})[0], -WEIGHT)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_in_place_every_state_is_a_whole_model(source, monkeypatch):
    steps = []

    def checked(action):
        def step(*paths):
            action(*paths)
            assert_whole(source)
            steps.append(paths)

        return step

    for name in ("replace", "link"):
        monkeypatch.setattr(os, name, checked(getattr(os, name)))
    convert(source, source)
    assert steps
    assert set(contents(source.parent)) == {"m.onnx", "m.onnx.data"}
    assert [node.op_type for node in onnx.load(source).graph.node] == ["Add"]
    assert_whole(source)


@pytest.mark.parametrize("failing", range(4))
def test_in_place_any_rename_may_fail(source, monkeypatch, failing):
    def replace(*paths, calls=count(), real=os.replace):  # noqa: B008
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*paths)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(mo.Error, match=r"cannot write .*m\.onnx: No space left"):
        convert(source, source)
    assert_whole(source)


def test_in_place_without_hard_links(source, monkeypatch):
    def link(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", link)
    convert(source, source)
    assert_whole(source)


def test_a_write_that_runs_out_of_room_changes_nothing(source):
    resource = pytest.importorskip("resource")
    before, limits = contents(source.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(mo.Error, match="cannot write"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
        try:
            convert(source, source)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(source.parent) == before


@pytest.mark.parametrize(
    "write", [convert, lambda old, new: mo.save(mo.optimize(mo.load(old)), new, external_data=True)]
)
def test_data_that_the_source_needs_is_never_replaced(source, write):
    shutil.move(source, backup := source.with_name("backup.onnx"))
    write(backup, source)
    assert_whole(backup)
    assert_whole(source)


def test_the_destination_cannot_be_the_data_or_a_folder(source):
    with pytest.raises(mo.UsageError, match="holds weights"):
        convert(source, source.with_name("m.onnx.data"))
    with pytest.raises(mo.UsageError, match="not a regular file"):
        convert(source, source.parent)


def test_a_link_is_replaced_and_its_target_kept(source):
    (link := source.with_name("link.onnx")).symlink_to(source)
    before = contents(source.parent)
    convert(link, link)
    assert all(contents(source.parent)[name] == before[name] for name in ("m.onnx", "m.onnx.data"))
    assert_whole(link)


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_a_private_model_stays_private(source):
    source.chmod(0o600)
    convert(source, source)
    assert {path.stat().st_mode & 0o777 for path in source.parent.iterdir()} == {0o600}


def test_a_read_only_model_converts_in_place(source, monkeypatch):
    def opened(path, mode="r", *rest, real=Path.open, **more):  # the superuser would be let through
        if "+" in mode and not path.stat().st_mode & 0o200:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, mode, *rest, **more)

    monkeypatch.setattr(Path, "open", opened)
    source.chmod(0o444)
    convert(source, source)
    assert_whole(source)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs a list of open files")
def test_no_file_is_open_when_it_is_replaced_on_windows(source, monkeypatch):
    def replace(*paths, real=os.replace):
        held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
        assert not held & set(map(str, paths))
        real(*paths)

    monkeypatch.setattr(Source, "_MOST_KEPT_OPEN", 0)
    monkeypatch.setattr(os, "replace", replace)
    convert(source, source)
    assert_whole(source)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(source):
    odd = source.parent / os.fsdecode(b"caf\xe9") / os.fsdecode(b"mod\xe8le.onnx")
    convert(source, odd)
    assert mo.convert_model(odd, odd, external_data=True).verdict.status is mo.Status.PASSED
    assert_whole(odd)


def write_pair(path, text):
    with staged(path) as draft:
        draft.write_text(text)
        draft.with_suffix(".bin").write_text(text)


def test_two_writers_at_once_leave_the_files_of_one(tmp_path, monkeypatch):
    def replace(*paths, real=os.replace):
        time.sleep(0.002)  # lets the other thread in
        real(*paths)

    monkeypatch.setattr(os, "replace", replace)
    for _ in range(5):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(write_pair, [tmp_path / "m.xml"] * 2, "ab"))
        assert contents(tmp_path) in [dict.fromkeys(("m.xml", "m.bin"), text) for text in (b"a", b"b")]


def test_a_lock_that_was_left_behind_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("mo.formats.staging._PATIENCE", 0)
    (tmp_path / ".m.xml.lock").mkdir()
    with pytest.raises(mo.Error, match=r"remove .*\.m\.xml\.lock"):
        write_pair(tmp_path / "m.xml", "new")


@pytest.mark.parametrize("failing", range(4))
def test_a_pair_of_files_is_never_mixed_and_comes_back_after_an_interrupt(tmp_path, monkeypatch, failing):
    def replace(*paths, calls=count(), real=os.replace):  # noqa: B008
        if next(calls) == failing:
            raise KeyboardInterrupt
        real(*paths)
        assert not main.exists() or main.read_text() == main.with_suffix(".bin").read_text()

    write_pair(main := tmp_path / "m.xml", "old")
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        write_pair(main, "new")
    assert contents(tmp_path) == {"m.xml": b"old", "m.bin": b"old"}
