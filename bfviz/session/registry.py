"""The sessions of this server by their addresses, so that a reload finds its run, even after a restart."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from bfviz.examples import EXAMPLES
from bfviz.session.jobs import logger
from bfviz.session.keeper import KEEP_SECONDS
from bfviz.session.library import Library
from bfviz.session.session import Session
from bfviz.session.sources import Source
from bfviz.settings import Settings

MAX_ABANDONED = 8  # sessions without a tab that stay in memory
FIRST_READ_SECONDS = 0.5  # that a new page waits for its data, so as not to flash an empty state

S = TypeVar("S", bound=Session)


class Registry(Generic[S]):
    """`make(library=...)` gives a new session. New tabs open on `source`, by default the first example."""

    def __init__(
        self, make: Callable[..., S], library: Library, source: Source | None = None, settings: Settings | None = None
    ) -> None:
        self.library = library
        self.sessions: dict[str, S] = {}
        self._make, self._settings = make, settings
        self._source = source or Source.of_example(next(iter(EXAMPLES)))

    def find(self, address: str) -> S:
        """The session at this address, or one with the run that was kept from it, or else a new one."""
        if session := self.sessions.get(address):
            session.seen = time.monotonic()
            return session
        session = self._make(library=self.library)
        if run := address and self.library.at_address(address):
            session.address = address
            reading = session.reopen(run)
            kept_at = time.strftime("%d %b at %H:%M", time.localtime(run.saved_at))
            session.say(f"This is the last run that was kept from this address, as it stood on {kept_at}.")
        else:
            reading = session.open(self._source, self._settings)
            if address:
                session.say("No run was kept from this address, so this is a new one. The Runs page lists the others.")
        reading.thread.join(FIRST_READ_SECONDS)
        return self.add(session)

    def add(self, session: S) -> S:
        self.sessions[session.address] = session
        session.seen = time.monotonic()
        idle = [other for other in self.sessions.values() if other.abandoned]
        idle.sort(key=lambda other: (_unkept_seconds(other), other.seen))
        for other in idle[:-MAX_ABANDONED]:
            if _unkept_seconds(other) >= KEEP_SECONDS:
                logger.warning("To save memory, bfviz has dropped a closed tab's run on %s.", other.origin().name)
            self.sessions.pop(other.address).close()
        return session

    def close(self) -> None:
        """End every session, and wait until each run that is kept has been written as it stands."""
        sessions = list(self.sessions.values())
        keeping = [session.runner for session in sessions if session.runner and session.runner.is_kept]
        for session in sessions:
            session.close()
        for runner in keeping:
            runner.thread.join()
        self.library.flush()


def _unkept_seconds(session: Session) -> float:
    result, kept = session.result, session.kept_run
    return result.seconds - (kept.seconds if kept else 0.0) if result else 0.0
