import threading
from pathlib import Path

import pytest

from mo.formats.prefetch import prefetch

SIZE = 1 << 24
COUNTS = Path("/proc/self/io")


def bytes_read():
    return int(COUNTS.read_text().split()[1])


@pytest.mark.skipif(not COUNTS.exists(), reason="needs the kernel's count of bytes read")
@pytest.mark.parametrize(("stated_size", "is_read"), [(SIZE, True), (1000, False), (1 << 40, False)])
def test_files_are_read_in_the_background_where_it_pays(tmp_path, stated_size, is_read):
    (path := tmp_path / "weights").write_bytes(bytes(SIZE))
    threads, before = set(threading.enumerate()), bytes_read()
    prefetch([path, tmp_path / "gone"], stated_size)
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    assert (bytes_read() - before >= SIZE) == is_read
