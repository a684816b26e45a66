"""Work done off the page's thread, with progress. No thread of the dashboard holds up an exit."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from typing import Any

from bfviz.errors import InputError
from bfviz.session.words import refusal

logger = logging.getLogger("bfviz")


class Cancelled(Exception):
    """Raised inside a job whose result nobody wants any more."""


class Job:
    """One piece of background work. The work receives the job, and calls `report` as it goes."""

    thread: threading.Thread

    def __init__(self, label: str, abandoned: Callable[[], bool] = lambda: False) -> None:
        self.label = label
        self.fraction: float | None = None
        self.text = ""
        self.cancelled = False
        self._abandoned = abandoned

    def report(self, fraction: float | None = None, text: str = "") -> None:
        """Show progress. Raises `Cancelled` once the job is cancelled or its tab is gone, which ends it quietly."""
        if self.cancelled or self._abandoned():
            raise Cancelled
        self.fraction, self.text = fraction, text

    def cancel(self) -> None:
        self.cancelled = True


def in_background(work: Callable[[], Any], name: str = "bfviz-job") -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True, name=name)
    thread.start()
    return thread


def explained(error: BaseException) -> str:
    """What to tell the user about an error. One that is not theirs is also logged."""
    if isinstance(error, InputError):
        return refusal(error)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Choose fewer variables, or close other runs."
    if isinstance(error, OSError) and error.strerror:
        return f"The system refused: {error.strerror}."
    logger.error("Unexpected error", exc_info=error)
    return f"Something went wrong inside bfviz ({type(error).__name__}: {error}). The server's log has the details."
