"""A clock that stands still while numba compiles, so that compilation stays out of every budget."""

import threading
import time

from numba.core import event


class _Compilation(event.Listener):
    """Adds up the time in which any thread is compiling a kernel, loading one, or waiting to."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._began = self._total = 0.0

    def on_start(self, _event: event.Event) -> None:
        with self._lock:
            if self._depth == 0:
                self._began = time.perf_counter()
            self._depth += 1

    def on_end(self, _event: event.Event) -> None:
        with self._lock:
            if self._depth == 1:
                self._total += time.perf_counter() - self._began
            self._depth = max(self._depth - 1, 0)  # It may have begun before anything was listening.

    def other_seconds(self) -> float:
        with self._lock:
            return (self._began if self._depth else time.perf_counter()) - self._total


_compilation = _Compilation()
event.register("numba:compiler_lock", _compilation)


def working_seconds() -> float:
    """Like `time.perf_counter`, less all the time spent compiling."""
    return _compilation.other_seconds()
