"""Where work runs: on this machine's threads, or on a Dask cluster, behind one `Executor`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from threading import Event
from typing import Any

from bfviz import __version__
from bfviz.errors import InputError
from bfviz.settings import cores

CONNECT_SECONDS = 10
WORKER_SECONDS = 120  # a cluster may still be starting them
STOP_SECONDS = 0.2  # between looks at whether to stop
Progress = Callable[[float, str], None]  # gets the share done and what is running, and may raise to cancel


@contextmanager
def open_executor(scheduler: str | None = None) -> Iterator[Executor]:
    """One thread a core, or the Dask cluster whose scheduler is at the address `scheduler`."""
    if scheduler is None:
        with ThreadPoolExecutor(cores()) as threads:
            yield threads
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` prints."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {scheduler!r} has no workers. Start some with `dask worker`.") from None
        # Dask waits for ever on work that a worker cannot unpickle.
        versions = client.run(lambda: import_module("bfviz").__version__, on_error="return")
        if any(found != __version__ for found in versions.values()):
            raise InputError(f"Not every Dask worker has bfviz {__version__}. Install that version on them all.")
        yield client.get_executor(pure=False)


def run_all(
    executor: Executor,
    function: Callable[..., Any],
    tasks: Sequence[tuple],
    finished: Callable[[int], None],
    stop: Event | None = None,
) -> list[Any]:
    """`function(*task)` for each task, in order. `finished` gets the count done so far, and may raise to cancel.

    Once `stop` is set it returns without waiting, with None for each task that is not done.
    """
    futures = [executor.submit(function, *task) for task in tasks]
    pending, count = set(futures), 0
    try:
        while pending and not (stop and stop.is_set()):
            done, pending = wait(pending, STOP_SECONDS, FIRST_COMPLETED)
            for future in done:
                future.result()
                count += 1
                finished(count)
        return [None if future in pending else future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
