"""Compilation and slow imports, started once a process so that the first page need not wait for them."""

import math
import threading
import time
from functools import cache, partial
from importlib import import_module

from bfviz.session.jobs import Job, explained, in_background
from bfviz.session.workspace import running

LOADING_SECONDS = 2.0
IDLE_POLL_SECONDS = 0.5

compilation = Job("Compiling the sampler, on the first launch only")
statistics_ready = threading.Event()  # Bayes factors can be computed without blocking the page.
_slow_after = math.inf


@cache
def begin(modules: tuple[str, ...]) -> None:
    """Start, if nothing has yet. The `modules` are imported once the first kernels are ready."""
    in_background(lambda: _warm(modules))


def compiling() -> bool:
    """Whether it has gone on for longer than loading code that was compiled earlier takes."""
    return time.monotonic() > _slow_after


def _between_steps(modules: tuple[str, ...], share: float, _text: str) -> None:
    """The first step compiles what most data need. The rest waits until nothing is at work, so as to slow no run."""
    global _slow_after
    if share > 0:
        _slow_after = math.inf
        for name in modules:
            import_module(name)
        while running():
            time.sleep(IDLE_POLL_SECONDS)


def _warm(modules: tuple[str, ...]) -> None:
    global _slow_after
    _slow_after = time.monotonic() + LOADING_SECONDS
    try:
        import_module("bfviz.priors").log_bayes_factor(1.0, 1, 100)
        import_module("bfviz.tuning.implications")
        statistics_ready.set()
        import_module("bfviz.fitting").compile_kernels(partial(_between_steps, modules))
    except Exception as error:  # A run meets the same error, and shows it on its page.
        explained(error)
    finally:
        statistics_ready.set()
        _slow_after = math.inf
