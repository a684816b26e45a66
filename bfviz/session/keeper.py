"""Keeping one run in the library as it goes on."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bfviz.errors import InputError
from bfviz.session.jobs import explained
from bfviz.session.library import KeptRun, Library, Look

if TYPE_CHECKING:
    from bfviz.result import Result

# A run is kept after this much sampling, and again each time that it has had as much more. With the time that
# snapshots and writing take, a crash then costs under 30 s.
KEEP_SECONDS = 20.0


class Keeper:
    """Its methods return at once, and the library's thread does the writing.

    Parameters
    ----------
    address
        The address of the tab, by which the run is found after a restart.
    describe
        Gives a new line of the library's list for a result.
    warn
        Tells the user that the run could not be written.
    kept
        The line of the list that the run carries on from, if it has one.
    """

    def __init__(
        self,
        library: Library,
        address: str,
        describe: Callable[[Result], KeptRun],
        warn: Callable[[str], None],
        kept: KeptRun | None = None,
    ) -> None:
        self.kept = kept
        self._library, self._address, self._describe, self._warn = library, address, describe, warn
        self._look: Look = {}
        self._listed = kept is not None  # whether the run is in the list, or on its way there
        self._warned = False

    def wants(self, seconds: float) -> bool:
        """Whether a run whose estimates rest on this much sampling is kept unasked."""
        return self._library.keeping and (self._listed or seconds >= KEEP_SECONDS)

    def keep(self, result: Result, asked: bool = False) -> Future[None]:
        """Write the run. One that the user has deleted from the list comes back only if they have `asked`."""
        self._listed = True
        return self._library.later(partial(self._write, result, asked))

    def follow(self, look: Look) -> None:
        """Take note of how the run is drawn."""
        if look != self._look:
            self._look = look
            if self._listed and self._library.keeping:
                self._library.later(partial(self._write_look, look))

    def begin_another(self) -> None:
        """Leave the kept run as it is, because the estimates from here on are another prior's."""
        self._listed = False
        self._library.later(partial(setattr, self, "kept", None))

    def _write(self, result: Result, asked: bool) -> None:
        library, now = self._library, time.time()
        library.rescan()
        run = replace(self._describe(result), seconds=result.seconds, saved_at=now, addresses={self._address: now})
        if self.kept:
            listed = library.find(self.kept.key)
            if not listed and not asked:
                return
            # If another tab has written to the line since, this run has parted from that one and gets a new line.
            if listed and listed.saved_at == self.kept.saved_at:
                run = replace(run, key=listed.key, name=listed.name, addresses={**listed.addresses, **run.addresses})
        try:
            if library.keeping:
                library.save(run, result, self._look)
            else:
                library.hold(run, result, self._look)
            self.kept, self._warned = run, False
        except Exception as error:
            self._hold_instead(run, result, explained(error), asked)

    def _hold_instead(self, run: KeptRun, result: Result, cause: str, asked: bool) -> None:
        advice = "Make room, such as on the Runs page, or use Save run on the Export page."
        with suppress(InputError):
            self._library.hold(run, result, self._look)
            self.kept, advice = run, f"It stays in memory until bfviz stops. {advice}"
        if asked or not self._warned:
            self._warned = True
            self._warn(f"The run could not be kept on disk. {cause} {advice}")

    def _write_look(self, look: Look) -> None:
        listed = self.kept and self._library.find(self.kept.key)
        if look is self._look and self.kept and listed and listed.saved_at == self.kept.saved_at:
            with suppress(OSError):  # The run itself is safe, and its next writing reports a full disk.
                self._library.amend(listed.key, look, addresses={**listed.addresses, self._address: time.time()})
