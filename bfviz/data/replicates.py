"""Merging rows that measure one subject, since treating them as independent gives false edges."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bfviz.data.choosing import place_of
from bfviz.data.coding import blocks, mid_ranks
from bfviz.data.columns import Columns
from bfviz.errors import InputError
from bfviz.io.cleaning import FEW_VALUES, text_of
from bfviz.io.dataset import listed
from bfviz.io.orientation import names_samples

_REPLICATE = re.compile(r"(.+?)(?:[_.-](?:rep|r)?\d{1,3}|[_ .-]?rep[_ ]?\d+)", re.I)
_SUBJECT = re.compile(
    r"[ep]?id|mrn|(u?subj|pat|record|subject|patient|participant|respondent|individual|person|mouse|animal|donor|sample)"
    r"[ _.-]?(id|no|nr|num|number)?",
    re.I,
)
_LEAST_SUBJECTS = 10  # fewer stems are conditions or batches, as in ALL_1 ... AML_24


def merge_replicates(table: Columns, index: pd.Index, group: str | None, notes: list[str]) -> int | None:
    """Merge rows in place, by `group` or where names and values both show replicates. Gives the group's column."""
    if group == "none" and group not in table.names:
        return None
    place, subjects = _given(table, index, group) if group else _found(table, index, notes)
    if subjects is None:
        return None
    rows, count = len(subjects), subjects.max() + 1
    merged = np.empty((len(table.names), count))
    for block in blocks(*table.values.shape):
        merged[block] = pd.DataFrame(table.values[block].T).groupby(subjects).mean().to_numpy().T
    distinct = 1 + (np.diff(np.sort(table.values, axis=1), axis=1) > 0).sum(axis=1)
    # Every subject has the same mean of a visit's number, or of the treatment in a paired design.
    balanced = (distinct > 1) & np.isclose(np.fmin.reduce(merged, axis=1), np.fmax.reduce(merged, axis=1), 1e-12, 0)
    for i in {*table.labels, *np.flatnonzero(distinct <= FEW_VALUES).tolist()}:
        merged[i] = _commonest(table.values[i], subjects)
    merged[balanced] = 0
    table.values = merged
    source = group or (index.name or "the row names" if place is None else table.names[place])
    notes.append(
        f"Merged {rows:,} rows into {count:,} subjects by {source}: numbers by their mean, levels by the commonest."
        + (' The rows look like replicates; to keep them apart, set group to "none".' if not group else "")
    )
    if lost := [table.names[i] for i in np.flatnonzero(balanced)]:
        notes.append(
            f'Merging removes what varies only within a subject: {listed(lost)}. To keep it, set group to "none".'
        )
    return place


def _given(table: Columns, index: pd.Index, group: str) -> tuple[int | None, np.ndarray]:
    by_index = group not in table.names and group in (index.name, "index")
    place = None if by_index else place_of(table.names, group, "group")
    names = _row_names(table, index, place)
    subjects = _subjects(names)
    if subjects is None:
        return place, np.arange(len(names))
    if subjects.max() < 1:
        raise InputError(f"{group} puts every row in one group. Name the column that tells subjects apart.")
    return place, subjects


def _found(table: Columns, index: pd.Index, notes: list[str]) -> tuple[int | None, np.ndarray | None]:
    places: list[int | None] = [] if isinstance(index, pd.RangeIndex) else [None]
    for i, name in enumerate(table.names[:20]):
        if _SUBJECT.fullmatch(name) or names_samples(name) or len(table.labels.get(i, ())) == len(index):
            places.append(i)
    for place in places:
        subjects = _subjects(_row_names(table, index, place))
        if subjects is None or not _LEAST_SUBJECTS <= subjects.max() + 1 <= len(index) / 1.5:
            continue
        others = [i for i in range(len(table.names)) if i != place][:: 1 + len(table.names) // 200]
        # A few large groups are more likely batches or cell types, and merging them would leave almost no rows.
        source = index.name or "index" if place is None else table.names[place]
        # Other identifiers that repeat, such as school_id, may not be of subjects.
        subject = place is None or _SUBJECT.fullmatch(source) or len(table.labels.get(place, ())) == len(index)
        if subject and (subjects.max() + 1) ** 2 >= len(index) / 3 and _alike(table.values[others], subjects):
            return place, subjects
        notes.append(f'Rows are named like replicates. If they are, set group to "{source}", or expect false edges.')
    return None, None


def _row_names(table: Columns, index: pd.Index, place: int | None) -> pd.Index:
    if place not in table.labels:
        return index.to_flat_index() if place is None else pd.Index(table.values[place])
    return pd.Index(
        np.array([*table.labels[place], ""], object)[np.nan_to_num(table.values[place], nan=-1).astype(int)]
    )


def _subjects(cells: pd.Index) -> np.ndarray | None:
    """Each row's subject, from names that repeat or that run 309_1, 309_2. A row with no name stands alone."""
    names: Iterable[str] = map(text_of, cells)
    if cells.is_unique or cells[cells.notna() & (cells.astype(object) != "")].is_unique:
        if not all(_REPLICATE.fullmatch(name) for name in map(text_of, cells) if name):
            return None
        names = [match[1] if (match := _REPLICATE.fullmatch(name)) else "" for name in names]
    return pd.factorize(np.array([name or row for row, name in enumerate(names)], object))[0]


def _alike(values: np.ndarray, subjects: np.ndarray) -> bool:
    """Whether a subject's rows agree more than chance has it, in a quarter of the variables or more."""
    ranks = pd.DataFrame(mid_ranks(values).T)
    freedom = ranks.count() - ranks.groupby(subjects).count().gt(0).sum()
    within = ((ranks - ranks.groupby(subjects).transform("mean")) ** 2).sum() / freedom
    correlation = 1 - within / ranks.var()
    return bool((correlation - 2 / np.sqrt(freedom)).quantile(0.75) > 0.1)


def _commonest(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Each subject's most frequent value; in a draw the first seen, which favours no level."""
    result = np.full(subjects.max() + 1, np.nan)
    seen = ~np.isnan(values)
    cells, first, counts = np.unique(subjects[seen] + 1j * values[seen], return_index=True, return_counts=True)
    winners_last = cells[np.lexsort((-first, counts))]
    result[winners_last.real.astype(int)] = winners_last.imag
    return result
