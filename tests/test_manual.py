"""Runs the examples on the manual's pages. A Python block that starts with `# NAME.py` is a file for later ones."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mo.cli.arguments import parse

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["command-line.md", "python-api.md", "extending.md", "editing.md"])
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script, shown = ["from mo import cli"], []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S):
        if file := re.match(r"# (\w+\.py)\n", block):
            (tmp_path / file[1]).write_text(block)
        elif language == "python":
            script.append(block)
        elif language == "sh":
            script += [f"assert cli.run({shlex.split(line)[1:]}) == 0" for line in block.splitlines()]
        elif language == "text":
            shown += block.splitlines()
    assert len(script) > 1
    done = subprocess.run([sys.executable, "-c", "\n".join(script)], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert set(shown) <= set(done.stdout.splitlines())


@pytest.mark.parametrize("command", ["", "convert", "merge", "infer", "inspect", "verify", "bench", "rules", "targets"])
def test_the_page_names_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        parse([*command.split(), "--help"])
    flags, documented = (
        set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text.replace("_", "-")))
        for text in (capsys.readouterr().out, (ROOT / "docs/command-line.md").read_text("utf-8"))
    )
    assert flags - documented == {"-h"}
