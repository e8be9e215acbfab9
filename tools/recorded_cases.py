"""The command line of the tools that record a framework's models and outputs for the tests."""

import argparse
import fnmatch
import sys
import tarfile
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

Cases = Mapping[str, Callable[[Path], None]]  # each function records its case in the folder that it is given


def record_all(cases: Cases, root: Path) -> bool:
    """Whether the framework took them all."""
    refused = False
    for name, record in cases.items():
        try:
            record(root / name)
        except Exception as error:  # a framework raises every kind; one run should name all refusals
            print(name, "failed:", " ".join(str(error).split())[-300:], file=sys.stderr)
            refused = True
    return not refused


def pack(root: Path, archive: Path) -> None:
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(filter(Path.is_file, root.rglob("*"))):
            entry = tarfile.TarInfo(path.relative_to(root).as_posix())  # no owner, no date
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(entry, file)


def main(description: str | None, cases: Cases) -> int:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("destination", type=Path, help="a folder, or a .tar.xz file")
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs of case names")
    args = parser.parse_args()
    chosen = {name: case for name, case in cases.items() if any(fnmatch.fnmatch(name, glob) for glob in args.patterns)}
    if args.destination.suffix != ".xz":
        return int(not record_all(chosen, args.destination))
    with tempfile.TemporaryDirectory() as root:
        if not record_all(chosen, Path(root)):
            return 1
        pack(Path(root), args.destination)
    return 0
