"""Runs Paddle models in Paddle's executor."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import paddle  # type: ignore[import-not-found]

from mo.execution.arrays import Arrays

paddle.enable_static()


class Session:
    def __init__(self, path: str, inputs: list[str], outputs: list[str]) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.is_legacy = Path(path).suffix.lower() == ".pdmodel"
        self.scope = paddle.static.Scope()
        with self._dialect(), paddle.static.scope_guard(self.scope):
            self.executor = paddle.static.Executor(paddle.CPUPlace())
            prefix = str(Path(path).with_suffix(""))
            self.program, _, self.fetches = paddle.static.load_inference_model(prefix, self.executor)

    def _dialect(self) -> AbstractContextManager[object]:
        """Paddle 3 reads Paddle 2's programs only when told to."""
        guard = paddle.pir_utils.OldIrGuard if self.is_legacy and paddle.__version__ >= "3" else nullcontext
        return guard()

    def run(self, feed: Arrays) -> Arrays:
        with self._dialect(), paddle.static.scope_guard(self.scope):
            results = self.executor.run(self.program, {name: feed[name] for name in self.inputs}, self.fetches)
        return dict(zip(self.outputs, map(np.array, results), strict=True))
