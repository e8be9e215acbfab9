"""Measure how mo's results run in onnxruntime, and print a Markdown table. Unix only.

    python tools/benchmark_results.py precision FOLDER [--int8 [MODEL ...]] [--calibrated ...] [--int4 ...] [--fp16 ...]
    python tools/benchmark_results.py target FOLDER [--target onnxruntime] [--models MODEL ...]

Each model is FOLDER/MODEL/model.onnx, and each .npz file holds one run's arrays by input name. `precision` reads those
in MODEL/evaluation and MODEL/calibration, and `target` the largest in MODEL itself. onnxruntime's own quantizers need
sympy and onnx-ir.
"""

from __future__ import annotations

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from benchmark import Command, cost_of, python_code, python_module

_HALVES = """
import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
OnnxModel(convert_float_to_float16(onnx.load(source), keep_io_types=True)).save_model_to_file(result)
"""
_DYNAMIC = """
from onnxruntime.quantization import quantize_dynamic
quantize_dynamic(source, result, ["MatMul", "Gather"], per_channel=True)
"""
# These quantizers write operators of a newer opset, but do not convert the rest of the model to it.
_LOAD_AT_OPSET = """
import onnx
model = onnx.load(source)
if next(entry.version for entry in model.opset_import if not entry.domain) < {0}:
    model = onnx.version_converter.convert_version(model, {0})
"""
_STATIC = """
import pathlib, numpy
from onnxruntime import quantization

class Files(quantization.CalibrationDataReader):
    paths = iter(sorted(pathlib.Path(source).parent.glob("calibration/*.npz")))

    def get_next(self):
        return dict(numpy.load(path)) if (path := next(self.paths, None)) else None

# Convolutions are fast only if what lies between them is quantized too, which would ruin a transformer.
kinds = [node.op_type for node in model.graph.node]
chosen = None if kinds.count("Conv") > kinds.count("MatMul") else ["Conv", "Gather", "Gemm", "MatMul"]
quantization.quantize_static(
    model, result, Files(), op_types_to_quantize=chosen, per_channel=True, activation_type=quantization.QuantType.QUInt8
)
"""
_BLOCKS = """
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
quantizer = MatMulNBitsQuantizer(model, block_size=32, op_types_to_quantize=("MatMul", "Gather"))
quantizer.process()
quantizer.model.save_model_to_file(result)
"""
_FEWEST_TURNS = 5
T = TypeVar("T")


class Mode(NamedTuple):
    precision: str
    peer: str  # the program that does the same with onnxruntime's tools
    calibrates: bool = False

    @property
    def title(self) -> str:
        return f"`{self.precision}{' --calibrate' * self.calibrates}`"


MODES = {
    "int8": Mode("int8", _DYNAMIC),
    "calibrated": Mode("int8", _LOAD_AT_OPSET.format(13) + _STATIC, calibrates=True),
    "int4": Mode("int4", _LOAD_AT_OPSET.format(21) + _BLOCKS),
    "fp16": Mode("fp16", _HALVES),
}


class Written(NamedTuple):
    path: Path  # alone in its folder, but for its weights
    megabytes: float  # that it took to write


def _mo(*flags: str) -> Command:
    convert = python_module("mo", "convert", "{0}", "-o", "{1}", "--no-verify")
    return lambda source, result: [*convert(source, result), *flags]


def _write(command: Command, source: Path, scratch: str) -> Written | None:
    result = Path(tempfile.mkdtemp(dir=scratch), "result.onnx")
    cost = cost_of(command(str(source), str(result)))
    return Written(result, cost[1]) if cost else None


def _apart(function: Callable[..., T], *arguments: Any) -> T:
    """Call it in another process, so that this one stays small and frees each model for certain."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def _session(model: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _least_times(sessions: list[Any], file: Path, seconds: float) -> list[float]:
    """The sessions take turns, so that a busy spell slows them all."""
    feed, least = dict(np.load(file)), [math.inf] * len(sessions)
    turns, end = 0, time.process_time() + seconds
    while (turns := turns + 1) <= _FEWEST_TURNS or time.process_time() < end:
        for index, session in enumerate(sessions):
            start = time.process_time()
            session.run(None, feed)
            least[index] = min(least[index], time.process_time() - start)
    return least


def _first_outputs(session: Any, files: list[Path]) -> np.ndarray:
    """Without each row's mean, since logits may share an offset that hides any error."""
    outputs = (session.run(None, dict(np.load(file)))[0] for file in files)
    return np.concatenate([(output - output.mean(-1, keepdims=True)).ravel() for output in outputs])


def _figures(source: Path, results: list[Written], seconds: float) -> dict[Written, list[str]]:
    """Each result's error, size, run time and memory."""
    files = sorted(source.parent.glob("evaluation/*.npz"))
    original, figures = _session(source), {}
    wanted = _first_outputs(original, files)
    sessions = [_session(result.path) for result in results]
    source_time, *times = _least_times([original, *sessions], files[0], seconds)
    source_bytes = sum(path.stat().st_size for path in source.parent.glob(f"{source.name}*"))
    for result, session, taken in zip(results, sessions, times, strict=True):
        error = np.linalg.norm(_first_outputs(session, files) - wanted) / np.linalg.norm(wanted)
        size = sum(path.stat().st_size for path in result.path.parent.iterdir()) / source_bytes
        digits = np.format_float_positional(error, precision=2, fractional=False, trim="-")
        figures[result] = [digits, f"{size:.2f}", f"{taken / source_time:.2f}", f"{result.megabytes:,.0f}"]
    return figures


def _precision_cells(source: Path, modes: list[Mode], seconds: float) -> dict[Mode, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        pairs = {}
        for mode in modes:
            calibration = ["--calibrate", str(source.with_name("calibration"))] * mode.calibrates
            commands = _mo("--precision", mode.precision, *calibration), python_code(mode.peer)
            pairs[mode] = [_write(command, source, scratch) for command in commands]
        figures = _apart(_figures, source, [result for pair in pairs.values() for result in pair if result], seconds)
    columns = {mode: [figures[result] if result else ["fails"] * 4 for result in pair] for mode, pair in pairs.items()}
    return {mode: list(map("{} ({})".format, *pair)) for mode, pair in columns.items()}


def precision_table(chosen: dict[Mode, list[Path]], seconds: float) -> None:
    cells = {}
    for source in dict.fromkeys(source for sources in chosen.values() for source in sources):
        print(f"measuring {source.parent.name}", file=sys.stderr)
        cells[source] = _precision_cells(source, [mode for mode in chosen if source in chosen[mode]], seconds)
    _print_head("Mode", "Model", "Error", "Size", "Run time", "Memory to convert, MB")
    for mode, sources in chosen.items():
        for source in sources:
            _print_row(mode.title if source == sources[0] else "", source.parent.name, *cells[source][mode])


def _target_cells(source: Path, result: Path, seconds: float) -> list[str]:
    file = max(sorted(source.parent.glob("*.npz")), key=lambda path: sum(x.size for x in np.load(path).values()))
    before, after = _least_times([_session(source), _session(result)], file, seconds)
    shape = next(iter(np.load(file).values())).shape
    return [" \N{MULTIPLICATION SIGN} ".join(map(str, shape)), f"{before * 1000:,.1f}", f"{after / before:.2f}"]


def target_table(sources: list[Path], target: str, seconds: float) -> None:
    _print_head("Model", "First input", "Source, ms", "Time over the source's")
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            result = _write(_mo("--target", target), source, scratch)
            cells = _apart(_target_cells, source, result.path, seconds) if result else ["", "", "fails"]
        _print_row(source.parent.name, *cells)


def _print_head(*titles: str) -> None:
    _print_row(*titles)
    _print_row(*["---"] * len(titles))


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |".replace("  ", " "), flush=True)


def _sources(folder: Path, names: list[str] | None, *inputs: str) -> list[Path]:
    """The models of these names, or else all that have a file for each pattern of `inputs`."""
    found = {
        path.parent.name: path
        for path in sorted(folder.glob("*/model.onnx"))
        if all(any(path.parent.glob(pattern)) for pattern in inputs)
    }
    if missing := [name for name in names or [] if name not in found] if found else ["*"]:
        sys.exit(f"there is no {folder / missing[0] / 'model.onnx'} with {' and '.join(inputs)} beside it")
    return [found[name] for name in names or found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables = parser.add_subparsers(dest="table", required=True)
    precision = tables.add_parser("precision", help="each mode beside onnxruntime's own tool; by default, all modes")
    for name in MODES:
        precision.add_argument(f"--{name}", nargs="*", metavar="MODEL", help="this mode, on these models or on all")
    target = tables.add_parser("target", help="a target's run time over the source's")
    target.add_argument("--target", default="onnxruntime")
    target.add_argument("--models", nargs="+", metavar="MODEL", help="by default, all")
    for table in (precision, target):
        table.add_argument("folder", type=Path)
        table.add_argument("--seconds", type=float, default=2, help="time each model for at least this long")
    given = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if given.table == "target":
        target_table(_sources(given.folder, given.models, "*.npz"), given.target, given.seconds)
        return
    chosen = {}
    for name in [name for name in MODES if getattr(given, name) is not None] or MODES:
        inputs = ["evaluation/*.npz", *["calibration/*.npz"] * MODES[name].calibrates]
        chosen[MODES[name]] = _sources(given.folder, getattr(given, name), *inputs)
    precision_table(chosen, given.seconds)


if __name__ == "__main__":
    main()
