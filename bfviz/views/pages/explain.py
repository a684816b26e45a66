"""The panel that explains the selected edge, clique or variable."""

import threading
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from panel.viewable import Viewable

from bfviz.analysis.explain import Link, Neighbourhood, explain
from bfviz.analysis.raw_tables import excess_over_chance
from bfviz.plots import palette
from bfviz.session.jobs import explained, in_background
from bfviz.session.workspace import Slot
from bfviz.settings import PRIOR_NAMES
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import MEASURES, escape, swatch

_EXPLANATION = Slot[tuple[tuple[str, ...], Link | Neighbourhood | str]]("explanation")  # with the names it is of
_MOST_ROWS, _MOST_COLUMNS, _MOST_POINTS = 30, 12, 1000
_STYLE = """
:host(.text) table { width: 100%; margin: 2px 0 8px; }
:host(.text) th, :host(.text) td { padding: 2px 6px; white-space: pre-wrap; overflow-wrap: break-word; }
:host(.text) th { color: var(--muted); }
:host(.text) .counts td, :host(.text) .counts .across { text-align: center; }
:host(.text) .counts td { border: 2px solid var(--paper); }
:host(.text) .counts th { border: 0; }
svg { display: block; width: 100%; max-height: 190px; font-size: 11px; fill: var(--muted); }
"""


class ExplainPanel(View):
    watches = ("selection", "result", "threshold", "dark", "kept")
    period = 2.0

    def build(self) -> Viewable:
        self._title, self._body = parts.text(kind="title"), parts.text()
        self._body.stylesheets = [*self._body.stylesheets, _STYLE]
        self._asked: tuple = ()
        self._turn = threading.Lock()
        close = parts.button("Close", partial(setattr, self.store, "selection", ()), variant="text")
        return parts.card(self._title, self._body, tools=[close])

    def refresh(self, changed: set[str]) -> None:
        store, names = self.store, self.store.selection
        self._title.object = escape((" – " if len(names) == 2 else ", ").join(names))
        if not (names and store.result):
            self._body.object = '<span class="muted">Press Start, and this will be explained here.</span>'
            return
        # An answer's arrival asks nothing new, or a live run would keep this panel busy.
        if "kept" not in changed or changed - {"kept", "result"} or store.state != "running":
            self._ask(store.result, names, store.threshold)
        about, answer = store.get(_EXPLANATION) or ((), "")
        if about != names:
            self._body.object = '<span class="muted">Working it out…</span>'
        elif isinstance(answer, Link):
            self._body.object = _link(answer, store.data.gaussian, palette.theme(store.dark))
        elif isinstance(answer, Neighbourhood):
            self._body.object = _neighbourhood(answer, MEASURES[store.result.measure])
        else:
            self._body.object = f'<span class="warn">{escape(answer)}</span>'

    def _ask(self, result: Any, names: tuple[str, ...], threshold: float) -> None:
        """Work off the page's thread, on the latest question only."""
        if (question := (result, names, threshold)) == self._asked:
            return
        self._asked = question

        def answer() -> None:
            with self._turn:
                if self._asked is question:
                    try:
                        self.store.keep(_EXPLANATION, (names, explain(result, *names, threshold=threshold)))
                    except Exception as error:
                        self.store.keep(_EXPLANATION, (names, explained(error)))

        in_background(answer)


def _table(titles: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    head = "".join(f"<th>{escape(title)}</th>" for title in titles)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def _link(link: Link, gaussian: bool, theme: palette.Theme) -> str:
    titles = ["Z", "d", *(f"Log BF, {PRIOR_NAMES[prior]}" for prior in link.priors["prior"])]
    figures = [f"{link.z:,.1f}", f"{link.df:,.0f}", *(f"{value:,.1f}" for value in link.priors["log_bf"])]
    picture = _scatter(link, theme) if gaussian else _heat(link.table, theme)
    return f"<p>{escape(link.sentence)}</p>{_table(titles, [figures])}{picture}"


def _heat(counts: pd.DataFrame, theme: palette.Theme) -> str:
    """The contingency table, shaded by each count's excess over independence. A large one shows its fullest part."""
    excess = excess_over_chance(counts).to_numpy()
    rows, columns = (
        np.sort(np.argsort(-counts.to_numpy().sum(axis=axis), kind="stable")[:most])
        for axis, most in ((1, _MOST_ROWS), (0, _MOST_COLUMNS))
    )
    strength, names = 0.6 * np.abs(excess) / np.abs(excess).max(initial=3), counts.index.names
    lines = [
        f'<th colspan="{len(names)}"></th>'
        f'<th class="across" colspan="{len(columns)}">{escape(counts.columns.name)}</th>',
        "".join(f"<th>{escape(name)}</th>" for name in names)
        + "".join(f'<th class="across">{escape(counts.columns[j])}</th>' for j in columns),
    ]
    for i in rows:
        inks = [f"{theme.signs[1 if excess[i, j] > 0 else -1]}{int(255 * strength[i, j]):02x}" for j in columns]
        cells = (
            f'<td style="background:{ink}">{counts.iat[i, j]:,}</td>' for j, ink in zip(columns, inks, strict=True)
        )
        lines.append("".join([*(f"<th>{escape(level)}</th>" for level in counts.index[i]), *cells]))
    keys = swatch(theme.signs[1], "more", "dot") + swatch(theme.signs[-1], "fewer samples than if unrelated", "dot")
    part = " Only the commonest levels are shown." * ((len(rows), len(columns)) != counts.shape)
    return f'<table class="counts"><tr>{"</tr><tr>".join(lines)}</tr></table><p class="muted">{keys}{part}</p>'


def _scatter(link: Link, theme: palette.Theme) -> str:
    points = link.table.to_numpy()[:: max(1, -(-len(link.table) // _MOST_POINTS))]
    x, y = (points / np.abs(points).max(axis=0, initial=1e-9) * (140, -76) + (170, 82)).T
    dots = "".join(f'<circle cx="{a:.1f}" cy="{b:.1f}" r="2.2"/>' for a, b in zip(x, y, strict=True))
    across, up = map(escape, link.pair)
    adjusted = ", less what the variables held fixed predict" * bool(link.given)
    return (
        '<svg viewBox="0 0 320 184" role="img" aria-label="Scatter plot">'
        f'<path d="M22 2V164H318" fill="none" stroke="{theme.muted}"/>'
        f'<g fill="{theme.signs[link.sign]}" fill-opacity="0.45">{dots}</g>'
        f'<text x="170" y="179" text-anchor="middle">{across}</text>'
        f'<text transform="translate(14 82) rotate(-90)" text-anchor="middle">{up}</text></svg>'
        f'<p class="muted">Normal scores{adjusted}.</p>'
    )


def _neighbourhood(variable: Neighbourhood, measure: str) -> str:
    markup = f"<p>{escape(variable.sentence)}</p>"
    if len(near := variable.neighbours.head(_MOST_ROWS)):
        rows = [(r.variable, f"{r.probability:.2f}", palette.SIGN_NAMES[r.sign]) for r in near.itertuples()]
        markup += _table(["Linked to", measure, "Sign"], rows)
    if len(variable.indirect):
        rows = [
            (r.variable, f"{r.log_bf:,.1f}", ", ".join(r.explained_by) or "none of the neighbours")
            for r in variable.indirect.itertuples()
        ]
        markup += _table(["Correlated, not linked", "Log BF alone", "Explained away by"], rows)
    return markup
