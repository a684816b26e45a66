"""Compilation and slow imports, started once a process so that the first page need not wait for them."""

import threading
import time
from functools import cache
from importlib import import_module

from bfviz.views.jobs import Job, explained, in_background

LOADING_SECONDS = 2.0

compilation = Job("Getting the sampler ready, which is slow only on the first launch")
statistics_ready = threading.Event()  # Bayes factors can be computed without blocking the page.
_finished = threading.Event()


@cache
def begin() -> float:
    """Start, if nothing has yet. Returns the time at which it started."""
    in_background(_warm)
    return time.monotonic()


def compiling() -> bool:
    """Whether it is still going after longer than loading code that was compiled earlier takes."""
    return not _finished.is_set() and time.monotonic() - begin() > LOADING_SECONDS


def _warm() -> None:
    try:
        import_module("bfviz.priors").log_bayes_factor(1.0, 1, 100)
        import_module("bfviz.tuning.implications")
        statistics_ready.set()
        import_module("bfviz.run").compile_kernels(compilation.report)
    except Exception as error:  # A run meets the same error, and shows it on its page.
        explained(error)
    finally:
        statistics_ready.set()
        _finished.set()
