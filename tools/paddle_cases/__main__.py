"""Record reference cases with the installed Paddle: ProgramDesc under 2.6, PIR under 3.

    python -m tools.paddle_cases tests/formats/paddle/cases-pd3.tar.xz
    python -m tools.paddle_cases FOLDER --vision

A case is a folder with the model, feeds-K.npz and expected-K.npz.
"""

import argparse
import fnmatch
import sys
import tarfile
import tempfile
from pathlib import Path

from . import control, corners, detection, layers, retired, tensors, vision  # noqa: F401  (they register cases)
from .recording import CASES, Case


def record_all(cases: list[Case], root: Path) -> list[str]:
    """Record each case in a folder of its own, and return the names of those Paddle refused."""
    refused = []
    for case in cases:
        try:
            case.record(root / case.name)
        except Exception as error:  # Paddle raises every kind; one run should name all refusals
            print(case.name, "failed:", " ".join(str(error).split())[-300:], file=sys.stderr)
            refused.append(case.name)
    return refused


def pack(root: Path, archive: Path) -> None:
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(root.glob("*/*")):
            entry = tarfile.TarInfo(path.relative_to(root).as_posix())  # no owner, no date
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(entry, file)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("destination", type=Path, help="a folder, or a .tar.xz file")
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs of case names")
    parser.add_argument("--vision", action="store_true", help="record paddle.vision.models instead")
    args = parser.parse_args()

    cases = [
        case
        for case in (vision.architectures() if args.vision else CASES.values())
        if any(fnmatch.fnmatch(case.name, pattern) for pattern in args.patterns)
    ]
    if args.destination.suffix != ".xz":
        return bool(record_all(cases, args.destination))
    with tempfile.TemporaryDirectory() as root:
        if record_all(cases, Path(root)):
            return 1
        pack(Path(root), args.destination)
    return 0


sys.exit(main())
