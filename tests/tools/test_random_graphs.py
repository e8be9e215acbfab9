import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).parents[2] / "tools" / "random_graphs.py"
WRONG_RULE = '''
from mo.rewriting.rule import rule

@rule("Sub")
def swap_subtraction(node, build):
    """a - b = a + b"""
    return build.Add(*node.inputs)
'''


def random_graphs(*arguments):
    return subprocess.run([sys.executable, TOOL, *arguments], capture_output=True, text=True)


def test_random_graphs_convert_rightly():
    done = random_graphs("--count", "60")
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[0]) > 50


def test_a_planted_fault_is_found_named_and_shrunk(tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    done = random_graphs("--count", "8", "--extensions", tmp_path / "wrong.py")
    assert done.returncode == 1
    example = done.stdout.split("wrong result: swap_subtraction;")[1].split("===")[0]
    assert example.count(" = Sub ") == 1
    assert example.count("\n   ") <= 3
