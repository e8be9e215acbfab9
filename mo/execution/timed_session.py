"""onnxruntime as a user would run it, with a clock. Only a worker process imports this."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from time import perf_counter
from typing import Any

import onnxruntime

from mo.execution.arrays import Arrays
from mo.execution.frameworks import onnxruntime as plain


class Session(plain.Session):
    """`profile` is where onnxruntime may write one."""

    def __init__(self, feed: Arrays, threads: int, profile: str | None, *model: Any) -> None:
        self._feed, self._threads, self._profile = feed, threads, profile
        super().__init__(*model)

    def options(self) -> onnxruntime.SessionOptions:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the next model needs the cores
        if self._profile is not None:
            options.enable_profiling, options.profile_file_prefix = True, self._profile
        return options

    def time(self, seconds: float) -> list[float]:
        """How long each run took, of as many as fit the time, and at least one."""
        times: list[float] = []
        end = perf_counter() + seconds
        while not times or perf_counter() < end:
            start = perf_counter()
            self.session.run(None, self._feed)
            times.append(perf_counter() - start)
        return times

    def by_operator(self, runs: int) -> dict[str, float]:
        """Seconds in one run, by the operators that are left after onnxruntime's own optimizer."""
        for _ in range(runs + 1):
            self.session.run(None, self._feed)
        events = json.loads(Path(self.session.end_profiling()).read_bytes())
        warm = next(event["ts"] + event["dur"] for event in events if event["name"] == "model_run")
        seconds: dict[str, float] = defaultdict(float)
        for event in events:
            # The nodes of a body are listed themselves.
            if (
                event["cat"] == "Node"
                and event["ts"] >= warm
                and event["args"]["op_name"] not in ("If", "Loop", "Scan")
            ):
                seconds[event["args"]["op_name"]] += event["dur"] / 1e6 / runs
        return dict(sorted(seconds.items(), key=lambda item: -item[1]))
