"""The grammar of the command line. A flag's destination is the name of its field in `Options`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import Any, NoReturn

from mo import __version__
from mo.cli import retired, terminal
from mo.errors import UsageError

_MODEL = "an ONNX, Paddle, OpenVINO, TensorFlow or TensorFlow Lite model"
_EXAMPLES = """examples:
  mo convert model.onnx -o small.onnx
  mo convert inference/ -o ocr.onnx --input 'x[batch,3,48,width]' --opset 21
  mo --input-model model.onnx --output-dir out --mean-values '[124,117,104]'

exit status: 0 success, 1 failed verification, 2 bad input or usage, 3 a bug in mo"""
_SUFFIXES = {"onnx": ".onnx", "openvino": ".xml"}
_COMMANDS = ("convert", "merge", "infer", "inspect", "verify", "bench", "rules", "targets")
_TRUTH = {"true": True, "false": False}


class _Stored(argparse.Action):
    """The last of a repeated flag counts, as in argparse, but not silently: `--input a --input b` loses `a`."""

    def __call__(self, parser: object, namespace: object, values: object, option_string: str | None = None) -> None:
        if option_string and getattr(namespace, self.dest) not in (self.default, values):
            terminal.tell("warning", f"{option_string} is given more than once; only the last counts")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)
        self.register("action", None, _Stored)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


class _Retired(argparse.Action):
    """A flag of Model Optimizer's. `const` is the reason that it means nothing here."""

    def __call__(self, parser: object, namespace: object, values: object, option_string: str | None = None) -> None:
        if self.dest == "refused":
            raise UsageError(f"{option_string} does not apply: {self.const}")
        terminal.tell("warning", f"{option_string} is ignored: {self.const}")


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise argparse.ArgumentTypeError(f"expected True or False, not {text!r}")
    return _TRUTH[text.lower()]


def _add_destination(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("files").add_argument
    flag("-o", dest="destination", metavar="OUT", help="a file ending in .onnx or .xml, or else a folder")
    flag("--input-model", "-m", metavar="MODEL", help="the model; with it, `convert` may be left out")
    flag("--saved-model-dir", dest="input_model", metavar="DIR", help="the same, for a TensorFlow SavedModel")
    flag("--format", choices=_SUFFIXES, help="what to write, where -o does not say; by default, onnx")
    flag("--output-dir", metavar="DIR", help="write DIR/NAME.onnx")
    flag("--model-name", "-n", metavar="NAME", help="by default, the model's own")
    flag("--external-data", action="store_true", help="put the weights in OUT.data, as happens anyway past 2 GB")


def _add_rewriting(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("rewriting").add_argument
    flag("--target", metavar="NAME", help="what the result is for: a name from `mo targets`, or a .toml file")
    flag("--exact", action="store_true", help="use only the rules that keep every bit of every output")
    flag("--only", metavar="NAME,...", help="the rules or families to use, in place of all")
    flag("--opset", type=int, metavar="N", help="the opset to write; by default, the source's")
    flag("--skip", metavar="NAME,...", help="rules or families to turn off; `mo rules` lists them")
    flag("--avoid", metavar="OP,...", help="operators to lower into simpler ones, and never to make")
    flag("--fold-limit", type=int, metavar="BYTES", help="how much folding may add; by default 64 KiB + 1%% of weights")
    flag("--freeze-defaults", action="store_true", help="make constants of the inputs that have an initializer")


def _add_edits(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("editing, as in Model Optimizer").add_argument
    flag("--input", metavar="SPEC", help="shape, type or value of inputs, or where to cut: 'a[n,3]{f32},b->False'")
    flag("--input-shape", metavar="SHAPES", help="shapes in the inputs' order: '[1,3,?,?],[batch,4]'")
    flag("--output", metavar="NAME,...", help="tensors or nodes that become the outputs")
    flag("--batch", "-b", metavar="N", help="the size of dimension 0, or of the layout's n")
    flag("--layout", metavar="SPEC", help="the layout of inputs and outputs, and the one to expose: 'x(nchw->nhwc)'")
    flag("--source-layout", metavar="SPEC", help="the first half of --layout")
    flag("--target-layout", metavar="SPEC", help="the second half of --layout")
    flag("--mean-values", metavar="VALUES", help="subtract from each channel: '[r,g,b]' or 'x[r,g,b],y[...]'")
    flag("--scale-values", metavar="VALUES", help="then divide each channel")
    flag("--scale", "-s", metavar="NUMBER", help="divide all channels by one number")
    flag("--reverse-input-channels", action="store_true", help="take BGR for RGB, or the reverse")
    flag("--rename", metavar="OLD=NEW,...", help="new names for inputs and outputs")
    flag("--dim", metavar="NAME=SIZE,...", help="fix a dimension by its name, in every input")


def _add_precision(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("lowering the precision").add_argument
    flag("--precision", metavar="TYPE", help="fp16, int8 or int4")
    flag("--calibrate", metavar="DIR", help="a folder of .npz feeds, from which activations get fixed ranges")
    flag("--max-error", type=float, metavar="E", help="keep as few layers at higher precision as meet this budget")
    flag("--keep-precision", metavar="NAME,...", help="nodes or operators to leave as they are")
    flag("--fp16-io", action="store_true", help="with --precision fp16, make inputs and outputs float16 too")
    flag("--data-type", type=str.upper, choices=("FP16", "FP32"), help="FP16 is --compress-to-fp16; FP32 does nothing")
    flag("--compress-to-fp16", nargs="?", type=_truth, metavar="BOOL", help="store the weights as float16")


def _add_verifying(parser: argparse.ArgumentParser, *, optional: bool) -> None:
    flag = parser.add_argument_group("verifying").add_argument
    if optional:
        flag("--no-verify", dest="verify", action="store_false", help="write the result without checking it")
        flag("--expect", metavar="OUT.npz", help="the outputs that the inputs of --verify-with must give")
    flag("--strict", action="store_true", help='fail on "could not verify" too')
    flag("--verify-with", metavar="FEEDS.npz", help="real inputs, by name, instead of generated ones")
    flag("--rtol", type=float, metavar="X", help="relative tolerance")
    flag("--atol", type=float, metavar="X", help="absolute tolerance")
    flag("--custom-ops-library", metavar="PATH", help="kernels for onnxruntime to run custom operators with")


def _add_convert(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("-v", "--verbose", action="store_true", help="also show what fired and what was not folded")
    flag("--report", metavar="OUT.html", help="write a page about the conversion")
    flag("--why", metavar="RULE,...", help="show where these rules nearly matched, and why they declined")
    flag("--bench", action="store_true", help="also time the source and the result, as `mo bench` does")
    flag("--dump", metavar="DIR", help="write the model there after each step")
    flag("--profile", action="store_true", help="show the time by stage and by rule")
    _add_destination(parser)
    _add_rewriting(parser)
    _add_edits(parser)
    _add_precision(parser)
    _add_verifying(parser, optional=True)
    for fate, flags in (("ignored", retired.IGNORED), ("refused", retired.REFUSED)):
        for names, why in flags.items():
            parser.add_argument(
                *names.split(), action=_Retired, nargs="?", dest=fate, const=why, help=argparse.SUPPRESS
            )


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="mo", description="Converts models to small, verified ONNX or OpenVINO IR.")
    parser.epilog = _EXAMPLES
    parser.add_argument("--version", action="version", version=f"mo {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        inner = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        inner.add_argument("--json", action="store_true", help="print the same facts for scripts")
        inner.add_argument("--extensions", metavar="PATH,...", help="Python files or folders with operators and rules")
        if name not in ("rules", "targets"):
            inner.add_argument("--signature", metavar="NAME", help="which of a TensorFlow model's signatures to read")
            inner.add_argument("--saved-model-tags", metavar="TAG,...", help="which of a SavedModel's graphs to read")
        inner.add_argument("--debug", action="store_true", help="show a traceback with an error")
        return inner

    convert = command("convert", "optimize a model, verify the result and write it")
    convert.usage = "mo convert MODEL [-o OUT] [options]"
    convert.epilog = "Every flag takes dashes or underscores."
    convert.add_argument("model", nargs="?", metavar="MODEL", help=f"{_MODEL}, or a folder of ONNX models")
    _add_convert(convert)

    merge = command("merge", "feed one model's outputs to another, and convert the two as one")
    merge.usage = "mo merge A B --connect OUTPUT=INPUT [-o OUT] [options]"
    merge.add_argument("model", metavar="A", help="the model that runs first")
    merge.add_argument("other", metavar="B", help="the model that it feeds")
    merge.add_argument(
        "--connect", action="append", default=[], metavar="A=B,...", help="an output or input of A, and an input of B"
    )
    _add_convert(merge)

    infer = command("infer", "print every tensor's type and shape, or store them in the model")
    infer.add_argument("model", metavar="MODEL", help=_MODEL)
    infer.add_argument("-o", dest="destination", metavar="OUT", help="write the same graph with its shapes")
    infer.add_argument("--external-data", action="store_true", help="put the weights in OUT.data")

    inspect = command("inspect", "show a model's inputs, outputs, operators, size and cost")
    inspect.add_argument("model", metavar="MODEL", help=_MODEL)

    verify = command("verify", "check that two models give the same outputs")
    verify.add_argument("model", metavar="A", help="the reference")
    verify.add_argument("other", metavar="B", help="the model to compare with it")
    _add_verifying(verify, optional=False)

    bench = command("bench", "time models in onnxruntime, in alternating runs")
    bench.add_argument(
        "models", nargs="+", metavar="MODEL", help="the first is the one that the others are held against"
    )
    bench.add_argument("--dim", metavar="NAME=SIZE,...", help="the sizes to run at, by their names")
    bench.add_argument("--input", metavar="SPEC", help="or by the inputs' shapes: 'x[1,3,224,224]'")
    bench.add_argument("--feeds", dest="verify_with", metavar="FEEDS.npz", help="real inputs instead of generated ones")
    bench.add_argument("--threads", type=int, default=0, metavar="N", help="by default, onnxruntime's choice")
    bench.add_argument(
        "--seconds", type=float, default=2, metavar="S", help="how long to run each model; by default, 2"
    )
    bench.add_argument("--by-operator", action="store_true", help="also show where the time goes")
    bench.add_argument("--custom-ops-library", metavar="PATH", help="kernels to run custom operators with")

    command("rules", "list the rules with their identities")
    command("targets", "list what --target takes")
    return parser


def _normalized(words: Sequence[str]) -> list[str]:
    """Model Optimizer's spellings as ours."""
    result = list(words) or ["--help"]
    for at, word in enumerate(words):
        if word == "--":
            break
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            result[at] = name.replace("_", "-") + equals + value
        # Its optional value must not swallow the model's name.
        if result[at] == "--compress-to-fp16" and "".join(words[at + 1 : at + 2]).lower() not in _TRUTH:
            result[at] += "=True"
    has_command = not result[0].startswith("-") or result[0] in ("-h", "--help", "--version")
    if has_command and result[0] not in _COMMANDS and (os.path.exists(result[0]) or "." in result[0]):  # `mo IN OUT`
        names_result = len(result) > 1 and not result[1].startswith("-")
        return ["convert", result[0], *["-o"] * names_result, *result[1:]]
    return result if has_command else ["convert", *result]


def parse(words: Sequence[str]) -> argparse.Namespace:
    arguments, unknown = build_parser().parse_known_args(_normalized(words))
    arguments.words = list(words)
    if unknown:
        raise UsageError(f"{unknown[0]!r} is not expected here; see `mo {arguments.command} --help`")
    if arguments.command in ("convert", "merge"):
        if bool(arguments.model) == bool(arguments.input_model):
            raise UsageError("name one model: `mo convert MODEL -o OUT.onnx`")
        arguments.model = arguments.model or arguments.input_model
        arguments.suffix = arguments.format and _SUFFIXES[arguments.format]
        if arguments.data_type is not None:
            if arguments.compress_to_fp16 not in (None, halves := arguments.data_type == "FP16"):
                raise UsageError(f"--data-type {arguments.data_type} conflicts with --compress-to-fp16: give one")
            arguments.compress_to_fp16 = halves
        names_place = arguments.destination or arguments.output_dir
        if (arguments.output or "").lower().endswith(tuple(_SUFFIXES.values())) and not names_place:
            raise UsageError(f"--output names tensors; to name the file, use -o {arguments.output}")
    return arguments
