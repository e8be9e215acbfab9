"""Output is made in a hidden folder beside its destination, and moved there only when it is whole."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mo.onnx_io.writer import data_path


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A path to write the model to. Leaving the block without an exception puts it in place."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".mo-", dir=destination.parent) as folder:
        draft = Path(folder, destination.name)
        yield draft
        if data_path(draft).exists():
            os.replace(data_path(draft), data_path(destination))
        os.replace(draft, destination)
