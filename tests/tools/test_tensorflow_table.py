import runpy
from pathlib import Path

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "tensorflow_table.py"))


def test_the_page_lists_todays_operators():
    assert TOOL["PAGE"].read_text(encoding="utf-8") == TOOL["page"](), "run `python tools/tensorflow_table.py`"
