"""Compiled kernels on disk, one file each. This is the only module that uses numba's private cache interface.

numba's own cache notices edits to a kernel's file alone, and trusts whatever it reads back. Here a file is named after
all the source that its kernel can reach, and starts with a checksum, so a stale or damaged one is simply a miss.
Processes that need the same kernel wait for one of them to compile it.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from bfviz.files import replacing

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LONGEST_WAIT = 15.0  # seconds, for another process that is compiling the same kernel


def cache_folder() -> Path:
    """Where compiled code is kept: under `NUMBA_CACHE_DIR` if that is set, and else in the user's cache folder."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("bfviz"))


def keep_on_disk(dispatcher: Any) -> None:
    """Have a numba function look for its compiled code on disk first, and save what it has to compile."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)


def is_compiled(dispatcher: Any) -> bool:
    """Whether a kernel has code for some types of arguments, in memory or on disk."""
    stem = dispatcher._cache.stem(dispatcher.targetctx)
    return bool(dispatcher.overloads) or any(cache_folder().glob(f"{stem}-*.nbc"))


class _KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__qualname__
        self._source = _reachable_source_digest(function)
        self._lock = ExitStack()

    def stem(self, context: Any) -> str:
        bounds_checked = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        toolchain = numba.__version__, sys.version_info[:2], context.codegen().magic_tuple(), bounds_checked
        return f"{self._name}-{_short_digest((self._source, toolchain))}"

    def _path(self, signature: Any, context: Any) -> Path:
        return cache_folder() / f"{self.stem(context)}-{_short_digest(signature)}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """After a miss, numba compiles the kernel and calls `save_overload`. The lock is held until then."""
        target_context.refresh()
        path = self._path(sig, target_context)
        if not (payload := _read(path)):
            with suppress(OSError):  # as when there is nowhere to write, or the wait is too long
                self._lock.enter_context(FileLock(path.with_suffix(".lock"), timeout=_LONGEST_WAIT))
            if not (payload := _read(path)):
                return None
            self._lock.close()
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        with self._lock, suppress(OSError):  # With nowhere to write, every process compiles for itself.
            if cres.library.has_dynamic_globals:  # Such code holds addresses that mean nothing to another process.
                return
            payload, path = dumps(cres._reduce()), self._path(sig, cres.target_context)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                partial.write_bytes(hashlib.sha256(payload).digest() + payload)


def _read(path: Path) -> bytes:
    """What a file holds after its checksum, or nothing if it is missing or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(content[_CHECKSUM_BYTES:]).digest() == content[:_CHECKSUM_BYTES]:
            return content[_CHECKSUM_BYTES:]
    return b""


def _short_digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _reachable_source_digest(function: Callable[..., Any]) -> str:
    """A hash of the function's own module and of every engine module that it imports, directly or not."""
    sources = {function.__module__: inspect.getfile(function)}
    waiting = [*function.__globals__.values(), *(cell.cell_contents for cell in function.__closure__ or ())]
    while waiting:
        item = waiting.pop()
        module = inspect.getmodule(item) if callable(item) or inspect.ismodule(item) else None
        if module and module.__name__.startswith("bfviz.engine.") and module.__name__ not in sources:
            sources[module.__name__] = str(module.__file__)
            if not hasattr(module, "__path__"):  # A package's members depend on what happens to be imported.
                waiting += vars(module).values()
    text = b"".join(Path(file).read_bytes() for _, file in sorted(sources.items()))
    return hashlib.sha256(function.__module__.encode() + text).hexdigest()
