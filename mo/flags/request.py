"""The edits that the options ask for, parsed and checked against each other but not yet against a model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mo.errors import UsageError
from mo.flags import syntax
from mo.flags.layouts import Layout, Layouts
from mo.ir import Array
from mo.ir.type_protos import DeclaredDim
from mo.options import EDITING, Options, flag_of

_T = TypeVar("_T")

Key: TypeAlias = "str | int"  # a name, or the position in a list that names nothing

_CONFLICTS = (("batch", "input_shape"), ("scale", "scale_values"))


@dataclass
class InputSpec:
    """One item of `--input`."""

    shape: list[DeclaredDim] | None = None
    dtype: int | None = None
    value: Array | None = None


@dataclass
class Request:
    inputs: dict[Key, InputSpec] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    output_types: dict[str, int] = field(default_factory=dict)  # by the text in `outputs`
    sets_batch: bool = False
    batch: DeclaredDim = None
    layouts: dict[Key, Layouts] = field(default_factory=dict)
    means: dict[Key, Array] = field(default_factory=dict)
    scales: dict[Key, Array] = field(default_factory=dict)
    scale: Array | None = None
    reverse_channels: bool = False
    dims: dict[str, DeclaredDim] = field(default_factory=dict)
    new_names: dict[str, str] = field(default_factory=dict)


@contextmanager
def blaming(option: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{flag_of(option)}: {error}") from None


def parse_request(options: Options) -> Request:
    given = {flag: held for flag in EDITING if (held := getattr(options, flag)) is not None}
    for first, second in _CONFLICTS:
        if first in given and second in given:
            raise UsageError(f"{flag_of(first)} conflicts with {flag_of(second)}: give one of them")

    def parsed(flag: str, parse: Callable[[Any], _T], otherwise: _T) -> _T:
        with blaming(flag):
            return parse(given[flag]) if flag in given else otherwise

    inputs: dict[Key, InputSpec] = parsed("input", _inputs, {})
    outputs: dict[str, int | None] = parsed("output", _outputs, {})
    return Request(
        inputs=parsed("input_shape", lambda shapes: _with_shapes(inputs, shapes), inputs),
        outputs=list(outputs),
        output_types={name: dtype for name, dtype in outputs.items() if dtype},
        sets_batch="batch" in given,
        batch=parsed("batch", _batch, None),
        layouts=_merged_layouts(
            parsed("layout", lambda held: _keyed_layouts(held, _layout_pair), {}),
            parsed("source_layout", lambda held: _keyed_layouts(held, Layout.parse), {}),
            parsed("target_layout", lambda held: _keyed_layouts(held, Layout.parse), {}),
        ),
        means=parsed("mean_values", lambda held: _per_input(held, _channel_values), {}),
        scales=parsed("scale_values", lambda held: _per_input(held, _divisors), {}),
        scale=parsed("scale", _scale, None),
        reverse_channels=options.reverse_input_channels,
        dims=parsed("dim", lambda held: {k: syntax.parse_dim(v) for k, v in syntax.pairs_of(held).items()}, {}),
        new_names=parsed("rename", syntax.name_pairs, {}),
    )


def _keyed(pairs: list[tuple[Any, _T]]) -> dict[Key, _T]:
    """By name, or by position where every name is empty."""
    names = [name for name, _ in pairs]
    if wrong := [name for name in names if not isinstance(name, str)]:
        raise UsageError(f"{wrong[0]!r} is not a name")
    if not any(names):
        return {position: item for position, (_, item) in enumerate(pairs)}
    if not all(names):
        raise UsageError("either every item has a name or none has")
    if len(set(names)) < len(names):
        raise UsageError(f"{max(names, key=names.count)!r} is given twice")
    return dict(pairs)


def _inputs(given: Any) -> dict[Key, InputSpec]:
    if isinstance(given, Mapping):
        return _keyed([(name, _spec(_parts(parts))) for name, parts in given.items()])
    # A tuple describes one input, unless it is a list of names or of other tuples.
    several = isinstance(given, tuple) and any(all(isinstance(x, kind) for x in given) for kind in (str, tuple))
    items = [given] if syntax.is_shape(given) or (isinstance(given, tuple) and not several) else syntax.items_of(given)
    return _keyed([_input_from_text(item) if isinstance(item, str) else _input_from_parts(item) for item in items])


def _input_from_text(text: str) -> tuple[str, InputSpec]:
    """`name[shape]{type}->value`, with the type before or after the shape."""
    head, arrow, value = (part.strip() for part in text.partition("->"))
    head, last_type = _without_type(head)
    head, shape = syntax.name_and_group(head)
    name, dtype = (head, last_type) if last_type else _without_type(head)
    return name, InputSpec(
        syntax.parse_shape(shape) if shape else None, dtype, syntax.parse_numbers(value) if arrow else None
    )


def _without_type(text: str) -> tuple[str, int | None]:
    if not text.endswith("}"):
        return text, None
    head, _, dtype = text[:-1].rpartition("{")
    return head.strip(), syntax.parse_type(dtype)


def _parts(given: Any) -> list[Any]:
    return list(given) if isinstance(given, tuple) and given and not syntax.is_shape(given) else [given]


def _input_from_parts(given: Any) -> tuple[str, InputSpec]:
    first, *others = parts = _parts(given)
    return (first, _spec(others)) if isinstance(first, str) else ("", _spec(parts))


def _spec(parts: list[Any]) -> InputSpec:
    """Each part's Python type tells what it is."""
    spec = InputSpec()
    for part in parts:
        if isinstance(part, np.ndarray | np.generic | Real):
            spec.value = syntax.parse_numbers(part)
        elif syntax.is_list(part) or (isinstance(part, str) and part.startswith(("[", "("))):
            spec.shape = syntax.parse_shape(part)
        elif isinstance(part, str | np.dtype) or part in (bool, int, float, *np.sctypeDict.values()):
            spec.dtype = syntax.parse_type(part)
        else:
            raise UsageError(f"{part!r} is not a shape (a list), a type, or a value (a number or an array)")
    return spec


def _with_shapes(inputs: dict[Key, InputSpec], given: Any) -> dict[Key, InputSpec]:
    if any(spec.shape is not None for spec in inputs.values()):
        raise UsageError("--input gives shapes too: give them in one of the two")
    one_shape = syntax.is_shape(given) or (isinstance(given, str) and not set(given) & set("[("))
    shapes = [syntax.parse_shape(shape) for shape in ([given] if one_shape else syntax.items_of(given))]
    inputs = inputs or {position: InputSpec() for position in range(len(shapes))}
    open_specs = [spec for spec in inputs.values() if spec.value is None or len(shapes) == len(inputs)]
    if len(shapes) != len(open_specs):
        raise UsageError(f"expected {len(open_specs)} shapes, one for each item of --input, but got {len(shapes)}")
    for spec, shape in zip(open_specs, shapes, strict=True):
        spec.shape = shape
    return inputs


def _outputs(given: Any) -> dict[str, int | None]:
    """Names, each perhaps with a `{type}`. A list in a list option stays whole, which lets a name hold anything."""
    pairs: list[tuple[Any, int | None]] = []
    for item in syntax.items_of(given):
        if syntax.is_list(item):
            pairs += [(name, None) for name in item]
        else:
            pairs.append(_without_type(item) if isinstance(item, str) and syntax.ends_in_type(item) else (item, None))
    if any(name == "" for name, _ in pairs):
        raise UsageError("a name is empty")
    return {str(name): dtype for name, dtype in _keyed(pairs).items()}


def _batch(given: Any) -> DeclaredDim:
    if (batch := syntax.parse_dim(given)) == 0:
        raise UsageError("expected a size of 1 or more, or a name")
    return batch


def _keyed_layouts(given: Any, parse: Callable[[Any], _T]) -> dict[Key, _T]:
    if isinstance(given, Mapping):
        return _keyed([(name, parse(layout)) for name, layout in given.items()])
    return _keyed([(name, parse(layout)) for name, layout in map(_named_layout, syntax.items_of(given))])


def _named_layout(item: Any) -> tuple[str, Any]:
    """`layout`, `name(layout)`, `name[l,a,y]` or `name[l,a,y]->[y,a,l]`."""
    if isinstance(item, str) and (named := re.fullmatch(r"([^\[(]+)(\[[^\]]*\]\s*->.*)", item)):
        return named[1].strip(), named[2]
    if not isinstance(item, str) or item.startswith("[") or ("->" in item and not item.endswith(")")):
        return "", item
    name, group = syntax.name_and_group(item)
    return (name, group[1:-1] if group.startswith("(") else group) if group else ("", item)


def _layout_pair(given: Any) -> Layouts:
    halves = given.split("->") if isinstance(given, str) else given
    if not syntax.is_list(halves) or len(halves) not in (1, 2):
        raise UsageError(f"{given!r} is neither a layout nor two with an arrow between them")
    return Layouts(*map(Layout.parse, halves))


def _merged_layouts(
    pairs: dict[Key, Layouts], sources: dict[Key, Layout], targets: dict[Key, Layout]
) -> dict[Key, Layouts]:
    if pairs and (sources or targets):
        raise UsageError("--layout conflicts with --source-layout and --target-layout: give one form or the other")
    if lacking := [key for key in targets if key not in sources]:
        what = repr(lacking[0]) if isinstance(lacking[0], str) else "the same input"
        raise UsageError(f"--target-layout needs a --source-layout for {what}, named in the same way")
    return pairs or {key: Layouts(source, targets.get(key)) for key, source in sources.items()}


def _per_input(given: Any, parse: Callable[[Any], Array]) -> dict[Key, Array]:
    """`[r,g,b]`, `[...],[...]` or `data[...],info[...]`."""
    if isinstance(given, Mapping):
        return _keyed([(name, parse(values)) for name, values in given.items()])
    if isinstance(given, str) and not set(given) & set("[("):
        return {0: parse(given)}
    items = syntax.items_of(given)
    if all(isinstance(item, Real) for item in items):
        return {0: parse(items)}
    pairs = [syntax.name_and_group(item) if isinstance(item, str) else ("", item) for item in items]
    return _keyed([(name, parse(values)) for name, values in pairs])


def _channel_values(given: Any) -> Array:
    values = syntax.parse_numbers(given).astype(np.float64).ravel()
    if not values.size or not np.isfinite(values).all():
        raise UsageError(f"expected finite numbers like [1,2,3], one for each channel, but got {given!r}")
    return values


def _divisors(given: Any) -> Array:
    if not (values := _channel_values(given)).all():
        raise UsageError("a scale divides, so it cannot be 0")
    return values


def _scale(given: Any) -> Array:
    if (values := _divisors(given)).size != 1:
        raise UsageError("expected one number; --scale-values takes one for each channel")
    return values
