"""Which rows take part, and with what weight."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd

from bfviz.data.choosing import place_of
from bfviz.data.columns import Columns, distinct_values, matching_codes
from bfviz.errors import InputError
from bfviz.io.cleaning import DAY, number_of, text_of, years_of
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note

LEAST_ROWS = 3
_SERIAL_ZERO = date(1899, 12, 30)
_NOTABLE_LOSS = 0.05  # Losing a larger share of the rows is a finding.


def matching_rows(table: Columns, where: Mapping[str, Sequence[str | float]], notes: list[Note]) -> np.ndarray:
    """A mask of the rows that have, in each of these columns, one of the values listed for it."""
    kept = np.ones(table.rows, bool)
    for name, cells in where.items():
        i = place_of(table.names, name, "where")
        matches = [np.isin(table.values[i], _as_held(table, i, cell)) for cell in cells]
        if absent := [cell for cell, rows in zip(cells, matches, strict=True) if not rows.any()]:
            held = table.labels.get(i) or map(text_of, distinct_values(table.values[i]))
            raise InputError(f"where asks for {listed(map(repr, absent))} in {name}, which holds {listed(held, 10)}.")
        kept &= np.any(matches, axis=0)
    conditions = " and ".join(f"{name} is {' or '.join(map(text_of, cells))}" for name, cells in where.items())
    if kept.sum() < LEAST_ROWS:
        raise InputError(f"where leaves {counted(int(kept.sum()), 'row')}, which is too few for a network. Widen it.")
    notes.append(Note("where", f"Kept the {kept.sum():,} of {table.rows:,} rows in which {conditions}.", where))
    return kept


def _as_held(table: Columns, i: int, cell: str | float) -> Sequence[float]:
    """The number that stands in a column for a user's value, if any does."""
    text = text_of(cell)
    if i in table.labels:
        return matching_codes(table.labels[i], cell)
    if i in table.dates and (years := years_of([text])) is not None:
        since = (table.values[i] - years[0]) / DAY  # A date stands for its whole day.
        if i in table.serial:
            new_year = date(int(years[0]), 1, 1) - _SERIAL_ZERO
            since = (table.values[i] - new_year.days - years[0] % 1 / DAY).round(6)
        return table.values[i, (since == 0) if ":" in text else (since >= 0) & (since < 1 - 1e-6)].tolist()
    return [{"true": 1.0, "false": 0.0}.get(text.casefold(), number_of(text))]


def fill_within_subjects(table: Columns, places: list[int]) -> None:
    """Copy to all of a subject's visits what was recorded at only one, such as sex, if it never changes."""
    for i in places if table.subjects is not None else ():
        by_subject = pd.Series(table.values[i]).groupby(table.subjects)
        if by_subject.nunique().max() <= 1:
            table.values[i] = by_subject.transform("first")


def drop_lacking(table: Columns, places: list[int], role: str, notes: list[Note]) -> None:
    """Drop the rows that lack one of these columns.

    Filling a covariate in, or giving its gaps a level, would leave those rows unadjusted, and so leave edges behind.
    """
    gaps = np.isnan(table.values[places])
    if lost := int(gaps.any(axis=0).sum()):
        names = table.named(i for i, row in zip(places, gaps, strict=True) if row.any())
        if table.rows - lost < LEAST_ROWS:
            raise InputError(f"Almost every row lacks {role} ({listed(names)}). Leave that out, or fill it in.")
        level = Level.FINDING if lost > _NOTABLE_LOSS * table.rows else Level.ROUTINE
        table.keep_rows(~gaps.any(axis=0))
        fact = f"Dropped {counted(lost, 'row')} without {role} ({listed(names)}), which leaves {table.rows:,}."
        notes.append(Note("rows_lacking", fact, names, level))
