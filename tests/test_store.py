"""The dashboard's store and the thread behind it, without a browser."""

import errno
import gc
import threading
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bfviz
from bfviz.errors import InputError
from bfviz.run import Run
from bfviz.views import registry, runner, upload
from bfviz.views import store as stores
from bfviz.views.sources import Source
from bfviz.views.store import Store


def until(condition):
    deadline = time.monotonic() + 120  # covers a first compilation
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def chain(names="abcd", rows=200):
    values = np.random.default_rng(1).normal(size=(rows, len(names))).cumsum(axis=1)
    return pd.DataFrame(values, columns=list(names))


def running(store):
    store.start()
    until(lambda: store.result or store.message)
    assert store.message is None
    return store


@pytest.fixture(autouse=True)
def short_chunks(monkeypatch):
    monkeypatch.setattr(runner, "CHUNK_SECONDS", 0.005)
    monkeypatch.setattr(runner, "SNAPSHOT_SECONDS", 0.01)


@pytest.fixture
def opened(tmp_path):
    made = []

    def make(frame=None):
        path = tmp_path / f"table{len(made)}.csv"
        (chain() if frame is None else frame).to_csv(path, index=False)
        made.append(Store())
        made[-1].open(Source(path)).thread.join()
        return made[-1]

    yield make
    for store in made:
        store.close()


def test_a_run_goes_on_past_convergence_until_it_is_paused(opened):
    store = running(opened())
    until(lambda: store.result.converged)
    reached = store.result.updates
    until(lambda: store.result.updates > reached)
    store.pause()
    stopped = store.snapshot().updates
    time.sleep(0.05)
    assert (store.state, store.snapshot().updates, store.result.updates) == ("paused", stopped, stopped)
    assert set(store.positions) == set("abcd")


def test_a_budget_gives_what_fit_gives_and_start_carries_on(opened):
    store = opened()
    store.configure(updates=40_000, seed=3)
    running(store)
    until(lambda: store.state == "paused")
    pd.testing.assert_frame_equal(store.result.edges, bfviz.fit(store.data, updates=40_000, seed=3).edges)
    store.start()
    until(lambda: store.result.updates > 100_000)


def test_a_new_prior_keeps_the_run_and_a_new_model_does_not(opened):
    store = running(opened())
    first = store.runner
    store.configure(prior="mom", scale=0.05)
    until(lambda: store.result.settings.prior == "mom")
    assert store.runner is first and store.result.scale == 0.05
    store.configure(max_clique=2)
    until(lambda: store.result)
    assert store.runner is not first and store.result.settings.max_clique == 2
    first.thread.join()


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["start", "pause", "reset", "local", "mom", "imom", "levels", "wait"]), max_size=25))
def test_any_fast_clicking_ends_in_the_run_last_asked_for(opened, clicks):
    store, prior, levels = opened(), "local", "auto"
    for click in clicks:
        if click in ("start", "pause", "reset"):
            getattr(store, click)()
        elif click == "levels":
            store.configure(levels=(levels := 3 if levels != 3 else 2))
        elif click == "wait":
            time.sleep(0.01)
        else:
            store.configure(prior=(prior := click))
    store.start()
    until(lambda: not store.jobs and (result := store.result) and result.settings.prior == prior)
    assert store.message is None and store.state == "running"
    assert store.result.data is store.data and store.data.levels.max() == (3 if levels == 3 else 2)
    store.close()
    until(lambda: not any(thread.name == "bfviz-run" for thread in threading.enumerate()))


def test_a_bad_file_or_option_keeps_the_data_and_the_run(opened, tmp_path):
    store = running(opened())
    data, first, before = store.data, store.runner, store.settings
    (tmp_path / "bad.csv").write_bytes(b"\0\1\2" * 100)
    (tmp_path / "bad.bfviz").write_text("not a run")
    for name in ("bad.csv", "bad.bfviz"):
        store.open(Source(tmp_path / name)).thread.join()
        assert name in store.message[0]
    store.configure(variables=["nothing", "known"])
    until(lambda: not store.jobs)
    assert "nothing" in store.message[0]
    assert (store.data, store.runner, store.settings, store.state) == (data, first, before, "running")


def test_an_edge_that_cannot_be_required_keeps_the_run(opened):
    store = running(opened())
    with pytest.raises(InputError, match="typo"):
        store.configure(required=[("a", "typo")])
    assert store.result and store.settings.required == ()


def test_a_new_file_ends_the_old_run_and_drops_what_was_chosen_for_it(opened, tmp_path):
    store = opened()
    store.open(Source.of_example("figure6")).thread.join()
    store.configure(prior="imom", forbidden=[("x1", "x2")])
    old = running(store).runner
    chain("wxyz").to_csv(tmp_path / "new.csv", index=False)
    store.open(Source(tmp_path / "new.csv")).thread.join()
    old.thread.join()
    assert (store.state, store.result, store.data.names) == ("ready", None, list("wxyz"))
    assert store.settings.changed() == {"prior": "imom"}


@pytest.mark.parametrize("read_first", [False, True])
def test_start_during_an_upload_runs_the_new_data(opened, tmp_path, read_first):
    store = opened()
    chain("wxyz").to_csv(tmp_path / "new.csv", index=False)
    uploading = store.track("upload", "Uploading")
    store.start()
    reading = store.open(Source(tmp_path / "new.csv"))
    if read_first:
        reading.thread.join()
    store.untrack(uploading)
    until(lambda: store.result)
    assert store.result.data.names == list("wxyz")


def test_an_error_in_the_sampler_is_shown_and_the_last_result_stays(opened, monkeypatch):
    store = running(opened())
    monkeypatch.setattr(Run, "advance", lambda *_: 1 / 0)
    until(lambda: store.message)
    assert "ZeroDivisionError" in store.message[0] and store.state == "paused" and store.result
    monkeypatch.undo()
    assert running(store).state == "running"


def test_an_abandoned_run_pauses_and_its_jobs_end(opened):
    store = running(opened())
    job = store.launch("work", "Working", lambda job: until(lambda: job.report(0.5)))
    store.seen = time.monotonic() - 2 * stores.ABANDONED_SECONDS
    until(lambda: store.state == "paused")
    job.thread.join()
    assert store.result and not store.jobs and "work" not in store.kept


def test_runs_past_the_limit_are_refused_until_one_pauses(opened, monkeypatch):
    gc.collect()
    monkeypatch.setattr(stores, "MAX_RUNS", stores.running() + 1)
    first, second = running(opened()), opened()
    for action in (second.start, lambda: second.launch("work", "Working", print)):
        with pytest.raises(InputError, match="limit"):
            action()
    first.pause()
    assert running(second).state == "running"


def test_a_saved_run_resumes_with_its_dragged_positions(opened, tmp_path):
    store = running(opened())
    store.move({"a": (7.0, 8.0)})
    saved = store.snapshot()
    saved.save(tmp_path / "run.bfviz")
    other = opened(chain("wxyz"))
    other.open(Source(tmp_path / "run.bfviz")).thread.join()
    assert (other.state, other.result.updates, other.positions["a"]) == ("paused", saved.updates, (7.0, 8.0))
    with pytest.raises(InputError, match="original file"):
        other.configure(levels=3)
    other.configure(prior="mom")
    other.start()
    until(lambda: other.result.updates > saved.updates)
    assert (other.result.settings.prior, other.positions["a"]) == ("mom", (7.0, 8.0))


def test_a_later_job_replaces_an_earlier_one():
    store, go = Store(), threading.Event()
    slow = store.launch("answer", "Slow", lambda job: go.wait())
    store.launch("answer", "Quick", lambda job: 42).thread.join()
    go.set()
    slow.thread.join()
    assert store.kept == {"answer": 42} and not store.jobs


def test_the_registry_finds_runs_again_and_forgets_the_emptiest_abandoned_ones(opened, monkeypatch):
    monkeypatch.setattr(registry, "MAX_ABANDONED", 1)
    known = registry.Registry()
    worked, idle, watched = known.add(running(opened())), known.add(Store()), known.add(Store())
    for age, key in ((900, worked), (100, idle)):
        known.stores[key].seen -= age
    key, fresh = known.find("../../unknown")
    assert set(known.stores) == {worked, watched, key} and "no longer" in fresh.message[0]
    assert known.find(worked)[1].result


def send(widget, name, *chunks):
    widget._handle_msg({"status": "initializing"})
    for i, chunk in enumerate(chunks):
        event = {"name": name, "data": chunk, "chunk": i + 1, "total_chunks": len(chunks)}
        widget._handle_msg({"status": "upload_event"} | event)
    widget._handle_msg({"status": "finished"})


@pytest.mark.parametrize("name", ["a.csv", "../../a.csv", "/etc/a.csv", "C:\\data\\a.csv"])
def test_an_upload_stays_in_its_own_folder_and_goes_with_it(name):
    received = []
    send(upload.Upload(Store(), "Upload", received.append), name, b"a,b\n", b"1,2\n")
    [path] = received[0]
    assert (path.name, path.read_bytes()) == ("a.csv", b"a,b\n1,2\n") and path.parent.name.startswith("bfviz-")
    received.clear()
    assert not path.parent.exists()


def test_an_empty_or_oversized_upload_and_a_full_disk_each_get_a_message(monkeypatch):
    store, received = Store(), []
    widget = upload.Upload(store, "Upload", received.append)
    send(widget, "a.csv")
    assert "empty" in store.message[0]
    monkeypatch.setattr(upload, "MAX_FILE_BYTES", 10)
    send(widget, "a.csv", b"123456", b"123456", b"123456")
    assert "An upload can hold" in store.message[0]

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(upload.UploadedFiles, "write", full)
    send(widget, "a.csv", b"1")
    assert "No space left" in store.message[0] and not received and not store.jobs
