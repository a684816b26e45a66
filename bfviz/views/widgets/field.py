"""The one kind of input for anything that can be refused."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.session.workspace import SAMPLING, Entry
from bfviz.spelling import number
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts


class Field(View):
    """An input that shows the value in force. A refused entry keeps its text, shows its error, and blocks an action.

    Parameters
    ----------
    key
        Names the field in the store. For an option, use its keyword.
    shown
        Gives the value in force, as the input shows it.
    apply
        Puts an entry into force. It refuses one by raising `InputError`, itself or in a job that it launches.
    choices
        Gives the values to choose from, by label, and makes the input a menu. Without it, the input takes text.
    blocks
        The action that a refused entry blocks, which calls `store.check_entries(blocks)` first; or None.
    hint
        Shown under the input while it has no error.
    kind, params
        The class of the input and its parameters, if they are not the usual.
    """

    def __init__(
        self,
        store: Store,
        key: str,
        label: str,
        *,
        shown: Callable[[], Any],
        apply: Callable[[Any], object],
        choices: Callable[[], Mapping[str, Any]] | None = None,
        blocks: str | None = SAMPLING,
        hint: str = "",
        kind: type | None = None,
        **params: Any,
    ) -> None:
        self.key, self._label, self._blocks, self._hint = key, label, blocks, hint
        self._shown, self._apply, self._choices = shown, apply, choices
        self._on_show: dict[str, Any] | None = None  # None once the user has changed the input
        self._input = parts.field(kind or (pmui.Select if choices else pmui.TextInput), label, **params)
        super().__init__(store)

    def build(self) -> Viewable:
        return self.on(self._input, self._enter)

    def _enter(self, text: Any) -> None:
        self._on_show = None
        if isinstance(self._input, pmui.MultiChoice):
            self._input.dropdown_open = False  # The chosen item takes the focus away with it, so Escape would not.
        with self.store.entering(Entry(self.key, self._label, text, self._blocks)):
            self._apply(text)

    def sync(self, until: float = math.inf) -> None:
        """The input is written to only when the store has changed, so that typing is not interrupted."""
        if self._on_show is None and self.store.loading and self._input.value:
            return  # The entry stays on show while it is tried.
        refused = self.store.refused.get(self.key)
        wanted: dict[str, Any] = {"options": dict(self._choices())} if self._choices else {}
        wanted["value"] = refused.text if refused else self._shown()
        wanted |= {"error_state": bool(refused), "helper_text": refused.error if refused else self._hint}
        if wanted != self._on_show:
            self._on_show = wanted
            with self.refreshing():
                self._input.param.update(**wanted)


def typed_number(text: str) -> int | float | str | None:
    """A number as people type it, with 1,000 a thousand and 0,5 a half. Other text is left for its option's check."""
    text = text.strip()
    thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text)
    value = number(text.replace(",", "" if thousands else "."))
    return (text or None) if isinstance(value, str) else value
