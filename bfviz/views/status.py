"""The status line, and the messages and questions that appear under it."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.data import OrientationError
from bfviz.session import warmup
from bfviz.session.jobs import Job
from bfviz.session.sources import Source
from bfviz.settings import PRIOR_NAMES
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import escape

if TYPE_CHECKING:
    from bfviz.result import Result

PATIENCE_SECONDS = 10  # before a graph whose chains disagree is offered the directed model
WIDE_GAP = 0.2  # between chains, on some edge. More time is the remedy for a narrower one.


def _count(number: float) -> str:
    for size, word in ((1e9, " billion"), (1e6, " million")):
        if number >= size:
            return f"{number / size:.1f}{word}"
    return f"{float(f'{number:.2g}'):,.0f}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def run_in_words(result: "Result") -> str:
    prior = "HdBCS" if result.settings.model == "hdbcs" else f"{PRIOR_NAMES[result.settings.prior]} prior"
    return f"{result.data.source or 'a table'}, {prior}, {result.seconds / 60:.0f} minutes"


def _progress(label: str, fraction: float | None, detail: str = "") -> str:
    bar = (
        "<progress></progress>" if fraction is None else f'<progress value="{fraction:.2f}"></progress> {fraction:.0%}'
    )
    return f"<span>{escape(label)}{escape(': ' + detail) if detail else ''} {bar}</span>"


def status_markup(store: Store, state: str) -> str:
    """The state of the run, in plain words."""
    result, runner = store.result, store.runner
    jobs: list[Job] = list(store.jobs.values())
    if warmup.compiling():
        jobs.append(warmup.compilation)
    items = [f'<span class="state {state}">{state.capitalize()}</span>']
    items += [_progress(job.label, job.fraction, job.text) for job in jobs]
    if state == "running" and runner and (runner.fraction is not None or not result) and not jobs:
        items.append(
            _progress(runner.stage or "Setting up the chains, and compiling them if this model is new", runner.fraction)
        )
    if not result:
        return "".join(items) + ('<span class="muted">Choose a prior, and press Start.</span>' if not items[1:] else "")
    items.append(f"<span>{_duration(result.seconds)}</span>")
    if state == "running" and runner and runner.rate:
        items.append(f"<span>{_count(runner.rate)} updates a second</span>")
    else:
        items.append(f"<span>{_count(result.updates)} updates</span>")
    settings, diagnostics = store.settings, result.diagnostics
    tone = "good" if result.converged else "" if diagnostics.warming else "warn"
    items.append(f'<span class="{tone}">{escape(diagnostics.verdict)}</span>')
    if diagnostics.capped:
        limit = "max_parents" if settings.directed else "max_clique"
        items.append(f'<span class="warn">{limit} = {getattr(settings, limit)} is holding the graph back.</span>')
    same = settings.prior == result.settings.prior and settings.scale in (result.settings.scale, result.scale)
    if state == "paused" and not same:
        items.append('<span class="warn">Press Start to use the new prior.</span>')
    return "".join(items)


class StatusLine(View):
    def build(self) -> Viewable:
        store = self.store
        self._text, self._state = parts.text(), store.state
        self._cancel = parts.button("Cancel", self._cancel_jobs, variant="text", visible=False)
        self._dag = parts.button(
            "Try the directed model", self.safely(partial(store.configure, model="dag")), visible=False
        )
        return parts.row(self._text, self._cancel, self._dag, min_height=30)

    def _cancel_jobs(self) -> None:
        for key in self.store.jobs:
            self.store.cancel(key)

    def sync(self, until: float = math.inf) -> None:
        """Progress is not in the store's attributes, so this view looks on every tick. Equal text is not sent."""
        if time.monotonic() > until:
            return
        store, result = self.store, self.store.result
        # The other views may have had their turn just before the last result came, so they are given one more.
        before, self._state = self._state, store.state
        state = "pausing" if self._state == "paused" and before in ("running", "pausing") else self._state
        self._text.object = f'<div class="status" role="status">{status_markup(store, state)}</div>'
        self._cancel.visible = bool(store.jobs)
        plain_graph = store.settings.model == "graph" and not store.settings.published
        stuck = result and result.seconds > PATIENCE_SECONDS and result.diagnostics.disagreement > WIDE_GAP
        self._dag.visible = bool(plain_graph and stuck and not result.diagnostics.warming)


class Notices(View):
    """The store's message, its question about a file's orientation, and long runs that can be had back."""

    watches = ("message", "question", "set_aside", "left_behind")

    def build(self) -> Viewable:
        return parts.column(visible=False)

    def refresh(self, changed: set[str]) -> None:
        store, notices = self.store, []
        if message := store.message:
            text, kind = message
            notices.append(self._notice(kind, parts.text(f'<div role="alert">{escape(text)}</div>'), self._dismiss()))
        if store.question:
            notices.append(self._orientation(*store.question))
        if earlier := store.set_aside:
            about = parts.text(f"The last run was set aside: {escape(run_in_words(earlier.result))}.")
            back = parts.button("Bring it back", self.safely(store.bring_back))
            notices.append(self._notice("info", about, back, self._dismiss("set_aside")))
        if store.left_behind:
            links = "; ".join(f'<a href="?run={key}">{escape(run)}</a>' for key, run in store.left_behind.items())
            about = parts.text(f"Still on the server, unsaved, from a tab that was closed: {links}.")
            notices.append(self._notice("info", about, self._dismiss("left_behind", {})))
        self.layout.param.update(objects=notices, visible=bool(notices))

    def _dismiss(self, name: str = "message", nothing: object = None) -> Viewable:
        return parts.button("Dismiss", partial(setattr, self.store, name, nothing), variant="text")

    def _notice(self, kind: str, *objects: Viewable) -> Viewable:
        return parts.row(*objects, css_classes=["notice", kind], stylesheets=[parts.CSS])

    def _orientation(self, source: Source, error: OrientationError) -> Viewable:
        def answer(samples: str) -> pmui.Button:
            chosen = replace(source, options={**source.options, "samples": samples})
            return parts.button(
                f"Each {samples[:-1]} is a sample", partial(self.store.open, chosen), variant="contained"
            )

        ask = f"<b>Where are the samples in {escape(source.path.name)}?</b><br>Here is the corner of the file."
        cancel = parts.button("Cancel", partial(setattr, self.store, "question", None), variant="text")
        choice = parts.column(
            parts.text(ask), parts.row(answer("rows"), answer("columns"), cancel), width=400, sizing_mode=None
        )
        preview = "" if error.preview is None else error.preview.to_html(border=0, max_rows=6, max_cols=7)
        return self._notice("info", choice, parts.text(preview, styles={"overflow-x": "auto"}))
