"""A Dask cluster, on loopback, gives what threads give."""

import sys
import time
from contextlib import contextmanager

import pandas as pd
import pytest

import bfviz
from bfviz.cli import main
from bfviz.examples import EXAMPLES
from bfviz.executors import open_executor

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")
STUDY, QUICK = EXAMPLES["snps"].path, {"updates": 100_000, "folds": 3}


def local_cluster(workers):
    quiet = {"dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 50}
    quiet["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **quiet)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as local:
        yield local


@contextmanager
def killer(cluster):
    """A callback that kills a busy worker, the first time that there is one. Its nanny starts another."""
    import psutil

    killed = []
    with distributed.Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        while not all(nanny.worker_address in client.nthreads() for nanny in cluster.workers.values()):
            time.sleep(0.05)  # A nanny learns of the worker that it restarted after the scheduler does.

        def kill(*_):
            pids = {nanny.worker_address: nanny.pid for nanny in cluster.workers.values()}
            busy = [address for address, tasks in client.processing().items() if tasks and address in pids]
            if busy and not killed:
                psutil.Process(pids[busy[0]]).kill()
                killed.append(busy[0])
            return bool(killed)

        yield kill
    assert killed


@pytest.mark.parametrize("ancestry", ["auto", "3"])
def test_the_command_gives_the_same_files_on_a_cluster(cluster, tmp_path, ancestry):
    words = ["snp", str(STUDY), "--ancestry", ancestry, "--folds", "3", "--updates", "100000", "--out"]
    assert main([*words, str(tmp_path / "threads")]) == 0
    assert main([*words, str(tmp_path / "dask"), "--scheduler", cluster.scheduler_address]) == 0
    for file in (tmp_path / "threads").glob("*.csv"):
        assert file.read_bytes() == (tmp_path / "dask" / file.name).read_bytes()
    assert cluster.scheduler.n_tasks >= 22 + 4


def test_an_analysis_survives_the_loss_of_a_worker(cluster):
    expected = bfviz.analyse_snps(STUDY, **QUICK)
    with killer(cluster) as kill, open_executor(cluster.scheduler_address) as executor:
        found = bfviz.analyse_snps(STUDY, executor=executor, progress=kill, **QUICK)
    pd.testing.assert_frame_equal(found.snps, expected.snps)
    pd.testing.assert_frame_equal(found.assessment.probabilities, expected.assessment.probabilities)
    pd.testing.assert_frame_equal(found.result.edges, expected.result.edges)


@pytest.mark.parametrize("options", [{"updates": 400_000}, {"published": True, "runs": 4, "cycles": 2}])
def test_a_fit_survives_the_loss_of_a_worker(cluster, options):
    data = EXAMPLES["figure6"].load()
    expected = bfviz.fit(data, **options)
    with killer(cluster) as kill, open_executor(cluster.scheduler_address) as executor:
        submit = executor.submit

        def submit_and_kill(*task):
            future = submit(*task)
            while not (kill() or future.done()):
                pass
            future.result(timeout=120)  # Dask waits for ever on a chain that cannot be unpickled.
            return future

        executor.submit = submit_and_kill
        found = bfviz.fit(data, executor=executor, **options)
    pd.testing.assert_frame_equal(found.edges, expected.edges)


def test_workers_with_another_version_are_refused(cluster, monkeypatch):
    monkeypatch.setattr("bfviz.executors.__version__", "0.0.1")
    with pytest.raises(bfviz.InputError, match="bfviz 0.0.1"), open_executor(cluster.scheduler_address):
        pass


def test_a_scheduler_without_workers_is_refused(monkeypatch):
    monkeypatch.setattr("bfviz.executors.WORKER_SECONDS", 0.2)
    with local_cluster(0) as idle, pytest.raises(bfviz.InputError, match="no workers"):
        open_executor(idle.scheduler_address).__enter__()


def test_a_bad_address_or_no_dask_is_a_clear_error(monkeypatch):
    with pytest.raises(bfviz.InputError, match="No Dask scheduler"), open_executor("nonsense://"):
        pass
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(bfviz.InputError, match=r"dask\[distributed\]"), open_executor("nonsense://"):
        pass
