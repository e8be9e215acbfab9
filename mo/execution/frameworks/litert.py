"""Runs TensorFlow Lite models in LiteRT, or in the interpreter that TensorFlow comes with."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from mo.execution.arrays import Arrays

Interpreter = (
    import_module("ai_edge_litert.interpreter") if find_spec("ai_edge_litert") else import_module("tensorflow").lite
).Interpreter


class Session:
    def __init__(self, path: str, inputs: list[str], outputs: list[str], signature: str | None) -> None:
        self.path, self.inputs, self.outputs = path, inputs, outputs
        signatures = Interpreter(path).get_signature_list()
        self.signature = signature or ("serving_default" if len(signatures) > 1 else next(iter(signatures), None))

    def run(self, feed: Arrays) -> Arrays:
        """In a new interpreter, since a recurrent layer keeps its state from one run to the next."""
        interpreter = Interpreter(self.path)
        given = {name: feed[name] for name in self.inputs}
        found = (
            interpreter.get_signature_runner(self.signature)(**given) if self.signature else _run(interpreter, given)
        )
        return {name: found[name] for name in self.outputs}


def _run(interpreter: Any, feed: Arrays) -> Arrays:
    places = {each["name"]: each["index"] for each in interpreter.get_input_details()}
    for name, array in feed.items():
        interpreter.resize_tensor_input(places[name], array.shape)
    interpreter.allocate_tensors()
    for name, array in feed.items():
        interpreter.set_tensor(places[name], array)
    interpreter.invoke()
    return {each["name"]: interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()}
