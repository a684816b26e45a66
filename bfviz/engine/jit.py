"""How bfviz compiles: `kernel` for what Python calls, `helper` and `inline` for what kernels call.

Compiled code runs without the GIL and without numba's reference counting, which would otherwise cost more than the
sampling itself. So it cannot allocate: callers pass in every array, scratch space included.
"""

import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
THREADS: int = min(numba.config.NUMBA_NUM_THREADS, 8)  # type: ignore[attr-defined]
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def helper(function: F, **options: Any) -> F:
    return register_jitable(**_OPTIONS | options)(function)


def inline(function: F) -> F:
    return helper(function, forceinline=True)


def kernel(function: F, **options: Any) -> F:
    """Compile on first call, and keep the result on disk if there is anywhere to write."""
    compiled = numba.njit(nogil=True, **_OPTIONS | options)(function)
    chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    # numba notices edits to a kernel's own file alone, so the folder is named after all the source that it can reach.
    folder = Path(chosen or platformdirs.user_cache_dir("bfviz")) / _fingerprint(function)
    try:
        numba.config.CACHE_DIR = os.fspath(folder)  # type: ignore[attr-defined]
        compiled.enable_caching()
    except RuntimeError:
        pass  # Nowhere to write: compile in every process.
    finally:
        numba.config.CACHE_DIR = chosen  # type: ignore[attr-defined]
    return compiled


def _fingerprint(function: Callable[..., Any]) -> str:
    files: set[str] = set()
    waiting = [function, *(cell.cell_contents for cell in function.__closure__ or ())]
    while waiting:
        item = waiting.pop()
        module = inspect.getmodule(item) if callable(item) or inspect.ismodule(item) else None
        if module and module.__name__.startswith("bfviz.engine.") and module.__file__ not in files:
            files.add(str(module.__file__))
            waiting += vars(module).values()
    source = b"".join(Path(file).read_bytes() for file in sorted(files))
    return hashlib.sha256(source + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]  # type: ignore[attr-defined]


def _popcount(_typing: Any, word: Any) -> Any:
    return numba.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_popcount)  # the set bits in a 64-bit word
trailing_zeros: Any = numbers.trailing_zeros
