"""What only a real process shows."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from mo.testing import assert_same

MO = [sys.executable, "-m", "mo"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")

# Writing stops halfway and says so, for as long as a test likes.
STALLING = """
import time, mo.formats.onnx.writer
def stall(writer, graph, draft, options):
    draft.write_bytes(b"half")
    print("stalled", flush=True)
    time.sleep(60)
mo.formats.onnx.writer.OnnxWriter.write = stall
"""


def stalled(**streams):
    Path("stall.py").write_text(STALLING)
    Path("out.onnx").write_bytes(b"earlier")
    words = ["convert", "model.onnx", "-o", "out.onnx", "--no-verify", "--extensions", "stall.py"]
    # A test runner in the background ignores SIGINT or SIGHUP, and its children would too.
    process = subprocess.Popen(
        [*MO, *words],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
        **streams,
    )
    assert process.stdout.readline() == b"stalled\n"
    return process


def imported_by(line):
    done = subprocess.run([sys.executable, "-X", "importtime", *MO[1:], *line.split()], capture_output=True, check=True)
    return {entry.rpartition("|")[2].strip() for entry in done.stderr.decode().splitlines()}


def test_a_run_imports_only_what_it_needs():
    assert imported_by("convert --help") & {"argparse", "numpy", "onnx", "networkx"} == {"argparse"}
    slow = {"onnx", "onnxruntime", "onnx.reference"}
    assert imported_by("convert model.onnx --no-verify") & slow == {"onnx"}


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)])
def test_a_signal_leaves_no_partial_file(number):
    with stalled(stderr=subprocess.PIPE) as process:
        process.send_signal(number)
        assert process.communicate() == (b"", b"")
    assert process.returncode == 128 + number
    assert set(os.listdir()) - {"__pycache__"} == {"model.onnx", "out.onnx", "stall.py"}
    assert Path("out.onnx").read_bytes() == b"earlier"


@posix
def test_slow_work_shows_progress_on_a_terminal():
    screen, terminal = os.openpty()
    with stalled(stderr=terminal, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"write ..." not in shown:  # reading fails if the process ends without it
            shown += os.read(screen, 1000)
        process.terminate()
    assert (shown + os.read(screen, 1 << 16)).endswith(b"\r\x1b[K")
    os.close(screen)


@posix
def test_a_closed_pipe_is_silent():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*MO, "infer", "model.onnx"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_behind_stdout_is_no_bug():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*MO, "rules"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "mo: error: [Errno 28] No space left on device\n")


def test_any_name_prints_in_any_locale():
    words = ["convert", "model.onnx", "-o", "模型.onnx", "--no-verify"]
    done = subprocess.run([*MO, *words], capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.stdout.splitlines()[-1] == rb"Wrote \u6a21\u578b.onnx"


@posix
def test_closed_streams_change_nothing():
    line = shlex.join([*MO, "convert", "model.onnx", "-o", "out.onnx", "--strict"])
    assert subprocess.run(f"{line} <&- >&- 2>&-", shell=True).returncode == 0
    assert_same(onnx.load("model.onnx"), onnx.load("out.onnx"))
