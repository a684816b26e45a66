"""What the file and the user state about single columns. The user beats the file, and the file beats a guess."""

import fnmatch
from collections.abc import Mapping

import numpy as np

from bfviz.data import answers
from bfviz.data.answers import Cells
from bfviz.data.choosing import place_of
from bfviz.data.columns import Columns, distinct_values, matching_codes, whole
from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.io.declared import Declared
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Note


def by_column(table: Columns, given: Mapping[str, Cells] | None, option: str) -> dict[int, Cells]:
    """An option's values for each column. A key may be a pattern such as "q*", over which a whole name wins."""
    found: dict[int, Cells] = {}
    names = set(table.names)
    for key, cells in sorted((given or {}).items(), key=lambda item: item[0] in names):
        matched = [] if key in names else [i for i, name in enumerate(table.names) if fnmatch.fnmatchcase(name, key)]
        found |= dict.fromkeys(matched or [place_of(table.names, key, option)], cells)
    return found


def follow_the_file(table: Columns, declared: Mapping[str, Declared]) -> None:
    """Take over the types of columns, and the order of levels whose wording shows none."""
    for i, name in enumerate(table.names):
        if name not in declared:
            continue
        table.declared[i] = stated = declared[name]
        if i in table.unordered and 0 < len(stated.levels) <= MAX_LEVELS:
            listed_first = [code for level in stated.levels for code in matching_codes(table.labels[i], level)]
            table.keep_levels(i, list(dict.fromkeys([*listed_first, *range(len(table.labels[i]))])))
        numbered = stated.kind == "nominal" and i not in table.labels and whole(table.values[i])
        if numbered and len(distinct_values(table.values[i])) <= MAX_LEVELS:
            table.unordered.add(i)


def set_order(table: Columns, i: int, order: Cells) -> None:
    """Give a column the levels that the user lists, from lowest to highest."""
    labels, cells = table.as_text(i)
    table.labels[i], table.values[i] = labels, np.where(cells < 0, np.nan, cells)
    codes = list(dict.fromkeys(code for cell in order for code in matching_codes(labels, cell)))
    if unplaced := [labels[code] for code in np.unique(cells) if code >= 0 and code not in codes]:
        raise InputError(
            f"order gives no place to {listed(map(repr, unplaced))} in {table.names[i]}. "
            "List every level, and name in missing_codes any that means no answer."
        )
    table.keep_levels(i, codes)
    table.unordered.discard(i)
    table.declared[i] = Declared("ordinal")


def read_answers(
    table: Columns,
    open_to_guesses: list[int],
    missing_codes: Mapping[str, Cells] | None,
    order: Mapping[str, Cells] | None,
    notes: list[Note],
) -> None:
    """A column's stated codes take the place of any guess, and a level that has a stated place is an answer."""
    codes, orders = by_column(table, missing_codes, "missing_codes"), by_column(table, order, "order")
    for i, cells in codes.items():
        answers.blank(table, i, cells)
    answers.blank_guessed(table, [i for i in open_to_guesses if i not in codes], orders, notes)
    for i, levels in orders.items():
        set_order(table, i, levels)
