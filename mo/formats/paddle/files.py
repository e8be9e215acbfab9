"""Finds and reads a model's program, given either of its files or their folder."""

from pathlib import Path

from mo.errors import ModelError
from mo.formats.paddle.legacy import read_legacy
from mo.formats.paddle.pir import read_pir
from mo.formats.paddle.program import Program

WEIGHTS_SUFFIX = ".pdiparams"
_PROGRAM_SUFFIXES = (".json", ".pdmodel")


def find_program(path: Path) -> Path:
    if not path.exists():
        raise ModelError(f"{path} does not exist")
    if path.is_dir():
        found = [file for file in sorted(path.iterdir()) if _is_program(file)]
    elif path.suffix.lower() != WEIGHTS_SUFFIX:
        found = [path]
    else:
        found = [file for file in map(path.with_suffix, _PROGRAM_SUFFIXES) if file.is_file()]
    if not found:
        where = "in" if path.is_dir() else "beside"
        raise ModelError(f"there is no Paddle model (.pdmodel or .json) {where} {path}")
    if len({file.stem for file in found}) > 1:
        names = ", ".join(file.name for file in found)
        raise ModelError(f"{path} holds several Paddle models; name one of {names}")
    return found[0]  # one model saved in both formats is read from its .json


def read_program(path: Path) -> Program:
    try:
        data = path.read_bytes()
        program = read_pir(data) if path.suffix.lower() == ".json" or data.startswith(b"{") else read_legacy(data)
    except ModelError as error:
        raise ModelError(f"cannot read {path}: {error}") from error
    if not program.main.results:
        raise ModelError(f"{path} has no outputs: it is cut short, or was not saved for inference")
    return program


def _is_program(file: Path) -> bool:
    if file.suffix.lower() not in _PROGRAM_SUFFIXES or not file.is_file():
        return False
    # Published models come with other JSON files, such as config.json and vocabularies.
    return file.suffix.lower() == ".pdmodel" or b'"base_code"' in file.read_bytes()
