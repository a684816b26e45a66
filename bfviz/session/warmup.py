"""Compilation and slow imports, started once a process so that the first page need not wait for them."""

import math
import threading
import time
from functools import cache
from importlib import import_module

from bfviz.session.jobs import Job, explained, in_background

LOADING_SECONDS = 2.0

compilation = Job("Getting the sampler ready, which is slow only on the first launch")
statistics_ready = threading.Event()  # Bayes factors can be computed without blocking the page.
_slow_after = math.inf


@cache
def begin(modules: tuple[str, ...]) -> None:
    """Start, if nothing has yet. The `modules` are imported last."""
    in_background(lambda: _warm(modules))


def compiling() -> bool:
    """Whether it has gone on for longer than loading code that was compiled earlier takes."""
    return time.monotonic() > _slow_after


def _warm(modules: tuple[str, ...]) -> None:
    global _slow_after
    _slow_after = time.monotonic() + LOADING_SECONDS
    try:
        import_module("bfviz.priors").log_bayes_factor(1.0, 1, 100)
        import_module("bfviz.tuning.implications")
        statistics_ready.set()
        import_module("bfviz.fitting").compile_kernels(compilation.report)
        _slow_after = math.inf
        for name in modules:
            import_module(name)
    except Exception as error:  # A run meets the same error, and shows it on its page.
        explained(error)
    finally:
        statistics_ready.set()
        _slow_after = math.inf
