"""Has the disk deliver a model's weights while the graph is being rewritten, instead of afterwards."""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_WORTHWHILE = range(1 << 24, 1 << 32)  # bytes; a larger model might push its own start out of the cache


def prefetch(files: Sequence[Path], size: int) -> None:
    """Returns at once. The data goes to the system's cache, and takes none of this process's memory."""
    if size in _WORTHWHILE and os.name == "posix":  # Windows could not replace a file that is still being read
        threading.Thread(target=_read, args=[list(files)], daemon=True).start()


def _read(files: Sequence[Path]) -> None:
    with suppress(OSError):  # the writer reads the same bytes, and reports what is wrong with them
        for file in files:
            shutil.copyfile(file, os.devnull)
