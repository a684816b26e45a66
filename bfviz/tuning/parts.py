"""Running the parts of a comparison or a sweep: one model, fitted under several priors."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Real
from threading import Event
from typing import Any

from bfviz.data import Prepared
from bfviz.errors import InputError
from bfviz.executors import Progress, run_all
from bfviz.fitting import prepared_for
from bfviz.result import Result, Run
from bfviz.settings import Settings

Watcher = Callable[[float], bool]  # It gets the share done of one run, and says whether to stop.


def watcher(progress: Progress | None, stop: Event | None, text: str, start: float = 0, width: float = 0) -> Watcher:
    """For a run that takes `width` of all the work, from `start` on."""

    def watch(share: float) -> bool:
        if progress:
            progress(start + width * share, text)
        return bool(stop and stop.is_set())

    return watch


def check_patience(patience: float) -> None:
    if not (isinstance(patience, Real) and patience > 0):
        raise InputError(f"patience cannot be {patience!r}. Use a number of seconds above 0.")


def tunable(data: Any, patience: float, options: Mapping[str, Any], watch: Watcher) -> tuple[Prepared, Settings, str]:
    """The data and settings with the model fixed, so that only the prior differs between runs, and why that model."""
    check_patience(patience)
    prepared, settings = prepared_for(data, options)
    if not (model := settings.model_spec).takes_prior:
        raise InputError(f"{model.title} has its own prior, so there is no scale to vary. Choose another model.")
    pilot = Run(prepared, replace(settings, seconds=None, updates=None))
    if not pilot.history.choosing:
        return prepared, settings, pilot.history.choice
    while pilot.history.choosing:
        pilot.advance()
        if watch(0):
            raise KeyboardInterrupt
    chosen = pilot.result(resumable=False)
    return chosen.data, replace(chosen.held_settings, seconds=settings.seconds, updates=settings.updates), chosen.choice


def finish(run: Run, patience: float, watch: Watcher | None, resumable: bool = False) -> Result | None:
    """Spend the run's budget, or return None if stopped. With no budget, it has `patience` seconds to converge."""
    budgeted, began = run.settings.seconds or run.settings.updates or run.settings.runs, run.elapsed
    while True:
        run.advance()
        waited = 0 if budgeted else (run.elapsed - began) / patience
        stopped = watch and watch(min(max(run.fraction, waited), 1))
        if run.done or waited >= 1:
            return run.result(resumable=resumable)
        if stopped:
            return None


def run_parts(
    function: Callable[..., Result | None],
    tasks: Mapping[str, tuple],
    executor: Executor | None,
    progress: Progress | None,
    stop: Event | None,
) -> dict[str, Result]:
    """`function(*task, watcher)` for each task by its label, of those that are done before `stop` is set.

    Without an executor they take turns, as each spreads its chains over the cores.
    """
    results: list[Result | None] = []
    if executor:
        tell = progress or (lambda _share, _text: None)
        unwatched = [(*task, None) for task in tasks.values()]
        results = run_all(
            executor, function, unwatched, lambda done: tell(done / len(tasks), f"{done} runs done"), stop
        )
    else:
        for number, (label, task) in enumerate(tasks.items()):
            watch = watcher(progress, stop, label, number / len(tasks), 1 / len(tasks))
            results.append(None if stop and stop.is_set() else function(*task, watch))
    if not any(results):
        raise KeyboardInterrupt
    return {label: result for label, result in zip(tasks, results, strict=True) if result}
