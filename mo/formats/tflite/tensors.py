"""What a file says of a tensor: its type, its scales, and its data, which may be sparse."""

import math
from functools import cached_property

import numpy as np

from mo.errors import ModelError
from mo.formats.tf_common.operators.quantization import Quantization
from mo.formats.tflite.schema import element_type
from mo.formats.tflite.tables import DAMAGED, INT8, UINT8, UINT32, UINT64, Table
from mo.ir import Array, Tensor, dtypes
from mo.ir.tensor import Deferred, FileTensor, Source, settled

_INDEX_TYPES = {1: "<i4", 2: "<u2", 3: "u1"}
_MOST_SPARSE_ELEMENTS = 1 << 31


class Stored:
    """`name` is the file's, unless another tensor of the subgraph has taken that."""

    def __init__(self, table: Table, name: str, buffers: list[Table], source: Source) -> None:
        self.name = name
        self.dtype = element_type(table.number(1, INT8))
        self.shape = tuple(table.ints(0))
        self.is_state = bool(table.number(5, INT8))
        self._table, self._buffers, self._source = table, buffers, source

    @property
    def declared_shape(self) -> list[int | None]:
        return [None if size < 0 else size for size in self._table.ints(7) or self.shape]

    @cached_property
    def quantization(self) -> Quantization | None:
        table = self._table.table(4)
        if table.number(4, UINT8):
            raise ModelError(f"{self.name!r} is quantized by blocks or in a custom way, which is not supported")
        scales, zeros = table.array(2, "<f4").tolist(), table.array(3, "<i8").tolist() or [0]
        if scales in ([], [0]) or self.dtype in (*dtypes.FLOATS, dtypes.BOOL, dtypes.STRING, dtypes.UNKNOWN):
            return None
        axis = table.number(6) if len(scales) > 1 and len(self.shape) > 1 else 0  # old files give a bias the axis 3
        if len(zeros) not in (1, len(scales)) or (len(scales) > 1 and self.shape[axis : axis + 1] != (len(scales),)):
            raise ModelError(f"the scales of {self.name!r} do not fit its shape")
        return Quantization(self.dtype, tuple(scales), tuple(zeros * (len(scales) // len(zeros))), axis)

    def data(self) -> Tensor:
        """The value of a tensor that nothing computes."""
        if (index := self._table.number(2, UINT32)) >= len(self._buffers) or min(self.shape, default=0) < 0:
            raise ModelError(DAMAGED)
        if self.dtype in (dtypes.UNKNOWN, dtypes.STRING) or self._table.number(10, UINT32):
            raise ModelError(f"the constant {self.name!r} is of a type, or in a file of its own, that is not supported")
        buffer = self._buffers[index]
        offset, length = buffer.span(0)
        if buffer.number(1, UINT64) > 1:
            offset, length = buffer.number(1, UINT64), buffer.number(2, UINT64)
        sparsity = self._table.table(6)
        places = _places(sparsity, self.shape) if sparsity else None
        stored = FileTensor(self._source, offset, self.dtype, self.shape if places is None else places.shape)
        if offset + length > self._source.size:
            raise ModelError(DAMAGED)
        if length < stored.nbytes or math.prod(filter(None, self.shape)) > 1 << 40:
            raise ModelError(f"{self.name!r} is not computed, and has {length} bytes of the {stored.nbytes} it needs")
        return settled(stored if places is None else self._dense(stored, places))

    def _dense(self, values: Tensor, places: Array) -> Tensor:
        def compute() -> Array:
            dense = np.zeros(math.prod(self.shape), dtypes.to_numpy(self.dtype))
            dense[places] = values.array()
            return dense.reshape(self.shape)

        return Deferred(self.dtype, self.shape, compute, [values])


def _places(sparsity: Table, shape: tuple[int, ...]) -> Array:
    """Where in the flat tensor each stored value lies. Each level extends the coordinates by one axis."""
    order, blocked, levels = sparsity.ints(0), sparsity.ints(1), sparsity.tables(2)
    rank, size = len(shape), math.prod(shape)
    fits = sorted(order) == list(range(rank + len(blocked))) and len(levels) == len(order)
    if not fits or not set(blocked) <= set(range(rank)) or size > _MOST_SPARSE_ELEMENTS:
        raise ModelError("a sparse tensor's axes do not fit its shape")
    steps = [math.prod(shape[axis + 1 :]) for axis in [*range(rank), *blocked]]
    for block, axis in enumerate(blocked):
        steps[axis] *= min(max(levels[order.index(rank + block)].number(1), 1), shape[axis])
    places = np.zeros(1, np.int64)
    for axis, level in zip(order, levels, strict=True):
        if level.number(0, INT8):
            segments, indices = (_numbers(level, slot) for slot in (2, 4))
            counts = np.diff(segments)
            if counts.size != places.size or counts.min(initial=0) < 0 or counts.sum() != indices.size:
                raise ModelError("a sparse tensor's segments do not fit its indices")
            places = np.repeat(places, counts) + indices * steps[axis]
        elif 0 < level.number(1) * places.size <= size:
            places = np.add.outer(places, np.arange(level.number(1)) * steps[axis]).ravel()
        elif places.size:
            raise ModelError("a sparse tensor has more values than places")
    if places.min(initial=0) < 0 or places.max(initial=-1) >= size:
        raise ModelError("a sparse tensor has indices outside its shape")
    return places


def _numbers(level: Table, slot: int) -> Array:
    """A union of vectors, whose type is in `slot`."""
    return level.table(slot + 1).array(0, _INDEX_TYPES.get(level.number(slot, UINT8), "<i4")).astype(np.int64)
