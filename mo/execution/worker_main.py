"""What a worker process runs: it holds one session of the module that it is started with.

Requests and replies are pickles on its standard streams.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any


class Server:
    def __init__(self, module: str) -> None:
        self.module = module
        self.session: Any = None
        with suppress(Exception):  # ahead of the first request, which tries again and reports a failure
            import_module(module)

    def answer(self, method: str, arguments: tuple[Any, ...]) -> Any:
        """Other methods are the session's or, while there is none, its module's."""
        if method in ("load", "unload"):
            self.session = None
            if method == "load":
                self.session = import_module(self.module).Session(*arguments)
            return None
        return getattr(self.session or import_module(self.module), method)(*arguments)


def limit_memory() -> None:
    """Make an allocation fail before it exhausts the machine. Only Linux enforces such a limit."""
    if sys.platform == "linux":
        import resource

        most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (most if soft == resource.RLIM_INFINITY else min(soft, most), hard))


def serve(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a kernel prints stays out of the replies
    limit_memory()
    server = Server(module)
    while True:
        try:
            method, arguments, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        if seconds is not None:
            faulthandler.dump_traceback_later(seconds, exit=True)  # a watchdog that native code cannot hold up
        reply: tuple[str | None, Any]
        try:
            reply = None, server.answer(method, arguments)
        except Exception as error:  # frameworks' errors share no narrower base
            reply = str(error) or type(error).__name__, None
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del arguments, reply  # they may be large, and the next request long in coming


if __name__ == "__main__":
    serve(sys.argv[1])
