"""The library of runs, and what a session puts in it."""

import errno
from pathlib import Path

import pytest

from bfviz.session import keeper, library, runner
from bfviz.session.library import Library
from bfviz.session.registry import Registry
from bfviz.views.store import Store
from tests.session.helpers import idle, paused, running, until

pytestmark = pytest.mark.slow


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """A library that takes a run after a moment's sampling."""
    for module in (keeper, runner):
        monkeypatch.setattr(module, "KEEP_SECONDS", 0.05)
    return Library(tmp_path / "runs")


def long_run(store):
    until(lambda: running(store).result.seconds > 0.1)
    return paused(store)


def test_a_short_run_is_written_only_when_asked(opened, tmp_path):
    store = paused(running(opened(library=Library(tmp_path / "runs"))))
    assert not (tmp_path / "runs").exists()
    store.keep_run()
    store.library.flush()
    assert len(Library(tmp_path / "runs").runs) == 1


def test_a_run_comes_back_at_its_address_as_it_was_drawn(opened, runs):
    store = long_run(opened(library=runs))
    store.threshold, store.groups = 0.8, {"a": "first"}
    store.move({"a": (7.0, 8.0)})
    store.attend(connected=True, hidden=False)
    runs.flush()
    found = idle(Registry(Store, Library(runs.folder)).find(store.address))
    assert (found.state, found.result.updates) == ("paused", store.result.updates)
    assert (found.threshold, found.groups, found.positions) == (0.8, {"a": "first"}, store.positions)


@pytest.mark.parametrize("change", [{"prior": "mom"}, {"max_clique": 3}])
def test_a_run_that_is_replaced_stays_in_the_list(opened, runs, change):
    store = long_run(opened(library=runs))
    [first] = runs.runs
    store.configure(**change)
    store.start()
    until(lambda: len(runs.runs) == 2)
    assert runs.open(runs.find(first.key))[0].settings.changed().keys().isdisjoint(change)


def test_the_switch_keeps_nothing_on_disk_also_after_a_restart(opened, runs):
    runs.switch(False)
    store = long_run(opened(library=Library(runs.folder)))
    store.keep_run()
    store.library.flush()
    assert len(store.runs) == 1 and not list(runs.folder.rglob("*.bfviz"))


@pytest.mark.parametrize("cause", ["No space left", "would pass their limit"])
def test_without_room_there_is_a_message_the_run_goes_on_and_no_other_is_dropped(opened, runs, monkeypatch, cause):
    earlier = long_run(opened(library=runs)).kept_run

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = opened(library=runs)
    if cause == "No space left":
        monkeypatch.setattr(Path, "write_bytes", full)
    else:
        monkeypatch.setattr(library, "MAX_BYTES", earlier.size + 1)
    store.start()
    until(lambda: store.message)
    reached = store.snapshot().updates
    until(lambda: store.result.updates > reached)
    assert cause in store.message.text and store.state == "running" and not runs.on_disk(store.kept_run)
    assert [path.name for path in runs.folder.iterdir()] == [earlier.key]


def test_a_damaged_run_gets_a_message_and_a_stranger_s_folder_is_left_alone(opened, runs):
    store = long_run(opened(library=runs))
    [run] = runs.runs
    for name in ("run.bfviz", "about.json"):
        (runs.folder / run.key / name).write_text("{")
    (runs.folder / "notes").mkdir()
    runs.rescan()
    store.reopen(*runs.runs).thread.join()
    assert store.message.kind == "error" and store.result
    runs.delete("notes")
    assert (runs.folder / "notes").exists()
