"""What the order of the rows shows in a file with no times: batches that no column names, or a slow drift."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bfviz.data import batches, drift
from bfviz.data.bookkeeping import describing_columns
from bfviz.data.coding import Coding
from bfviz.data.columns import Columns
from bfviz.data.covariates import Covariate, held_fixed
from bfviz.data.independence import Rows, means_of
from bfviz.data.sorting import likely_sum, sorting_of, within
from bfviz.io.dataset import listed
from bfviz.notes import Level, Note

_LEAST_ROWS = 30
_SAMPLED_CELLS, _LEAST_SAMPLED = 1_000_000, 200  # The second counts variables.
_SAMPLED_ROWS = 20_000
_UNDO = {"series": False}
_LEFT_ALONE = {
    "catalogue": "Many variables keep one value within a block, as in a catalogue of kinds",
    "effect": "Holding them fixed would add links, as if the file were sorted by an outcome",
}


def allow_for_order(
    table: Columns, codings: dict[int, Coding], given: Rows, held: list[Covariate], genes: bool, notes: list[Note]
) -> Rows:
    """Add to the covariates, and to those that are `held`, the rows' blocks or their order, if that would make edges.

    Samples of `genes` are listed by group, batch or family, and so are not taken to drift.
    """
    if table.rows < _LEAST_ROWS:
        return given
    ordered = np.array([each.ordered for each in codings.values()])
    added = _for_blocks(table, given, ordered, held, notes, "rows")
    if added is None and not genes:
        added = _for_drift(table, given, ordered, held, notes)
    return given if added is None else replace(given, covariates=np.vstack([given.covariates, added]))


def allow_for_batches_of_subjects(
    table: Columns, codings: dict[int, Coding], given: Rows, held: list[Covariate], notes: list[Note]
) -> Rows:
    """The same for subjects that have several rows, and come in blocks in the order of their first rows."""
    subjects = pd.factorize(np.asarray(table.subjects))[0]
    first = np.unique(subjects, return_index=True)[1]
    if len(first) < _LEAST_ROWS:
        return given
    ordered = np.array([each.ordered for each in codings.values()])
    values = np.where(ordered[:, None], means_of(given.values, subjects), given.values[:, first])
    naming = np.array(table.names) == table.subjects_source
    firsts = replace(table, values=np.where(naming[:, None], np.nan, table.values[:, first]))
    means = Rows(values, means_of(given.covariates, subjects), None)
    added = _for_blocks(firsts, means, ordered, held, notes, "subjects")
    return given if added is None else replace(given, covariates=np.vstack([given.covariates, added[:, subjects]]))


def _for_blocks(
    table: Columns, given: Rows, ordered: np.ndarray, held: list[Covariate], notes: list[Note], units: str
) -> np.ndarray | None:
    """The (k, n) columns to hold fixed, or None if the rows have no blocks."""
    some = slice(None, None, 1 + len(ordered) // max(_SAMPLED_CELLS // table.rows, _LEAST_SAMPLED))
    values, ordered, rows = given.values[some], ordered[some], slice(None, None, -(-table.rows // _SAMPLED_ROWS))
    if not batches.may_have_blocks(batches.as_columns(values[:, rows], ordered), given.covariates[:, rows]):
        return None
    sorting = sorting_of(np.vstack([table.values[describing_columns(table)], likely_sum(values[ordered])]))
    verdict, blocks = batches.find_blocks(batches.as_columns(values, ordered), given.covariates, sorting)
    if verdict == "none":
        return None
    sizes = np.bincount(blocks)
    fact = f"The {units} come in {len(sizes)} blocks that no column names (sizes {listed(map(str, sizes))}). "
    if verdict != "clear":
        fact += (
            f"{_LEFT_ALONE[verdict]}, so the network is that of all rows together. If the blocks are batches or sites, "
            "add a column that names them and hold it fixed."
        )
        notes.append(Note("possible_blocks", fact, (), Level.FINDING))
        return given.covariates[:0]
    fact += "Batches would link all that they shift, so every test holds the block fixed: the network is within blocks."
    notes.append(Note("unnamed_blocks", fact, (), Level.FINDING, "If their differences are what you study", _UNDO))
    levels = np.arange(len(sizes))
    held.append(Covariate(batches.NAME, Coding("number", [float(k) for k in levels], [str(k + 1) for k in levels])))
    # Blocks are compared only within the file's own groups, so that a column which it is sorted by keeps its edges.
    return within(1.0 * (blocks == levels[1:, None]), sorting.groups)


def _for_drift(
    table: Columns, given: Rows, ordered: np.ndarray, held: list[Covariate], notes: list[Note]
) -> np.ndarray | None:
    """The (k, n) columns to hold fixed, or None if the variables do not plainly drift."""
    found = drift.drift_of(given.values, ordered, given.covariates)
    if found == "none" or sorting_of(table.values[describing_columns(table)]).cells.any():
        return None
    if found == "doubtful":
        fact = (
            "Several variables change steadily down the file. It was taken to be sorted by a score that it lacks. If "
            "it is in order of time, that change alone may link them."
        )
        notes.append(Note("possible_drift", fact, (), Level.FINDING, "For time", {"series": True}))
        return None
    place = table.extend([drift.NAME], np.arange(float(table.rows))[None])[0]
    added, columns = held_fixed(table, [place], {}, given.values[ordered])
    held += added
    fact = "Several variables drift slowly from the first row to the last, so every test holds the rows' order fixed."
    notes.append(Note("drift", fact, (), Level.FINDING, "If the file is only sorted", _UNDO))
    return columns
