import runpy
from pathlib import Path

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "operator_table.py"))


def test_the_page_is_current():
    assert TOOL["PAGE"].read_text(encoding="utf-8") == TOOL["page"](), "run `python tools/operator_table.py`"


def test_rows_say_what_the_classes_do():
    rows = TOOL["tables"]().splitlines()
    assert "| Resize, Upsample | reference | yes | yes |" in rows
    assert "| RandomNormal |  |  |  |" in rows
