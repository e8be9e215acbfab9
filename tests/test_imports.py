"""The directions that docs/architecture.md allows imports to take."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CORE = """axes builder decoding dtypes encoding errors graph inference info model node op operand_types rewriter
    rule schemas symbolic tensor type_protos"""


def layer(module):
    """0 for the core, 1 for operators, 2 for rules and 3 for the edges."""
    name = (*module.split("."), "")[1]
    return 0 if name in CORE.split() else {"ops": 1, "passes": 2}.get(name, 3)


def imports(path):
    for statement in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)


@pytest.mark.parametrize("folder", ["mo", "ops", "passes"])
def test_imports_point_inwards(folder):
    paths = [path for path in (ROOT / folder).rglob("*.py") if path.resolve() == path]
    assert paths
    for path in paths:
        module = "mo." + ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("mo.")
        ours = [name for name in imports(path) if name.startswith("mo.")]
        assert not [name for name in ours if layer(name) > layer(module)], module
        assert not [name for name in ours if "._" in name and not name.endswith("__")], module
