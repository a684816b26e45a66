"""The panel that explains the selected edge, clique or variable."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from panel.viewable import Viewable

from bfviz.analysis.explain import Link, Neighbourhood
from bfviz.analysis.raw_tables import excess_over_chance
from bfviz.plots import palette
from bfviz.result import Result
from bfviz.settings import PRIOR_NAMES
from bfviz.views.pages.asking import AskingView
from bfviz.views.widgets import parts
from bfviz.views.widgets.parts import MEASURES, escape, swatch

_MOST_ROWS, _MOST_COLUMNS = 30, 12
_STYLE = """
:host(.text) table { width: 100%; margin: 2px 0 8px; }
:host(.text) th, :host(.text) td { padding: 2px 4px; white-space: pre-wrap; overflow-wrap: break-word; }
:host(.text) th { color: var(--muted); }
:host(.text) .counts td, :host(.text) .counts .across { text-align: center; }
:host(.text) .counts td { border: 2px solid var(--paper); }
:host(.text) .counts th { border: 0; }
"""


class ExplainPanel(AskingView[str]):
    watches = ("selection", "result", "threshold", "dark", "kept")
    period = 2.0

    def build(self) -> Viewable:
        self._title, self._body = parts.text(kind="title"), parts.text()
        self._body.stylesheets = [*self._body.stylesheets, _STYLE]
        close = parts.button("Close", partial(setattr, self.store, "selection", ()), variant="text")
        return parts.card(self._title, self._body, tools=[close])

    def refresh(self, changed: set[str]) -> None:
        store, names = self.store, self.store.selection
        self._title.object = escape((" – " if len(names) == 2 else ", ").join(names))
        if not (names and store.result):
            self._body.object = '<span class="muted">Press Start, and this will be explained here.</span>'
            return
        answer = self.answer(changed, _markup, store.result, names, store.threshold, store.dark)
        self._body.object = answer.value or self.waiting(answer)


def _markup(result: Result, names: tuple[str, ...], threshold: float, dark: bool) -> str:
    found = result.explain(*names, threshold=threshold)
    return _link(found, dark) if isinstance(found, Link) else _neighbourhood(found, MEASURES[result.measure])


def _table(titles: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    head = "".join(f"<th>{escape(title)}</th>" for title in titles)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def _link(link: Link, dark: bool) -> str:
    titles = ["Z", "d", *(f"Log BF, {PRIOR_NAMES[prior]}" for prior in link.priors["prior"])]
    figures = [f"{link.z:,.1f}", f"{link.df:,.0f}", *(f"{value:,.1f}" for value in link.priors["log_bf"])]
    picture = _heat(link.table, palette.theme(dark)) if link.table.columns.name else _scatter(link, dark)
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
    keys = swatch(theme.signs[1], "more", "dot") + swatch(theme.signs[-1], "fewer samples than by chance", "dot")
    part = " Only the commonest levels are shown." * ((len(rows), len(columns)) != counts.shape)
    return f'<table class="counts"><tr>{"</tr><tr>".join(lines)}</tr></table><p class="muted">{keys}{part}</p>'


def _scatter(link: Link, dark: bool) -> str:
    from bfviz.export.figures import scatter_figure  # Matplotlib takes a while to import.
    from bfviz.export.images import image_tag

    picture = image_tag(scatter_figure(link.table, link.sign, dark), "Scatter plot", "width: 100%; max-height: 200px")
    adjusted = ", less what the variables held fixed predict" * bool(link.given)
    return f'{picture}<p class="muted">Numbers are shown as normal scores{adjusted}.</p>'


def _neighbourhood(variable: Neighbourhood, measure: str) -> str:
    markup = f"<p>{escape(variable.sentence)}</p>"
    if len(near := variable.neighbours.head(_MOST_ROWS)):
        rows: list[tuple] = [
            (r.variable, f"{r.probability:z.2f}", f"{r.effect:z.2f}", f"{r.effect_low:z.2f}", f"{r.effect_high:z.2f}")
            for r in near.itertuples()
        ]
        markup += _table(["Linked to", measure, "Effect", "Low", "High"], rows)
    if len(variable.indirect):
        rows = [
            (r.variable, f"{r.log_bf:,.1f}", ", ".join(r.explained_by) or "none of the neighbours")
            for r in variable.indirect.itertuples()
        ]
        markup += _table(["Correlated, not linked", "Log BF alone", "Explained away by"], rows)
    return markup
