"""A broken file converts or is refused with a ModelError. MO_FUZZ_RUNS asks for a longer run."""

import json
import os
import random
import shutil

import pytest

from mo.errors import ModelError
from mo.formats.paddle import proto, read_paddle

RUNS = int(os.environ.get("MO_FUZZ_RUNS", 150))
NUMBERS = [0, 1, -1, 2, 3, -2, 7, 100, 2**31 - 1, -(2**31)]
ODDITIES = [*NUMBERS, 2**63, 2**70, 0.5, 1e300, float("nan"), None, True, "", "x", [], [[]], [1, 2], {}]


def damaged_bytes(data, rng):
    at = rng.randrange(len(data))
    return rng.choice(
        [
            data[:at],
            data[:at] + rng.randbytes(1) + data[at + 1 :],
            data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
            data[:at] + data[at + rng.randrange(1, 40) :],
            data[:at] + b"\xff" * 9 + data[at:],
        ]
    )


def json_places(holder):
    for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(item, dict | list) and key not in ("OA", "DA", "QA"):
            yield from json_places(item)


def damaged_json(data, rng):
    document = json.loads(data)
    places = list(json_places(document))
    if rng.random() < 0.6:  # numbers reach the translations, where broken structure stops at the reader
        holder, key = rng.choice([(h, k) for h, k in places if type(h[k]) in (int, float)])
        holder[key] = rng.choice(NUMBERS)
    elif rng.random() < 0.3:
        holder, key = rng.choice(places)
        del holder[key]
    else:
        (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
        holder[key] = json.loads(json.dumps(rng.choice([other[other_key], rng.choice(ODDITIES)])))
    return json.dumps(document).encode()


def message_places(message):
    for field, held in message.ListFields():
        is_list = hasattr(held, "append")
        yield message, field.name, is_list
        if field.message_type:
            for item in held if is_list else [held]:
                if not getattr(item, "name", b"").startswith((b"op_", b"with_quant")):
                    yield from message_places(item)


def damaged_message(data, rng):
    program = proto.parse("Program", data)
    places = list(message_places(program))
    message, name, is_list = rng.choice(places)
    held = getattr(message, name)
    at = rng.randrange(len(held)) if is_list else None
    old = held[at] if is_list else held
    if rng.random() < 0.25 or not isinstance(old, int | float | bytes):
        held.pop(at) if is_list else message.ClearField(name)
    else:
        texts = [text for m, n, _ in places if isinstance(text := getattr(m, n), bytes)]
        new = rng.choice(texts) if isinstance(old, bytes) else type(old)(rng.choice(NUMBERS))
        held.__setitem__(at, new) if is_list else setattr(message, name, new)
    return program.SerializeToString()


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.json", damaged_bytes),
        ("*.json", damaged_json),
        ("*.pdmodel", damaged_bytes),
        ("*.pdmodel", damaged_message),
        ("*.pdiparams", damaged_bytes),
    ],
)
def test_damaged_file_is_read_or_refused(cases, tmp_path, pattern, damage):
    files, refused = sorted(cases.rglob(pattern)), 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        source = rng.choice(files)
        folder = shutil.copytree(source.parent, tmp_path / str(seed), ignore=shutil.ignore_patterns("*.npz"))
        (folder / source.name).write_bytes(damage(source.read_bytes(), rng))
        try:
            read_paddle(folder)
        except ModelError:
            refused += 1
        shutil.rmtree(folder)
    assert 0 < refused < RUNS
