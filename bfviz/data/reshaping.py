"""One variable spread over columns of indicators is joined, and a list of ticked options in one column is split."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bfviz.data import tick_lists
from bfviz.data.bookkeeping import set_aside
from bfviz.data.columns import Columns, distinct_values, word_key
from bfviz.io.dataset import listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Level, Note

_LEAST_ROWS = 20
_EXPECTED_OVERLAP = 10  # Indicators that never overlap, where chance would give this many rows, exclude each other.
_TICKS = {"false": 0, "no": 0, "unchecked": 0, "not ticked": 0, "true": 1, "yes": 1, "checked": 1, "ticked": 1}
_NONE = "(none of these)"
_TRIMMED = " _.:=-[]()"


@dataclass(frozen=True)
class Recipe:
    """How a column is made from others, so that the same can be done for new samples."""

    name: str
    sources: list[str]
    labels: list[str]  # for joined indicators the level of each, and for an option its wording
    blank_is_no: bool = False  # for an option: whether an empty cell means that nothing was ticked
    mark: str = ""  # for indicators in a coding of their own, such as 1 and 2: the value that means yes

    @property
    def joins(self) -> bool:
        return len(self.sources) > 1


def reshape(table: Columns, places: list[int], chosen: Collection[int], notes: list[Note]) -> list[Recipe]:
    """Add the joined and split forms of these columns, which are then set aside.

    Indicators are left alone if the user has `chosen` some of them and not the others.
    """
    places = table.unclaimed(places)
    recipes = []
    taken = set(table.names)

    def add(name: str, sources: list[int], labels: list[str], reason: str, **reading: Any) -> str:
        while name in taken:
            name += "*"
        taken.add(name)
        recipes.append(Recipe(name, table.named(sources), labels, **reading))
        table.aside |= dict.fromkeys(sources, reason)
        return name

    if boxes := tick_lists.boxes(table, places):
        names = table.named(boxes)
        for i, name in zip(boxes, names, strict=True):
            mark = table.as_text(i)[0][0]
            add(f"{name}: {mark}", [i], [mark], "of tick boxes, which were recoded", blank_is_no=True)
        fact = f"{listed(names)} hold one mark or nothing, so an empty cell was taken as a box that was not ticked."
        undo = {"columns": dict.fromkeys(names, "ignore")}
        notes.append(Note("tick_boxes", fact, names, Level.FINDING, "To leave them out", undo))
        first = len(table.names)
        follow(table, recipes)
        places = [*table.unclaimed(places), *range(first, len(table.names))]
    for run, mark in _indicator_sets(table, places):
        original = _source_of(table, run, mark)
        if original is None and mark and len(run) == 2 and np.nanmin(_ticks(table, run, mark).sum(axis=0)) == 1:
            original, run = run[0], run[1:]  # Of two opposites, nothing tells which value means yes.
        if original is not None:
            reason = f"of indicators of {table.names[original]}"
            set_aside(table, [i for i in run if i not in chosen], "indicators", reason, notes, Level.FINDING)
        elif len({i in chosen for i in run}) == 1:
            names = table.named(run)
            stem = _stem(names)
            labels = [name.removeprefix(stem).strip(_TRIMMED) or name for name in names]
            name = add(
                stem.strip(_TRIMMED) or "/".join(names), run, labels, "of indicators, which were joined", mark=mark
            )
            fact = f"{listed(names)} exclude each other, so they were joined as the levels of one variable, {name}."
            undo = {"columns": dict.fromkeys(names, "keep")}
            notes.append(Note("joined", fact, names, Level.FINDING, "To keep them apart", undo))
    for i in places:
        if (
            i in table.labels
            and table.kind(i) != "ordinal"
            and (options := tick_lists.options_in(table.labels[i], table.kind(i) == "options"))
        ):
            source = table.names[i]
            blank_is_no = tick_lists.blanks_are_empty_lists(
                np.array([tick_lists.ticked(table, i, option) for option in options])
            )
            for option in options:
                add(
                    f"{source}: {option}", [i], [option], "of ticked options, which were split", blank_is_no=blank_is_no
                )
            fact = (
                f"{source} lists ticked options, so each of the {len(options)} became a variable. "
                "Could people tick as many as they liked? Under a limit, ticking one does make the others less likely."
            )
            undo = {"columns": {source: "keep"}}
            notes.append(Note("split", fact, [source], Level.FINDING, "To keep each list as one level", undo))
    follow(table, recipes)
    return recipes


def follow(table: Columns, recipes: list[Recipe]) -> None:
    """Add the columns of those recipes whose sources the table has."""
    places = {name: i for i, name in enumerate(table.names)}
    ready: list[Recipe] = []
    for recipe in recipes:  # One may use the column of an earlier one.
        if recipe.name not in places and places.keys() >= set(recipe.sources):
            places[recipe.name] = len(table.names) + len(ready)
            ready.append(recipe)
    if not ready:
        return
    added = table.extend([recipe.name for recipe in ready], np.empty((len(ready), table.rows)))
    for new, recipe in zip(added, ready, strict=True):
        sources = [places[name] for name in recipe.sources]
        if recipe.joins:
            ticks = _ticks(table, sources, recipe.mark)
            none = np.where(np.isnan(ticks).any(axis=0), np.nan, len(sources))
            table.values[new] = np.where((ticks == 1).any(axis=0), (ticks == 1).argmax(axis=0), none)
            table.labels[new] = [*recipe.labels, _NONE]
            table.unordered.add(new)
            if not (table.values[new] == len(sources)).any():
                table.keep_levels(new, range(len(sources)))
                table.order_by_wording(new)
        else:
            ticked = tick_lists.ticked(table, sources[0], recipe.labels[0])
            table.values[new] = np.nan_to_num(ticked) if recipe.blank_is_no else ticked
            table.labels[new] = ["not ticked", "ticked"]


def _source_of(table: Columns, run: list[int], mark: str) -> int | None:
    """The column that these indicators were made from, if the table still has it."""
    ticks = _ticks(table, run, mark)
    level = (ticks == 1).T @ np.arange(1, len(run) + 1)
    for i in (i for i in range(len(table.names)) if i not in run and i not in table.aside):
        if len(distinct_values(table.values[i, :100])) <= len(run) + 1:
            known = ~np.isnan(table.values[i] + ticks.sum(axis=0))
            sizes = {len(np.unique(each[known])) for each in (level, table.values[i], level + 1j * table.values[i])}
            if len(sizes) == 1 and known.mean() > 0.5:
                return i
    return None


def _ticks(table: Columns, places: list[int], mark: str = "") -> np.ndarray:
    """Indicators as 1 where they hold the `mark`, and otherwise 0.

    Without a mark, words such as no and yes are read, any other word gives -1, and numbers stay as they are.
    """
    ticks = table.values[places]
    for row, i in enumerate(places):
        if mark or i in table.labels:
            texts, codes = table.as_text(i)
            meanings = [word_key(text) == mark if mark else _TICKS.get(word_key(text), -1) for text in texts]
            ticks[row] = np.array([*meanings, np.nan])[codes]
    return ticks


def _indicator_sets(table: Columns, places: list[int]) -> Iterator[tuple[list[int], str]]:
    """Sets of columns that stand for one variable, each with its mark. In an unknown coding, either value may be it."""
    if table.rows < _LEAST_ROWS or len(places) < 2:
        return
    low, high = (extreme.reduce(table.values, axis=1, keepdims=True) for extreme in (np.fmin, np.fmax))
    binary = (low < high)[:, 0] & ~((table.values > low) & (table.values < high)).any(axis=1)
    by_mark = defaultdict(list)
    for i in (i for i in places if binary[i]):
        known = set(distinct_values(_ticks(table, [i]))) == {0, 1}
        for mark in [""] if known else map(word_key, table.as_text(i)[0]):
            by_mark[mark].append(i)
    joined: set[int] = set()
    for mark, columns in by_mark.items():
        for run in _runs(table, {i: _ticks(table, [i], mark)[0] == 1 for i in columns if i not in joined}):
            joined.update(run)
            yield run, mark


def _runs(table: Columns, ticked: dict[int, np.ndarray]) -> Iterator[list[int]]:
    """Those of these indicators that make one variable. They are neighbours in the file, or by their names."""
    for order in (sorted(ticked, key=table.names.__getitem__), sorted(ticked)):
        order = [i for i in order if i in ticked]
        start = 0
        while start < len(order) - 1:
            run = _exclusive_run(order[start : start + MAX_LEVELS], ticked)
            beside = order[max(start - 1, 0) : start] + order[start + len(run) : start + len(run) + 1]
            if len(run) > 1 and _is_one_variable(table, run, beside, ticked):
                yield sorted(run)
                start += len(run)
                for i in run:
                    del ticked[i]
            else:
                start += 1


def _exclusive_run(order: list[int], ticked: dict[int, np.ndarray]) -> list[int]:
    """The first of these indicators, for as long as no row has two of them."""
    run, covered = order[:1], ticked[order[0]]
    for i in order[1:]:
        if (covered & ticked[i]).any():
            break
        run.append(i)
        covered = covered | ticked[i]
    return run


def _is_one_variable(table: Columns, run: list[int], beside: list[int], ticked: dict[int, np.ndarray]) -> bool:
    """Whether indicators that never overlap cover every row, or share a name that their neighbours lack."""
    counts = np.array([ticked[i].sum() for i in run])
    answered = np.sum(~np.isnan(table.values[run]).any(axis=0))
    overlap = (counts.sum() ** 2 - np.sum(counts**2)) / (2 * table.rows)
    if answered == counts.sum():
        return bool(overlap >= _EXPECTED_OVERLAP / 2)
    stem = _stem(table.named(run))
    # Here one level has no column, as in a regression's design. Rare symptoms would look the same by chance.
    return bool(stem and overlap >= _EXPECTED_OVERLAP) and not any(table.names[i].startswith(stem) for i in beside)


def _stem(names: list[str]) -> str:
    """What names such as region_north and region_northeast share, up to the last separator if there is one."""
    shared = os.path.commonprefix(names)
    stem = re.sub(r"(?<=[ _.:=\[-])[^ _.:=\[-]*$", "", shared)
    return stem if len(stem) > 1 else ""
