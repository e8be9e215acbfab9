"""Time mo and the installed peers side by side, as whole processes, on every .onnx file under a folder.

    python tools/benchmark.py FOLDER [--runs 3] [--chart chart.svg]

Prints Markdown tables of the best time, the peak resident memory and the nodes left, and of their ratios. Unix only.
"""

from __future__ import annotations

import argparse
import html
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

_ONNXSCRIPT = """
import onnx_ir, onnxscript.optimizer
model = onnx_ir.load(source)
onnxscript.optimizer.optimize(model)
size = sum(value.const_value.nbytes for value in model.graph.initializers.values())
onnx_ir.save(model, result, external_data="result.data" if size > 1.9e9 else None)
"""
_ONNXRUNTIME = """
import onnxruntime
options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
options.optimized_model_filepath = result
onnxruntime.InferenceSession(source, options)
"""
_COUNT = """
import mo
print(sum(1 for _ in mo.load(source).walk()))
"""

Command = Callable[[str, str], list[str]]


def python_code(code: str) -> Command:
    return lambda source, result: [sys.executable, "-c", f"source, result = {source!r}, {result!r}\n{code}"]


def python_module(*words: str) -> Command:
    return lambda source, result: [sys.executable, "-m", *(word.format(source, result) for word in words)]


# Each tool's name, the package that it needs, and its command.
TOOLS: dict[str, tuple[str, Command]] = {
    "mo": ("mo", python_module("mo", "convert", "{0}", "-o", "{1}")),
    "mo --no-verify": ("mo", python_module("mo", "convert", "{0}", "-o", "{1}", "--no-verify")),
    "onnxsim": ("onnxsim", python_module("onnxsim", "{0}", "{1}")),
    "onnxslim": ("onnxslim", python_module("onnxslim", "{0}", "{1}")),
    "onnxscript": ("onnxscript", python_code(_ONNXSCRIPT)),
    "onnxruntime": ("onnxruntime", python_code(_ONNXRUNTIME)),
}
_SIMPLIFIERS = ("onnxsim", "onnxslim", "onnxscript")
_COLOURS = ("#0b62d6", "#7fb2f0", "#d95f02", "#7570b3", "#1b9e77", "#777777")


class Result(NamedTuple):
    seconds: float
    megabytes: float
    nodes: int


Row = dict[str, Result | None]


def cost_of(words: list[str]) -> tuple[float, float] | None:
    """Seconds and peak megabytes, or None if it fails. A child's peak starts from this process's, so stay small."""
    start = time.perf_counter()
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return None if status else (time.perf_counter() - start, megabytes)


def measure(command: Command, model: Path, runs: int) -> Result | None:
    """None if the tool fails."""
    costs = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            result = os.path.join(folder, "result.onnx")
            cost = cost_of(command(str(model), result))
            if not cost or (counted := subprocess.run(python_code(_COUNT)(result, ""), capture_output=True)).returncode:
                return None
            costs.append(cost)
    return Result(min(cost[0] for cost in costs), min(cost[1] for cost in costs), int(counted.stdout))


def _read_once(model: Path) -> None:
    """So that the first tool does not pay for the disk on behalf of the others."""
    for path in (path for path in model.parent.iterdir() if path.name.startswith(model.name) and path.is_file()):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def _line(name: str, row: Row) -> str:
    cells = (f"{r.seconds:.2f} s, {r.megabytes:,.0f} MB, {r.nodes:,}" if r else "fails" for r in row.values())
    return f"| {name} | {' | '.join(cells)} |"


def _means(rows: list[Row]) -> Row:
    """Only of the tools that gave a result on every model."""
    means: Row = {}
    for tool in rows[0]:
        results = [result for row in rows if (result := row[tool])]
        if len(results) == len(rows):
            seconds, megabytes, nodes = (
                geometric_mean(max(x, 1e-3) for x in part) for part in zip(*results, strict=True)
            )
            means[tool] = Result(seconds, megabytes, round(nodes))
        else:
            means[tool] = None
    return means


def ratios(rows: list[Row], tool: str) -> str | None:
    """A table's line: each of the tool's figures over the simplifiers' best for the same model."""
    quotients = []
    for row in rows:
        peers = [result for peer in _SIMPLIFIERS if (result := row.get(peer))]
        if peers and (ours := row[tool]):
            quotients.append([max(own, 1e-3) / max(min(best), 1e-3) for own, *best in zip(ours, *peers, strict=True)])
    cells = [f"{geometric_mean(column):.2f}; worst {max(column):.2f}" for column in zip(*quotients, strict=True)]
    return f"| {tool} | {' | '.join(cells)} |" if cells else None


def chart(rows: dict[str, Row]) -> str:
    """A dot for each model and tool, on a logarithmic axis of seconds."""
    times = [result.seconds for row in rows.values() for result in row.values() if result]
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)))
    left, width, top, step = 190, 560, 44, 22
    bottom = top + step * len(rows)

    def x(seconds: float) -> float:
        return round(left + width * (math.log10(seconds) - low) / max(high - low, 1), 1)

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for power in range(low, high + 1):
        parts.append(f'<path d="M{x(10**power)} {top - 12}V{bottom - 8}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(10**power)}" y="{bottom + 8}" text-anchor="middle">{10**power:g} s</text>')
    for index, (tool, colour) in enumerate(zip(next(iter(rows.values())), _COLOURS, strict=False)):
        parts.append(f'<circle cx="{70 + 122 * index}" cy="14" r="5" fill="{colour}"/>')
        parts.append(f'<text x="{80 + 122 * index}" y="18">{tool}</text>')
    for index, (name, row) in enumerate(rows.items()):
        y = top + step * index
        parts.append(f'<text x="{left - 12}" y="{y + 4}" text-anchor="end">{html.escape(name)}</text>')
        parts.append(f'<path d="M{left} {y}h{width}" stroke="#eee"/>')
        dots = [(result, colour) for result, colour in zip(row.values(), _COLOURS, strict=False) if result]
        parts += [f'<circle cx="{x(result.seconds)}" cy="{y}" r="5" fill="{colour}"/>' for result, colour in dots[::-1]]
    frame = f'viewBox="0 0 {left + width + 40} {bottom + 20}" font-family="sans-serif" font-size="13"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>\n' + "\n".join(parts) + "\n</svg>\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=1, help="keep the best of this many runs")
    parser.add_argument("--chart", type=Path, help="also draw the times as an SVG file")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    arguments = parser.parse_args()
    if not (models := sorted(arguments.folder.rglob("*.onnx"))):
        parser.error(f"there is no .onnx file under {arguments.folder}")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    tools = {name: TOOLS[name][1] for name in arguments.tools if find_spec(TOOLS[name][0])}
    print(f"| Model | {' | '.join(tools)} |\n| --- |{' --- |' * len(tools)}")
    rows: dict[str, Row] = {}
    for model in models:
        name = str(model.relative_to(arguments.folder)).removesuffix(".onnx").removesuffix("/model")
        _read_once(model)
        rows[name] = {tool: measure(command, model, arguments.runs) for tool, command in tools.items()}
        print(_line(name, rows[name]), flush=True)
    print(_line("Geometric mean", _means(list(rows.values()))).replace("fails", ""))
    if lines := [line for tool in tools if tool not in _SIMPLIFIERS and (line := ratios(list(rows.values()), tool))]:
        print("\n| Over the best simplifier | Time | Memory | Nodes |\n| --- | --- | --- | --- |", *lines, sep="\n")
    if arguments.chart:
        arguments.chart.write_text(chart(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
