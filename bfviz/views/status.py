"""The status line, and the messages and questions that appear under it."""

import math
import time
from functools import partial
from typing import TYPE_CHECKING

from panel.viewable import Viewable

from bfviz.session import warmup, words
from bfviz.session.jobs import Job
from bfviz.session.opening import Question
from bfviz.settings import PRIOR_NAMES
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.origin import OUT_OF_DATE
from bfviz.views.widgets.parts import escape

if TYPE_CHECKING:
    from bfviz.result import Result


def _count(number: float) -> str:
    for size, word in ((1e9, " billion"), (1e6, " million")):
        if number >= size:
            return f"{number / size:.1f}{word}"
    return f"{float(f'{number:.2g}'):,.0f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _progress(label: str, fraction: float | None, detail: str = "") -> str:
    bar = (
        "<progress></progress>" if fraction is None else f'<progress value="{fraction:.2f}"></progress> {fraction:.0%}'
    )
    return f"<span>{escape(label)}{escape(': ' + detail) if detail else ''} {bar}</span>"


def status_markup(store: Store, state: str) -> str:
    """The state of the run, in plain words."""
    result, runner = store.result, store.runner
    jobs: list[Job] = list(store.jobs.values())
    if warmup.compiling() and not result:
        jobs.append(warmup.compilation)
    items = [f'<span class="state {state}">{state.capitalize()}</span>']
    items += [_progress(job.label, job.fraction, job.text) for job in jobs]
    if state == "running" and runner and (runner.fraction is not None or not result) and not jobs:
        items.append(_progress(runner.stage or "Setting up the chains", runner.fraction))
    if not result:
        return "".join(items) + (
            '<span class="muted">Press Start, or upload your own table first.</span>' if not items[1:] else ""
        )
    items.append(f"<span>{duration(result.seconds)}</span>")
    if state == "running" and runner and runner.rate:
        items.append(f"<span>{_count(runner.rate)} updates a second</span>")
    else:
        items.append(f"<span>{_count(result.updates)} updates</span>")
    if store.outdated and state != "running":
        made = f"{PRIOR_NAMES[result.settings.prior]} prior at scale {result.scale:.3g}"
        items.append(f'<span class="warn">{OUT_OF_DATE}This is the run under the {made}. Press Start.</span>')
    elif not store.outdated:
        items += _verdicts(result)
    choice = "Trying other kinds of network meanwhile." if result.history.choosing else result.choice
    if choice and store.page == "Network":
        items.append(f'<span class="muted choice">{escape(choice)}</span>')
    return "".join(items)


def _verdicts(result: "Result") -> list[str]:
    diagnostics = result.diagnostics
    tone = "good" if result.converged else "" if diagnostics.warming else "warn"
    items = [f'<span class="{tone}">{escape(diagnostics.verdict)}</span>']
    if diagnostics.capped and result.model_spec.size_option:
        limit = words.label(result.model_spec.size_option)
        items.append(f'<span class="warn">“{limit}” is holding the network back.</span>')
    return items


class StatusLine(View):
    def build(self) -> Viewable:
        store = self.store
        self._text, self._state = parts.text(), store.state
        self._cancel = parts.button("Cancel", self._cancel_jobs, variant="text", visible=False)
        return parts.row(self._text, self._cancel, min_height=30, styles={"flex": "none"})

    def _cancel_jobs(self) -> None:
        for key in self.store.jobs:
            self.store.cancel(key)

    def sync(self, until: float = math.inf) -> None:
        """Progress is not in the store's attributes, so this view looks on every tick. Equal text is not sent."""
        if time.monotonic() > until:
            return
        store = self.store
        # The other views may have had their turn just before the last result came, so they are given one more.
        before, self._state = self._state, store.state
        state = "pausing" if self._state == "paused" and before in ("running", "pausing") else self._state
        self._text.object = f'<div class="status" role="status">{status_markup(store, state)}</div>'
        self._cancel.visible = bool(store.jobs)


class Notices(View):
    """The store's message, and its question about a file."""

    watches = ("message", "question", "unread")

    def build(self) -> Viewable:
        return parts.column(visible=False, styles={"flex": "none"})

    def refresh(self, changed: set[str]) -> None:
        store, notices = self.store, list[Viewable]()
        if message := store.message:
            text = parts.text(f'<div role="alert">{escape(message.text)}</div>')
            dismiss = parts.button("Dismiss", self._dismiss, variant="text")
            to_options = parts.button("Set how it is read", partial(setattr, store, "page", "Data"), variant="text")
            notices.append(parts.notice(message.kind, text, *[to_options] * bool(store.unread), dismiss))
        if question := store.question:
            notices.append(self._ask(question))
        self.layout.param.update(objects=notices, visible=bool(notices))

    def _dismiss(self) -> None:
        self.store.message = None
        self.store.give_up_unread()

    def _ask(self, question: Question) -> Viewable:
        answers = [
            parts.button(label, partial(self.store.open, source), variant="contained")
            for label, source in question.answers.items()
        ]
        cancel = parts.button("Cancel", partial(setattr, self.store, "question", None), variant="text")
        choice = parts.column(
            parts.text(f"<b>{escape(question.text)}</b>"), parts.row(*answers, cancel), width=400, sizing_mode=None
        )
        preview = "" if question.preview is None else question.preview.to_html(border=0, max_rows=6, max_cols=7)
        return parts.notice("info", choice, parts.text(preview, styles={"overflow-x": "auto"}))
