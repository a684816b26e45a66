"""A field for any option of `Settings`, made from its declaration."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.data import Dataset
from bfviz.errors import InputError
from bfviz.session import columns, words
from bfviz.settings import NameLists, PairsOrFile, Settings
from bfviz.spelling import names
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.field import Field, typed_number

_SPECS = {spec.name: spec.metadata for spec in fields(Settings)}
# These are cleared along with their option.
_DEPENDENTS = {"published": ("runs", "cycles"), "runs": ("cycles",)}
# The options that are chosen from the table's columns: the entries that are no column, and the columns on offer.
_COLUMN_MENUS: dict[str, tuple[dict[str, str], Callable[[Dataset], Sequence[str]]]] = {
    "adjust_for": ({}, columns.offered),
    "sample_weights": ({"None": ""}, columns.possible_weights),
    "group": ({"Automatic": "", "None": "none"}, columns.possible_subjects),
}
MOST_CHARACTERS = 10**6  # in a box of many lines, which would cut a pasted list short at 5,000


def pasted_names(text: str) -> list[str]:
    """Names as typed, or as pasted from a spreadsheet's row or column."""
    return [name.strip() for name in names(text.replace("\t", ",")) if name.strip()]


def as_lines(rows: Iterable[Iterable[Any]]) -> str:
    """Text that `pasted_names` reads back, line by line."""
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(rows)
    return lines.getvalue().removesuffix("\n")


def _read_lines(text: str) -> list[list[str]]:
    return [pasted_names(line) for line in text.splitlines() if line.strip()]


def _read_pairs(text: str) -> list[list[str]]:
    pairs = _read_lines(text)
    if odd := [pair for pair in pairs if len(pair) != 2]:
        raise InputError(f"{', '.join(odd[0])} is not a pair. Put two names on a line, with a comma between them.")
    return pairs


def _read_mapping(text: str) -> dict[str, list[str]]:
    found = {}
    for line in filter(str.strip, text.splitlines()):
        column, equals, values = line.partition("=")
        if not equals:
            raise InputError(f"{line.strip()} has no = sign. Write a column, then =, then its values between commas.")
        found[column.strip()] = pasted_names(values)
    return found


def _show_mapping(mapping: Mapping[str, Sequence[Any]]) -> str:
    return "\n".join(f"{column} = {as_lines([values])}" for column, values in mapping.items())


def _show_pairs_or_file(value: str | Iterable[Iterable[str]]) -> str:
    return Path(value).name if isinstance(value, str) else as_lines(value)


def _read_names_or_count(text: str) -> int | list[str]:
    count = typed_number(text)
    return count if isinstance(count, int) else [name for line in _read_lines(text) for name in line]


def _show_names_or_count(value: int | Sequence[str]) -> str:
    return str(value) if isinstance(value, int) else as_lines([name] for name in value)


def _show_number(number: float | str) -> str:
    return f"{number:g}" if isinstance(number, float) else str(number)


class _Text(NamedTuple):
    """How the options of one kind are written in a box."""

    read: Callable[[str], Any]
    show: Callable[[Any], str]
    example: str = ""  # A kind that has one takes several lines.


_TEXTS: dict[type, _Text] = {
    str: _Text(str.strip, str),
    int: _Text(typed_number, _show_number),
    float: _Text(typed_number, _show_number),
    list: _Text(_read_names_or_count, _show_names_or_count, "Leave it empty for all."),
    tuple: _Text(_read_pairs, as_lines, "One pair a line: a, b"),
    PairsOrFile: _Text(_read_pairs, _show_pairs_or_file, "One pair a line: a, b"),
    NameLists: _Text(_read_lines, as_lines, "One list a line, earliest first."),
    Mapping: _Text(_read_mapping, _show_mapping, "One column a line: country = Spain, Italy"),
}


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _column_menu(store: Store, option: str, configure: Callable[[Any], None], **params: Any) -> Field:
    several = _SPECS[option]["kind"] is Sequence

    if several:
        params |= {"kind": pmui.MultiChoice, "size": None, "visual_size": "small", "sx": parts.HINTED}

    def chosen() -> list[str]:
        value = getattr(store.settings, option)
        return list(value) if several else [value] if value else []

    def choices() -> dict[str, str]:
        own, offered = _COLUMN_MENUS[option]
        names = [*(offered(store.dataset) if store.dataset else ()), *chosen()]
        return own | {name + " (column)" * (name in own): name for name in names if name not in own.values()}

    return Field(
        store,
        option,
        words.label(option),
        shown=chosen if several else lambda: "".join(chosen()),
        apply=lambda value: configure(value or None),
        choices=choices,
        **params,
    )


def option_field(store: Store, option: str, **params: Any) -> Field:
    """A menu if the option takes only certain words, and otherwise a box for text."""
    kind, allowed, about = (_SPECS[option][key] for key in ("kind", "words", "help"))
    params = {"hint": f"{_capital(about)}."} | params

    def configure(value: Any) -> None:
        store.configure(**{option: value}, **dict.fromkeys(() if value else _DEPENDENTS.get(option, ())))

    if option in _COLUMN_MENUS:
        return _column_menu(store, option, configure, **params)
    if kind is bool or (kind is str and allowed):
        values = (*allowed, True, False) if kind is bool else allowed
        menu = {_capital(words.value_in_words(option, value)): value for value in values}
        params = {"shown": lambda: getattr(store.settings, option), "choices": lambda: menu} | params
        return Field(store, option, words.label(option), apply=configure, **params)
    text = _TEXTS[kind]
    if text.example:
        params |= {"kind": pmui.TextAreaInput, "rows": 2, "resizable": False, "max_length": MOST_CHARACTERS}
        params["hint"] += f" {text.example}"
    return Field(
        store,
        option,
        words.label(option),
        shown=lambda: "" if (value := getattr(store.settings, option)) in (None, ()) else text.show(value),
        apply=lambda typed: configure(text.read(typed) if typed.strip() else None),
        **params,
    )


class OptionFields(View):
    """A field for each option that `relevant(settings)` names. Fields are built when they are first needed."""

    watches = ("settings", "refused")

    def __init__(self, store: Store, relevant: Callable[[Settings], Sequence[str]]) -> None:
        self._relevant = relevant
        self._fields: dict[str, Field] = {}
        super().__init__(store)

    def build(self) -> Viewable:
        return parts.column(margin=(4, 0, 0, 0))

    def refresh(self, changed: set[str]) -> None:
        relevant = self._relevant(self.store.settings)
        # A refused entry stays in sight, as it blocks the run until it is corrected.
        wanted = [*relevant, *(name for name in self._fields if name in self.store.refused and name not in relevant)]
        for name in wanted:
            if name not in self._fields:
                self._fields[name] = option_field(self.store, name)
                self._fields[name].sync()
        self.children = [self._fields[name] for name in wanted]
        if (inputs := [field.layout for field in self.children]) != self.layout.objects:
            self.layout.objects = inputs
        self.layout.visible = bool(wanted)
