"""The status line, and the messages and questions that appear under it."""

import math
from dataclasses import replace
from functools import partial

import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.data import OrientationError
from bfviz.views import parts, warmup
from bfviz.views.base import View
from bfviz.views.jobs import Job
from bfviz.views.parts import escape
from bfviz.views.sources import Source
from bfviz.views.store import Store

PATIENCE_SECONDS = 10  # before a graph whose chains disagree is offered the directed model


def _count(number: float) -> str:
    for size, word in ((1e9, " billion"), (1e6, " million")):
        if number >= size:
            return f"{number / size:.1f}{word}"
    return f"{float(f'{number:.2g}'):,.0f}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _progress(label: str, fraction: float | None, detail: str = "") -> str:
    bar = (
        "<progress></progress>" if fraction is None else f'<progress value="{fraction:.2f}"></progress> {fraction:.0%}'
    )
    return f"<span>{escape(label)}{escape(': ' + detail) if detail else ''} {bar}</span>"


def status_markup(store: Store) -> str:
    """The state of the run, in plain words."""
    state, result, runner = store.state, store.result, store.runner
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
    if state == "paused" and settings.prior != result.settings.prior or state == "paused" and _rescaled(store):
        items.append('<span class="warn">Press Start to use the new prior.</span>')
    return "".join(items)


def _rescaled(store: Store) -> bool:
    return store.settings.scale not in (store.result.settings.scale, store.result.scale)


class StatusLine(View):
    def build(self) -> Viewable:
        store = self.store
        self._text = parts.text()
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
        store, result = self.store, self.store.result
        self._text.object = f'<div class="status" role="status">{status_markup(store)}</div>'
        self._cancel.visible = bool(store.jobs)
        plain_graph = store.settings.model == "graph" and not store.settings.published
        stuck = result and result.seconds > PATIENCE_SECONDS and len(result.diagnostics.unsettled)
        self._dag.visible = bool(plain_graph and stuck)


class Notices(View):
    """The store's message, and its question about a file's orientation."""

    watches = ("message", "question")

    def build(self) -> Viewable:
        return parts.column(visible=False)

    def refresh(self, changed: set[str]) -> None:
        notices = []
        if message := self.store.message:
            text, kind = message
            close = parts.button("Dismiss", partial(setattr, self.store, "message", None), variant="text")
            notices.append(self._notice(kind, parts.text(f'<div role="alert">{escape(text)}</div>'), close))
        if self.store.question:
            notices.append(self._orientation(*self.store.question))
        self.layout.param.update(objects=notices, visible=bool(notices))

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
