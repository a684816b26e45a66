"""How bfviz compiles: `kernel` for what Python calls, `helper` and `inline` for what kernels call.

Compiled code runs without the GIL and without numba's reference counting, which would otherwise cost more than the
sampling itself. So it cannot allocate: callers pass in every array, scratch space included.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, register_jitable

from bfviz.engine.compile_cache import keep_on_disk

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
    keep_on_disk(compiled)
    return compiled


def _popcount(_typing: Any, word: Any) -> Any:
    return numba.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


popcount: Any = intrinsic(_popcount)  # the set bits in a 64-bit word
trailing_zeros: Any = numbers.trailing_zeros
