"""Where work runs: on this machine's threads, or on a Dask cluster, behind one `Executor`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any

from bfviz.errors import InputError
from bfviz.settings import cores

CONNECT_SECONDS = 10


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
        raise InputError("A scheduler needs Dask. Install it with: pip install 'bfviz[dask]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` prints."
        ) from None
    with client:
        yield client.get_executor(pure=False)


def run_all(
    executor: Executor, function: Callable[..., Any], tasks: Sequence[tuple], finished: Callable[[int], None]
) -> list[Any]:
    """`function(*task)` for each task, in order. `finished` gets the count done so far, and may raise to cancel."""
    futures = [executor.submit(function, *task) for task in tasks]
    try:
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            finished(count)
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
