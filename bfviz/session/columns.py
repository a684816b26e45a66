"""Which of a table's columns a menu offers."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import pandas as pd

from bfviz.data import Dataset

MOST_OFFERED = 400  # A wider table offers its first and last columns, which is where annotations stand.
FEWEST_SUBJECTS = 10  # A column with fewer values names conditions or groups, and to merge by it would lose the data.


def _once(listing: Callable[[Dataset], list[str]]) -> Callable[[Dataset], list[str]]:
    """Menus ask at every tick, so the answer is kept for as long as its table is."""
    answers: WeakKeyDictionary[Dataset, list[str]] = WeakKeyDictionary()

    @wraps(listing)
    def remembered(dataset: Dataset) -> list[str]:
        if dataset not in answers:
            answers[dataset] = listing(dataset)
        return answers[dataset]

    return remembered


def _columns(dataset: Dataset) -> dict[str, pd.Series]:
    frame, half = dataset.frame, MOST_OFFERED // 2
    places = range(frame.shape[1])
    return {str(frame.columns[i]): frame.iloc[:, i] for i in (*places[:half], *places[half:][-half:])}


@_once
def offered(dataset: Dataset) -> list[str]:
    """Columns of any kind."""
    return list(_columns(dataset))


@_once
def possible_weights(dataset: Dataset) -> list[str]:
    """Those of numbers that are never negative."""
    numbers = {name: cells for name, cells in _columns(dataset).items() if pd.api.types.is_numeric_dtype(cells)}
    return [name for name, cells in numbers.items() if not (cells < 0).any()]


@_once
def possible_subjects(dataset: Dataset) -> list[str]:
    """Those that have many values, some of them more than once."""
    return [name for name, cells in _columns(dataset).items() if FEWEST_SUBJECTS <= cells.nunique() < cells.count()]
