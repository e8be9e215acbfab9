"""The `mo` command."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from mo.errors import Error


def main() -> int:
    parser = argparse.ArgumentParser(prog="mo")
    parser.add_argument("command", choices=["convert", "infer"])
    parser.add_argument("model")
    parser.add_argument("-o", required=True)
    parser.add_argument("--opset", type=int)
    parser.add_argument("--skip", default="")
    parser.add_argument("--avoid", default="")
    parser.add_argument("--no-verify", action="store_true")
    args = parser.parse_args()
    from mo import api
    from mo.encoding import Shapes
    from mo.inference import infer_graph
    from mo.loading import read_model
    from mo.onnx_io.writer import write_onnx

    try:
        if args.command == "convert":
            api.convert_model(args.model, args.o, opset=args.opset, skip=args.skip, avoid=args.avoid)
        else:
            infer_graph(graph := read_model(args.model, literal=True))
            write_onnx(graph, Path(args.o), shapes=Shapes.ALL)
    except Error as error:
        print(f"mo: {error}", file=sys.stderr)
        return 2
    return 0
