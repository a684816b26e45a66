"""The stores of this server by the id in their address, so that a reload finds its run again."""

import secrets
import time

from bfviz.examples import EXAMPLES
from bfviz.session.jobs import logger
from bfviz.session.runner import LONG_SECONDS
from bfviz.session.sources import Source
from bfviz.settings import Settings
from bfviz.views.status import run_in_words
from bfviz.views.store import Store

MAX_ABANDONED = 8  # stores without a tab that stay in memory
FIRST_READ_SECONDS = 0.5


class Registry:
    """New tabs open on `source`, by default the first example."""

    def __init__(self, source: Source | None = None, settings: Settings | None = None) -> None:
        self.source = source or Source.of_example(next(iter(EXAMPLES)))
        self.settings = settings
        self.stores: dict[str, Store] = {}

    def find(self, key: str) -> tuple[str, Store]:
        """The store with this id, or a new one with a new id."""
        if key not in self.stores:
            store = Store()
            reading = store.open(self.source, self.settings)
            if key:
                store.say("The run at this address is no longer on the server, so this is a new one.")
            reading.thread.join(FIRST_READ_SECONDS)
            key = self.add(store)
        self.stores[key].seen = time.monotonic()
        return key, self.stores[key]

    def add(self, store: Store) -> str:
        key = secrets.token_urlsafe(9)
        self.stores[key] = store
        store.seen = time.monotonic()
        idle = [name for name, other in self.stores.items() if other.abandoned]
        idle.sort(key=lambda name: (self.stores[name].unsaved, self.stores[name].seen))
        for name in idle[:-MAX_ABANDONED]:
            if lost := self.unsaved().get(name):
                logger.warning("To save memory, bfviz has dropped the shortest unsaved run of a closed tab: %s.", lost)
            self.stores.pop(name).close()
        return key

    def unsaved(self) -> dict[str, str]:
        """The long runs that exist only in this server's memory, in words, by id."""
        found = {key: store.result for key, store in self.stores.items() if store.unsaved >= LONG_SECONDS}
        return {key: run_in_words(result) for key, result in found.items() if result}


default = Registry()
