"""Inputs for the rarer options, made from their declarations in `Settings`."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.cli.options import names, number
from bfviz.errors import InputError
from bfviz.settings import Settings
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts

_SPECS = {spec.name: spec for spec in fields(Settings)}
_LABELS = {
    "delta": "Degrees of freedom δ",
    "tau": "Scale τ",
    "epsilon": "Averaging window ε",
    "theta": "Ewens θ",
    "max_clique": "Largest clique (max_clique)",
    "max_parents": "Most parents (max_parents)",
    "published": "As published",
    "required": "Required edges",
    "forbidden": "Forbidden edges",
    "seconds": "Budget in seconds",
    "updates": "Budget in updates",
    "missing": "Missing cells",
}
_WORDS = {True: "yes", False: "no"}


class OptionFields(View):
    """An input for each option that `relevant(settings)` names. Inputs are built when they are first needed."""

    watches = ("settings", "message")

    def __init__(self, store: Store, relevant: Callable[[Settings], Sequence[str]]) -> None:
        self._relevant = relevant
        self._inputs: dict[str, Any] = {}
        super().__init__(store)

    def build(self) -> Viewable:
        return parts.column(margin=(4, 0, 0, 0))

    def refresh(self, changed: set[str]) -> None:
        settings = self.store.settings
        wanted = self._relevant(settings)
        for name in wanted:
            if name not in self._inputs:
                self._inputs[name] = self.on(_input(name), partial(self._set, name))
            self._inputs[name].value = _shown(name, getattr(settings, name))
        if (inputs := [self._inputs[name] for name in wanted]) != self.layout.objects:
            self.layout.objects = inputs
        self.layout.visible = bool(wanted)

    def _set(self, name: str, entered: Any) -> None:
        options = {name: _read(name, entered)}
        if not options[name]:  # These depend on the one before them.
            options |= dict.fromkeys({"published": ["runs", "cycles"], "runs": ["cycles"]}.get(name, []))
        self.store.configure(**options)


def _input(name: str) -> Any:
    kind, words, text = (_SPECS[name].metadata[key] for key in ("kind", "words", "help"))
    label, text = _LABELS.get(name, name.replace("_", " ").capitalize()), f"{text[0].upper()}{text[1:]}."
    if kind is bool and not words:
        return pmui.Switch(label=label, description=text, size="small", margin=0)
    if kind is bool or (kind is str and words):
        options = [*words, *_WORDS.values()] if kind is bool else list(words)
        return parts.field(pmui.Select, label, options=options, helper_text=text)
    if kind is tuple:
        return parts.field(
            pmui.TextAreaInput, label, rows=2, resizable=False, helper_text="One pair a line, such as: a, b"
        )
    return parts.field(pmui.TextInput, label, helper_text=text)


def _shown(name: str, value: Any) -> Any:
    kind, words = (_SPECS[name].metadata[key] for key in ("kind", "words"))
    if kind is bool:
        return _WORDS.get(value, value) if words else value
    if kind is tuple:
        return as_lines(value)
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _read(name: str, entered: Any) -> Any:
    kind = _SPECS[name].metadata["kind"]
    if kind is bool:
        return {word: value for value, word in _WORDS.items()}.get(entered, entered)
    if kind is tuple:
        pairs = [pasted_names(line) for line in entered.splitlines() if line.strip()]
        if odd := [pair for pair in pairs if len(pair) != 2]:
            raise InputError(f"{', '.join(odd[0])} is not a pair. Put two names on a line, with a comma between them.")
        return pairs
    entered = entered.strip()
    return None if not entered else entered if kind is str else typed_number(entered)


def typed_number(text: str) -> int | float | str | None:
    """A number as people type it, with 1,000 a thousand and 0,5 a half. Other text is left for its option's check."""
    text = text.strip()
    thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text)
    value = number(text.replace(",", "" if thousands else "."))
    return (text or None) if isinstance(value, str) else value


def pasted_names(text: str) -> list[str]:
    """Names as typed, or as pasted from a spreadsheet's row or column."""
    return [name.strip() for name in names(text.replace("\t", ",")) if name.strip()]


def as_lines(rows: Iterable[Iterable[str]]) -> str:
    """Text that `pasted_names` reads back, line by line."""
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows(rows)
    return lines.getvalue().removesuffix("\n")


def _for_model(settings: Settings) -> list[str]:
    own = {
        "graph": ["max_clique"] + ["graph_prior", "space"] * (not settings.published) + ["published"],
        "cluster": ["max_clique", "theta", "singletons", "published"],
        "dag": ["max_parents", "graph_prior"],
        "hdbcs": ["max_parents", "epsilon", "odds", "candidates", "starts", "sweeps"],
    }[settings.model]
    own += ["runs"] * (settings.published and settings.model == "graph") + ["cycles"] * bool(settings.runs)
    own += ["required"] * (settings.model != "hdbcs")
    return [*own, "forbidden", "chains", "seed", "seconds", "updates"]


class MoreOptions(View):
    """Folded away until asked for."""

    def build(self) -> Viewable:
        self._open = False
        self._toggle = parts.button("More options", self._fold, variant="text", end_icon="expand_more")
        self._fields = OptionFields(self.store, lambda settings: _for_model(settings) if self._open else ())
        return parts.column(self._toggle, self.add(self._fields), margin=(-8, 0, 0, 0), styles={"gap": "4px"})

    def _fold(self) -> None:
        self._open = not self._open
        self._toggle.end_icon = "expand_less" if self._open else "expand_more"
        self._fields.redraw()
