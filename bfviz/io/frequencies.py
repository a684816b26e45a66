"""Frequency tables: a row for each combination of levels, with the number of samples that have it."""

import math
import re

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io import limits
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_TITLES = ("freq", "frequency", "count", "counts", "n")
# Beside such a column each row is a unit of an experiment, and its count is what was measured there.
_UNIT = re.compile(r"(rep(licate)?|block|plot|quadrat|transect|trap|well|plate|dish|run)[ _.-]?(id|no|num)?", re.I)


def find_counts(frame: pd.DataFrame, notes: list[Note]) -> str | None:
    """The column that plainly holds frequencies."""
    titled = [name for name in frame.columns if name.lower() in _TITLES and _are_counts(frame[name])]
    if len(titled) != 1 or not 3 <= frame.shape[1] <= 50:
        return None
    others = frame.drop(columns=titled)
    levels = others.nunique().tolist()
    # Among this many samples some combination would surely repeat.
    crossed = max(levels) <= max(10, len(frame) / 2) and math.prod(levels) <= max(2 * len(frame), len(frame) ** 2 / 20)
    if crossed and not others.duplicated().any() and not any(map(_UNIT.fullmatch, others.columns)):
        return titled[0]
    if titled[0].lower() != "n":
        fact, purpose = f"{titled[0]} is read as a variable.", "To read it as how many samples a row stands for"
        notes.append(Note("perhaps_counts", fact, titled, Level.FINDING, purpose, {"counts": titled[0]}))
    return None


def expand(frame: pd.DataFrame, name: str, guessed: bool, notes: list[Note]) -> pd.DataFrame:
    """A row for each sample."""
    if name not in frame.columns:
        raise InputError(f"counts names {name!r}, which is not a column. The columns are {listed(frame.columns, 10)}.")
    if not _are_counts(frame[name]):
        raise InputError(f"The counts in {name} must be whole numbers from 0 up, with none missing.")
    total = frame[name].to_numpy(float).sum()
    limits.check_shape(total, frame.shape[1] - 1)
    fact = f"{name} is read as frequencies: {len(frame):,} rows stand for {total:,.0f} samples."
    level = Level.FINDING if guessed else Level.ROUTINE
    notes.append(Note("frequencies", fact, [name], level, "To read it as a variable", {"counts": "none"}))
    rows = np.repeat(np.arange(len(frame)), frame[name].to_numpy(np.int64))
    return frame.drop(columns=name).iloc[rows].reset_index(drop=True)


def _are_counts(column: pd.Series) -> bool:
    return column.dtype.kind in "fiu" and bool(((column >= 0) & (column % 1 == 0)).all())
