"""The cache of compiled code, which rests on numba's private interface."""

from threading import Timer

import numba
import pytest
from filelock import FileLock

from bfviz.engine.compile_cache import is_compiled
from bfviz.engine.jit import kernel

BROKEN = "numba has changed the private cache interface that bfviz/engine/compile_cache.py uses"


def doubled(x):
    return 2 * x


def was_loaded():
    """Whether a new dispatcher of the same function finds its code on disk."""
    compiled = kernel(doubled)
    assert compiled(21) == 42, BROKEN
    return bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    yield tmp_path
    monkeypatch.undo()
    numba.config.reload_config()


def test_compiled_code_is_kept_and_found_again():
    assert [was_loaded(), was_loaded()] == [False, True], BROKEN


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:-9] + bytes(9)])
def test_a_damaged_file_is_a_miss_and_is_mended(folder, damage):
    was_loaded()
    (file,) = folder.glob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [was_loaded(), was_loaded()] == [False, True]


def test_it_can_be_told_beforehand_whether_a_kernel_will_compile():
    before = is_compiled(kernel(doubled))
    was_loaded()
    assert [before, is_compiled(kernel(doubled))] == [False, True], BROKEN


def test_a_kernel_that_another_process_is_compiling_is_waited_for(folder):
    was_loaded()
    (file,) = folder.glob("*.nbc")
    content, other = file.read_bytes(), FileLock(file.with_suffix(".lock"), thread_local=False)
    file.unlink()
    other.acquire()
    finishing = Timer(0.2, lambda: (file.write_bytes(content), other.release()))
    finishing.start()
    assert was_loaded()
    finishing.join()
