"""The two ways to a `Result`: fitting a table, and opening a saved run."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import Dataset, Prepared, load, prepare
from bfviz.errors import InputError
from bfviz.result import Progress, Result, Run
from bfviz.runs.saved import read_run
from bfviz.settings import LOAD_OPTIONS, Settings


def fit(data: Any, *, executor: Executor | None = None, progress: Progress | None = None, **options: Any) -> Result:
    """Sample networks for a table, until the chains converge or a budget is spent.

    Parameters
    ----------
    data
        A path, what `bfviz.load` returned, or a DataFrame with a row for each sample.
    executor
        Where the chains run. By default they get a thread each.
    progress
        Called with the run a few times a second. It may return True to stop the run.
    **options
        Those of `Settings`, and for a path those of `bfviz.load`.

    Examples
    --------
    >>> import bfviz
    >>> from bfviz.examples import EXAMPLES
    >>> result = bfviz.fit(EXAMPLES["alarm"].path, prior="mom", seconds=1)
    >>> list(result.edges.columns[:3])
    ['source', 'target', 'probability']
    """
    return Run(*prepared_for(data, options), executor).complete(progress)


def open_run(path: str | os.PathLike[str]) -> Result:
    """The result that `Result.save` wrote, ready to show or to resume.

    Parameters
    ----------
    path
        A saved run from this or any earlier release.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, or comes from a later release.
    """
    return Result.of(read_run(path))


def loaded_for(data: Any, options: Mapping[str, Any]) -> tuple[Dataset | Prepared, Settings]:
    """Check the options, then read `data` if it needs it."""
    reading = {name: value for name, value in options.items() if name in LOAD_OPTIONS}
    settings = Settings.of({name: value for name, value in options.items() if name not in reading})
    if not isinstance(data, Dataset | Prepared):
        return load(data, **reading), settings
    if reading:
        raise InputError(f"These data are already read, so it is too late for {min(reading)}. Give it to bfviz.load.")
    return data, settings


def prepared_for(data: Any, options: Mapping[str, Any]) -> tuple[Prepared, Settings]:
    """Check the options, then read and prepare `data` as far as it needs."""
    data, settings = loaded_for(data, options)
    return data if isinstance(data, Prepared) else prepare(data, settings), settings


def compile_kernels(progress: Callable[[float, str], None] | None = None) -> None:
    """Compile what a run with the default options needs, or load it from disk, by fitting tiny tables."""
    report = progress or (lambda _share, _text: None)
    for done, on_tables in enumerate((False, True)):
        report(done / 2, "Compiling the sampler")
        rehearse("auto", on_tables)
    report(1.0, "Ready")


def rehearse(model: str, on_tables: bool) -> None:
    """Fit a tiny table, of two levels or of numbers, and then with gaps, for the sake of the kernels they compile."""
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(60, 4)).cumsum(axis=1), columns=list("abcd"))
    table = numbers > 0 if on_tables else numbers
    for each in (table, table.mask(rng.random(table.shape) < 0.05)):
        fit(each, model=model, chains=1, updates=20_000)
