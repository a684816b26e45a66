"""One variable spread over columns of indicators is joined, and a list of ticked options in one column is split."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from bfviz.data.columns import Columns, word_key
from bfviz.io.dataset import listed
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Level, Note

_SEPARATOR = re.compile(r" ?[;,|] ?|(?<=\d) (?=\d)")
_MOST_OPTIONS = 50
_LEAST_ROWS = 20
_EXPECTED_OVERLAP = 10  # Indicators that never overlap, where chance would give this many rows, exclude each other.
_NONE = "(none of these)"
_TRIMMED = " _.:=-[]()"


@dataclass(frozen=True)
class Recipe:
    """How a column is made from others, so that the same can be done for new samples."""

    name: str
    sources: list[str]
    labels: list[str]  # for joined indicators the level of each, and for an option its wording

    @property
    def joins(self) -> bool:
        return len(self.sources) > 1


def reshape(table: Columns, places: list[int], chosen: Collection[int], notes: list[str]) -> list[Recipe]:
    """Add the joined and split forms of these columns, which are then set aside.

    Indicators are left alone if the user has `chosen` some of them and not the others.
    """
    places = table.unclaimed(places)
    recipes = []
    taken = set(table.names)

    def add(name: str, sources: list[int], labels: list[str], reason: str) -> str:
        while name in taken:
            name += "*"
        taken.add(name)
        recipes.append(Recipe(name, table.named(sources), labels))
        table.aside |= dict.fromkeys(sources, reason)
        return name

    for run in _indicator_sets(table, places):
        if len({i in chosen for i in run}) == 1:
            names = table.named(run)
            stem = _stem(names)
            labels = [name.removeprefix(stem).strip(_TRIMMED) or name for name in names]
            name = add(stem.strip(_TRIMMED) or "/".join(names), run, labels, "of indicators, which were joined")
            fact = f"{listed(names)} exclude each other, so they were joined as the levels of one variable, {name}."
            undo = {"columns": dict.fromkeys(names, "keep")}
            notes.append(Note("joined", fact, names, Level.FINDING, "To keep them apart", undo))
    for i in places:
        if (
            i in table.labels
            and table.kind(i) != "ordinal"
            and (options := _options(table.labels[i], table.kind(i) == "options"))
        ):
            source = table.names[i]
            for option in options:
                add(f"{source}: {option}", [i], [option], "of ticked options, which were split")
            fact = (
                f"{source} lists ticked options, so each of the {len(options)} became a variable. "
                "If people could tick only so many, that alone links the options."
            )
            undo = {"columns": {source: "keep"}}
            notes.append(Note("split", fact, [source], Level.FINDING, "To keep each list as one level", undo))
    follow(table, recipes)
    return recipes


def follow(table: Columns, recipes: list[Recipe]) -> None:
    """Add the columns of those recipes whose sources the table has."""
    places = {name: i for i, name in enumerate(table.names)}
    recipes = [each for each in recipes if each.name not in places and places.keys() >= set(each.sources)]
    if not recipes:
        return
    added = table.extend([recipe.name for recipe in recipes], np.empty((len(recipes), table.rows)))
    for new, recipe in zip(added, recipes, strict=True):
        sources = [places[name] for name in recipe.sources]
        if recipe.joins:
            ticks = np.array([_ticks(table, i) for i in sources])
            none = np.where(np.isnan(ticks).any(axis=0), np.nan, len(sources))
            table.values[new] = np.where((ticks == 1).any(axis=0), (ticks == 1).argmax(axis=0), none)
            table.labels[new] = [*recipe.labels, _NONE]
            table.unordered.add(new)
            if not (table.values[new] == len(sources)).any():
                table.keep_levels(new, range(len(sources)))
                table.order_by_wording(new)
        else:
            wanted = {word_key(part) for part in _SEPARATOR.split(recipe.labels[0])}
            texts, codes = table.as_text(sources[0])
            ticked = [wanted <= set(map(word_key, _SEPARATOR.split(text))) for text in texts]
            table.values[new] = np.array([*ticked, np.nan])[codes]
            table.labels[new] = ["not ticked", "ticked"]


def _ticks(table: Columns, i: int) -> np.ndarray:
    """An indicator as 0 and 1, also if it is written as no and yes. Any other word gives -1."""
    if i not in table.labels:
        return table.values[i]
    meanings = {"false": 0, "no": 0, "unchecked": 0, "true": 1, "yes": 1, "checked": 1}
    return np.array([*(meanings.get(word_key(label), -1) for label in table.labels[i]), np.nan])[table.codes(i)]


def _indicator_sets(table: Columns, places: list[int]) -> Iterator[list[int]]:
    """Sets of columns of 0 and 1 that stand for one variable. They are neighbours in the file, or by their names."""
    if table.rows < _LEAST_ROWS or len(places) < 2:
        return
    binary = (np.fmin.reduce(table.values, axis=1) == 0) & (np.fmax.reduce(table.values, axis=1) == 1)
    ticked = {}
    for i in (i for i in places if binary[i]):
        ticks = _ticks(table, i)
        if not ((ticks != 0) & (ticks != 1) & ~np.isnan(ticks)).any():
            ticked[i] = ticks == 1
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


def _options(labels: list[str], stated: bool) -> list[str]:
    """The options that these labels list. Unless `stated` to be lists, they must vary in length and outnumber them."""
    if not any(map(_SEPARATOR.search, labels[:1000])):
        return []
    holders: dict[str, set[int]] = {}
    spelling, lengths = {}, set()
    for place, label in enumerate(labels):
        parts = [part for part in _SEPARATOR.split(label) if part]
        lengths.add(len(parts))
        for part in parts:
            holders.setdefault(word_key(part), set()).add(place)
            spelling.setdefault(word_key(part), part)
        if len(holders) > 4 * _MOST_OPTIONS:
            return []
    options: dict[frozenset[int], list[str]] = {}  # Parts that always come together are one option with a comma in it.
    for key, held in holders.items():
        options.setdefault(frozenset(held), []).append(spelling[key])
    recurring = sum(len(held) > 1 for held in options)
    are_lists = stated or len(lengths) > 1 and len(options) < min(len(labels), 2 * recurring)
    if not are_lists or len(options) > _MOST_OPTIONS:
        return []
    return sorted(", ".join(parts) for parts in options.values())
