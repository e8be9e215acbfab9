"""The process in which onnxruntime runs, so that a native crash or a runaway allocation costs nothing else.

It is started as a script and imports nothing of mo. Requests and replies are pickles on its standard streams.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import sys
from typing import Any


class Server:
    """Holds one model at a time."""

    def __init__(self) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.onnxruntime = onnxruntime
        self.session: Any = None

    def check_library(self, library: str) -> None:
        self.onnxruntime.SessionOptions().register_custom_ops_library(library)

    def load(self, model: bytes, folder: str, library: str | None) -> None:
        self.unload()
        options = self.onnxruntime.SessionOptions()
        options.graph_optimization_level = self.onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # no size comes twice
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        options.add_session_config_entry("session.disable_prepacking", "1")  # packing would copy the mapped weights
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if library is not None:
            options.register_custom_ops_library(library)
        self.session = self.onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)

    def unload(self) -> None:
        self.session = None

    def run(self, feed: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        if seconds is not None:
            faulthandler.dump_traceback_later(seconds, exit=True)  # a watchdog that native code cannot hold up
        try:
            names = [output.name for output in self.session.get_outputs()]
            return dict(zip(names, self.session.run(names, feed), strict=True))
        finally:
            faulthandler.cancel_dump_traceback_later()


def limit_memory() -> None:
    """Make an allocation fail before it exhausts the machine. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource

        most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (most if soft == resource.RLIM_INFINITY else min(soft, most), hard))


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a custom kernel prints stays out of the replies
    limit_memory()
    server = Server()
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        reply: tuple[str | None, Any]
        try:
            reply = None, getattr(server, method)(*arguments)
        except Exception as error:  # onnxruntime's errors share no narrower base
            reply = str(error) or type(error).__name__, None
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


if __name__ == "__main__":
    serve()
