import pytest

from bfviz.session import runner
from bfviz.session.sources import Source
from bfviz.settings import Settings
from bfviz.views.store import Store
from tests.session.helpers import PLAIN, chain, idle


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Makes stores that have a table open. Their runs work in short chunks."""
    monkeypatch.setattr(runner, "CHUNK_SECONDS", 0.005)
    monkeypatch.setattr(runner, "SNAPSHOT_SECONDS", 0.01)
    made = []

    def make(frame=None, library=None, options=PLAIN):
        path = tmp_path / f"table{len(made)}.csv"
        (chain() if frame is None else frame).to_csv(path, index=False)
        made.append(Store(library=library))
        made[-1].open(Source(path), Settings(**options))
        return idle(made[-1])

    yield make
    for store in made:
        store.close()
