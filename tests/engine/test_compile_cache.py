"""The cache of compiled code rests on numba's private interface. These fail if an upgrade changes that."""

import pytest

from bfviz.engine.jit import kernel


def triple(x):
    return 3 * x


def compiled_afresh():
    """Whether a new dispatcher for the same function had to compile it."""
    dispatcher = kernel(triple)
    assert dispatcher(2) == 6
    return not dispatcher.stats.cache_hits


@pytest.mark.parametrize("damage", [lambda content: content[:-20], lambda content: content[:90] + b"?" + content[91:]])
def test_a_kernel_is_loaded_from_disk_unless_its_file_is_damaged(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert compiled_afresh(), "the cache was to start empty"
    assert not compiled_afresh(), "numba no longer asks `dispatcher._cache`: see bfviz/engine/compile_cache.py"
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert compiled_afresh()
    assert not compiled_afresh()
