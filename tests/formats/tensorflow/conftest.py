import tarfile
from pathlib import Path

import pytest

ARCHIVE = Path(__file__).with_name("cases.tar.xz")


def pytest_generate_tests(metafunc):
    if "case_name" in metafunc.fixturenames:
        with tarfile.open(ARCHIVE) as tar:
            metafunc.parametrize("case_name", sorted({Path(name).parts[0] for name in tar.getnames()}))


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """A folder for each recorded case, called NAME-FORM."""
    root = tmp_path_factory.mktemp("tensorflow")
    with tarfile.open(ARCHIVE) as tar:
        tar.extractall(root, filter="data")
    return root


@pytest.fixture(scope="session")
def model_of(cases):
    """What a user would name: a case's file, or its SavedModel's folder."""
    return lambda name: next((cases / name).glob("model.*"), cases / name)
