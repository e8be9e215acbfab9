"""A pytest plugin for `--every-rule`, which fails a run in which some rule never fired."""

import pytest

from mo.catalogue import is_ours
from mo.rewriting.rewriter import Rewriter
from mo.rewriting.rule import all_rules

fired = {"compile_formulas"}  # edits the graph without a commit, and no formula can be written without it


@pytest.fixture(autouse=True, scope="session")
def count_rules():
    commit = Rewriter._commit

    def counting(self, rule, node):
        if done := commit(self, rule, node):
            fired.add(rule.name)
        return done

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rewriter, "_commit", counting)
        yield


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    fired.update(getattr(node, "workeroutput", {}).get("fired", ()))


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):  # one of pytest-xdist's processes
        config.workeroutput["fired"] = sorted(fired)
    elif config.getoption("every_rule") and session.exitstatus == pytest.ExitCode.OK:
        idle = [rule.name for rule in all_rules() if is_ours(rule.apply.__module__) and rule.name not in fired]
        if idle:
            config.get_terminal_writer().line(f"\nNo test makes these rules fire: {', '.join(idle)}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_addoption(parser):
    parser.addoption("--every-rule", action="store_true", help="fail if some rule fires in no test")
