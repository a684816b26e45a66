"""A tab's session and the thread behind it, without a browser."""

import gc
import threading
import time

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bfviz
from bfviz.engine.mcmc import sampler
from bfviz.errors import InputError
from bfviz.session import registry, runner, workspace
from bfviz.session.library import Library
from bfviz.session.positions import LiveLayout
from bfviz.session.sources import Source
from bfviz.views.store import Store
from tests.session.helpers import PLAIN, chain, running, until

pytestmark = pytest.mark.slow
WORK = workspace.Slot("work")


def test_a_run_goes_on_past_convergence_until_it_is_paused(opened):
    store = running(opened())
    until(lambda: store.result.converged)
    reached = store.result.updates
    until(lambda: store.result.updates > reached)
    store.pause()
    until(lambda: store.state == "paused")
    stopped = store.result.updates
    time.sleep(0.05)
    assert (store.state, store.snapshot().updates, store.result.updates) == ("paused", stopped, stopped)
    assert set(store.positions) == set("abcd")


def test_a_run_is_not_called_paused_until_its_last_result_is_out(opened, monkeypatch):
    store, go = running(opened()), threading.Event()
    place = LiveLayout.place
    monkeypatch.setattr(LiveLayout, "place", lambda *given: go.wait() and place(*given))
    store.pause()
    assert store.state == "pausing"
    store.start()
    assert store.state == "running"
    store.pause()
    go.set()
    until(lambda: store.state == "paused")
    assert store.result.updates == store.snapshot().updates


def test_a_budget_gives_what_fit_gives_and_start_carries_on(opened):
    store = opened()
    store.configure(updates=40_000, seed=3)
    running(store)
    until(lambda: store.state == "paused")
    pd.testing.assert_frame_equal(store.snapshot().edges, bfviz.fit(store.data, updates=40_000, seed=3, **PLAIN).edges)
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
    assert (store.settings.prior, store.settings.forbidden, store.settings.graph_prior) == ("imom", (), "sparse")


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


@pytest.mark.parametrize("checkpoint", [False, True])
def test_an_error_in_a_chains_thread_is_shown_and_the_run_is_kept(opened, monkeypatch, checkpoint):
    monkeypatch.setattr(runner, "KEEP_SECONDS", 0.05 if checkpoint else 1e9)
    store = running(opened())
    until(lambda: store.runner.checkpoint or not checkpoint)
    with monkeypatch.context() as broken:
        broken.setattr(sampler, "_advance", lambda *_: 1 / 0)
        until(lambda: store.message)
    assert "ZeroDivisionError" in store.message[0] and store.state == "paused" and len(store.result.edges)
    assert ("checkpoint" in store.message[0]) == (store.snapshot().state is not None) == checkpoint
    last = store.result
    store.start()
    until(lambda: store.result is not last)
    assert store.state == "running" and (store.result.updates > last.updates or not checkpoint)


def test_the_tab_last_used_gets_every_frame_and_a_hidden_one_next_to_none(opened, monkeypatch):
    monkeypatch.setattr(runner, "HIDDEN_SECONDS", 1e9)
    gc.collect()
    first, second, third = (running(opened()) for _ in range(3))
    assert [store.pace for store in (first, second, third)] == [3, 3, 1]
    first.configure(prior="mom")
    assert not second.attend(connected=True, hidden=True)
    assert (first.pace, third.pace) == (1, 2)
    reached = second.snapshot().updates
    shown = second.result
    until(lambda: second.snapshot().updates > reached + 50_000)
    assert second.result is shown
    assert second.attend(connected=True, hidden=False) and second.pace == 1
    until(lambda: second.result is not shown)


@pytest.mark.parametrize("work", ["run", "job"])
def test_work_in_a_closed_tab_stops_and_says_so(opened, work):
    store = running(opened()) if work == "run" else opened()
    if work == "job":
        store.launch(WORK, "Sweeping", lambda job: until(lambda: job.report(0.5)))
    store.seen = time.monotonic() - 2 * workspace.ABANDONED_SECONDS
    until(lambda: store.state in ("ready", "paused") and not store.jobs)
    assert "this tab was closed" in store.message[0] and not store.kept and bool(store.result) == (work == "run")


def test_runs_past_the_limit_are_refused_until_one_pauses(opened, monkeypatch):
    gc.collect()
    monkeypatch.setattr(workspace, "MAX_RUNS", workspace.running() + 1)
    first, second = running(opened()), opened()
    for action in (second.start, lambda: second.launch(WORK, "Working", print)):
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
    slow = store.launch(WORK, "Slow", lambda job: go.wait())
    store.launch(WORK, "Quick", lambda job: 42).thread.join()
    go.set()
    slow.thread.join()
    assert store.kept == {WORK: 42} and not store.jobs


def test_the_registry_finds_runs_again_and_forgets_the_emptiest_abandoned_ones(opened, monkeypatch):
    monkeypatch.setattr(registry, "MAX_ABANDONED", 1)
    known = registry.Registry(Store, Library())
    worked, idle, watched = known.add(running(opened())), known.add(Store()), known.add(Store())
    worked.seen -= 900
    idle.seen -= 100
    fresh = known.find("../../unknown")
    assert set(known.sessions.values()) == {worked, watched, fresh} and "No run was kept" in fresh.message.text
    assert known.find(worked.address) is worked
