"""What could change how the network is read, each with a button that takes its advice."""

from functools import partial

from panel.viewable import Viewable

from bfviz.notes import Level, Note, findings
from bfviz.session import words
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import escape

FOLDED_ROWS = 3
PATIENCE_SECONDS = 10  # before a run that has not converged is offered remedies other than time


class Findings(View):
    """Folded, it gives a line to each of the most serious. Unfolded, it shows all of them in full."""

    watches = ("data", "result")

    def build(self) -> Viewable:
        self._unfolded = False
        self._on_show: object = None
        self._rows = parts.column(styles={"gap": "0", "max-height": "32vh", "overflow-y": "auto"})
        self._toggle = parts.button("", self._fold, variant="text", align=("end", "start"), height=24, sx=parts.FLAT)
        self._strip = parts.notice("warn", self._rows, self._toggle, visible=False)
        self._strip.styles |= {"flex": "none", "padding-block": "2px"}
        return self._strip

    def _fold(self) -> None:
        self._unfolded = not self._unfolded
        self.redraw()

    def _notes(self) -> list[Note]:
        result, data = self.store.result, self.store.data
        if not result:
            return findings(note for note in data.notes if isinstance(note, Note)) if data else []
        waited = result.seconds > PATIENCE_SECONDS and not result.diagnostics.warming
        return [*result.findings, *(note for note in result.diagnostics.suggestions if waited and note.options)]

    def refresh(self, changed: set[str]) -> None:
        notes = self._notes()
        if (wanted := (notes, self._unfolded, self.store.data)) == self._on_show:
            return  # A button that is replaced would lose a click that is on its way.
        self._on_show, self._strip.visible = wanted, bool(notes)
        self._rows.objects = [self._row(note) for note in (notes if self._unfolded else notes[:FOLDED_ROWS])]
        unseen = len(notes) - FOLDED_ROWS
        self._toggle.label = "Less" if self._unfolded else f"{unseen} more" if unseen > 0 else "In full"

    def _row(self, note: Note) -> Viewable:
        text, mark = escape(words.worded(note)), "Warning" if note.level == Level.SERIOUS else "Finding"
        line = parts.text(
            f'<span title="{text}"><b class="warn">{mark}:</b> {text}</span>', "" if self._unfolded else "single"
        )
        if not self.store.can_follow(note):
            return parts.row(line, min_height=24, styles={"flex": "none"})
        follow = self.safely(partial(self.store.follow, note))
        button = parts.button(words.action(note), follow, variant="text", height=24, sx=parts.FLAT)
        return parts.row(line, button, styles={"flex": "none"})
