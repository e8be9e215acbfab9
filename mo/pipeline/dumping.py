"""`--dump`: the model at each point of a conversion."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from mo.errors import ModelError
from mo.formats.saving import writer_for
from mo.formats.staging import staged
from mo.ir.provenance import name_nodes
from mo.options import Options
from mo.pipeline.job import Job
from mo.rewriting.driver import lower_only


class Dump:
    """Each file is standard ONNX, so mo's own operators appear in it as they would be lowered."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count(1)

    def write(self, job: Job, name: str) -> None:
        path = self._folder / f"{next(self._numbers):02}-{name}.onnx"
        writer, graph = writer_for(path), job.graph.copy()
        try:
            lower_only(graph)
        except ModelError as error:
            job.notes.append(f"{path} was left out, as the graph cannot be written at that point: {error}")
            return
        name_nodes(graph)
        with staged(path, graph.model.files, writer.put_in_place) as draft:
            writer.write(graph, draft, Options())
