import tarfile
from pathlib import Path

import pytest

ARCHIVES = {
    path.name.removeprefix("cases-").removesuffix(".tar.xz"): path
    for path in sorted(Path(__file__).parent.glob("*.tar.xz"))
}


def case_names():
    for version, archive in ARCHIVES.items():
        with tarfile.open(archive) as tar:
            yield from sorted({f"{version}/{Path(name).parent}" for name in tar.getnames()})


def pytest_generate_tests(metafunc):
    if "case_name" in metafunc.fixturenames:
        metafunc.parametrize("case_name", list(case_names()))


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """The recorded cases, in a folder for each archive: pd2/NAME, pd3/NAME and so on."""
    root = tmp_path_factory.mktemp("paddle")
    for version, archive in ARCHIVES.items():
        with tarfile.open(archive) as tar:
            for member in tar:
                path = root / version / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(tar.extractfile(member).read())
    return root
