"""The line that names what a result was made from, and marks the result once it is out of date."""

from collections.abc import Callable, Sequence
from typing import Any

from panel.viewable import Viewable

from bfviz.session.origin import Origin, Outcome
from bfviz.session.workspace import Slot
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import escape

OUT_OF_DATE = '<span class="outdated">Out of date</span>'
_FADED = "grayscale(1) opacity(0.6)"


class OriginLine(View):
    """For the outcome that `store.compute` keeps in `slot`.

    `now` gives the origin that a new one would have. While the two differ, the layouts in `fades` lose their colour, so
    that no green verdict stands under other data.
    """

    watches = ("kept", "data", "settings")

    def __init__(
        self, store: Store, slot: Slot[Outcome[Any]], now: Callable[[], Origin], fades: Sequence[Any] = ()
    ) -> None:
        self._slot, self._now, self._fades = slot, now, fades
        super().__init__(store)

    def build(self) -> Viewable:
        return parts.text(kind="muted", visible=False, styles={"flex": "none"})

    def refresh(self, changed: set[str]) -> None:
        outcome = self.store.get(self._slot)
        changes = outcome.origin.changes(self._now()) if outcome else []
        for layout in self._fades:
            layout.styles = layout.styles | {"filter": _FADED if changes else "none"}
        self.layout.visible = bool(outcome)
        if outcome:
            made = f"Made from <b>{escape(outcome.origin.name)}</b>. {escape(outcome.origin.settings_in_words())}"
            since = f'{OUT_OF_DATE}<b class="warn">Changed since: {escape(", ".join(changes))}.</b> '
            self.layout.object = since + made if changes else made
