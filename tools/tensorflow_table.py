"""Writes the lists of operators at the end of docs/tensorflow.md: `python tools/tensorflow_table.py`."""

import textwrap
from pathlib import Path

from mo.formats.tensorflow.variables import VARIABLES
from mo.formats.tf_common.translation import TRANSLATIONS
from mo.formats.tflite.schema import CUSTOM_OPERATORS, OPERATORS

PAGE = Path(__file__).parent.parent / "docs" / "tensorflow.md"
MARK = "<!-- tools/tensorflow_table.py writes the rest -->"
# Reading turns these into other operators, or drops them.
STRUCTURE = ("Assert", "Enter", "Exit", "LoopCond", "Merge", "NextIteration", "NoOp", "Placeholder", "Switch")


def covered() -> dict[str, list[str]]:
    names = set(TRANSLATIONS.all())
    lite = names & {*OPERATORS, *CUSTOM_OPERATORS}
    tensorflow = names - lite | {"RFFT2D", *STRUCTURE, *VARIABLES}  # the one name that both formats have
    return {"TensorFlow Lite": sorted(lite | {"DENSIFY"}), "TensorFlow": sorted(tensorflow)}


def page() -> str:
    prose, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    lists = (
        f"### {title}: {len(names)} operators\n\n{textwrap.fill(', '.join(names), 120)}.\n"
        for title, names in covered().items()
    )
    return f"{prose}{MARK}\n\n" + "\n".join(lists)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
