"""Notes on what the coding did, and on what it leaves the data unable to show."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from bfviz.data import coding
from bfviz.data.coding import RARE, Coding
from bfviz.data.columns import Columns
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note

_MOST_SHOWN = 20


def remarks(table: Columns, codings: dict[int, Coding], values: np.ndarray) -> Iterator[Note]:
    """For the columns of `table` at the places in `codings`, which were coded as `values`."""
    by_name = {table.names[i]: each for i, each in codings.items()}
    yield from _on_signs(by_name)
    if table.subjects is None:  # Visits fill each other's gaps.
        yield from _on_gaps(table, codings, values)
    if values.dtype.kind == "f":
        yield from _on_scores(by_name, table.rows)
    else:
        yield from _on_tables(by_name, table.rows)


def _on_signs(codings: dict[str, Coding]) -> Iterator[Note]:
    by_level = defaultdict(list)
    for name, each in codings.items():
        if each.higher:
            by_level[each.higher].append(name)
    if by_level:
        shown = "; ".join(f"{level} in {listed(names)}" for level, names in islice(by_level.items(), _MOST_SHOWN))
        fact = f"For the signs of edges, the highest level is {shown}{'; and others' * (len(by_level) > _MOST_SHOWN)}."
        yield Note("higher_levels", fact, chain(*by_level.values()))
    if unordered := [name for name, each in codings.items() if not each.ordered]:
        yield Note(
            "no_order",
            f"The levels of {listed(unordered)} have no known order, so no edge of theirs has a sign.",
            unordered,
        )


def _on_scores(codings: dict[str, Coding], rows: int) -> Iterator[Note]:
    if count := sum(each.kind == "continuous" for each in codings.values()):
        fact = f"Normal scores stand for the values of {counted(count, 'variable')}."
        if rows <= coding.FEW_ROWS:
            fact += f" With only {rows} rows they are drawn at random, in the values' order."
        yield Note("normal_scores", fact)


def _on_tables(codings: dict[str, Coding], rows: int) -> Iterator[Note]:
    if cut := {name: len(each.points) + 1 for name, each in codings.items() if each.kind == "cut"}:
        fact = f"Cut {counted(len(cut), 'column')} of numbers into up to {max(cut.values())} levels: {listed(cut)}."
        yield Note("cut", fact, cut)
    if thin := [name for name, each in codings.items() if len(each.labels) > max(2, rows / 10)]:
        yield Note(
            "many_levels", f"With too many levels for {rows:,} rows, these may get no edge: {listed(thin)}.", thin
        )
    crowded = [name for name, each in codings.items() if _crowded(len(each.labels), rows)]
    if len(crowded) > 1 and crowded != thin:
        fact = f"With too many levels for {rows:,} rows, these may get no edge to each other: {listed(crowded)}."
        yield Note("many_levels", fact, crowded)


def _crowded(levels: int, rows: int) -> bool:
    """Whether even a copy of such a column would not pay for the degrees of freedom of their table."""
    return (levels - 1) ** 2 * math.log(rows) > 2 * rows * math.log(levels)


def _on_gaps(table: Columns, codings: dict[int, Coding], values: np.ndarray) -> Iterator[Note]:
    absent = coding.absent(values)
    gaps = absent.sum(axis=1)
    rare = [
        table.names[i]
        for (i, each), count in zip(codings.items(), gaps.tolist(), strict=True)
        if count and (each.missing_level or count > np.isnan(table.values[i]).sum())
    ]
    if rare:
        yield Note("rare_levels", f"Rare levels, with under {RARE} rows, count as missing in {listed(rare)}.", rare)
    if levelled := [table.names[i] for i, each in codings.items() if each.missing_level]:
        fact = f"Missing is a level of {listed(levelled)}. Columns that are missing together will be linked."
        yield Note("missing_level", fact, levelled)
    if total := int(gaps.sum()):
        fate = "are allowed for in the correlations" if values.dtype.kind == "f" else "will be imputed during the run"
        yield Note("missing_cells", f"{counted(total, 'missing cell')} ({total / values.size:.1%}) {fate}.")
    if gaps.max() >= table.rows / 4 and len(pairs := _strangers(absent)):
        names = table.named(codings)
        shown = listed((f"{names[a]} with {names[b]}" for a, b in pairs[:5])) + (
            " and others" if len(pairs) > 5 else ""
        )
        fact = f"These pairs are almost never observed together, and get no edge: {shown}."
        yield Note("never_together", fact, [names[v] for v in np.unique(pairs)], Level.FINDING)


def _strangers(absent: np.ndarray) -> np.ndarray:
    """The pairs with too few rows in common, from among the variables with the most gaps."""
    from bfviz.engine.scores.table import least_overlap  # This loads numba, which most tables do not need here.

    rows = absent.shape[1]
    worst = np.sort(np.argsort(-absent.sum(axis=1))[: min(2000, 20_000_000 // rows)])
    seen = (~absent[worst]).astype(np.float32)
    return worst[np.argwhere(np.triu(seen @ seen.T < least_overlap(rows), 1))]
