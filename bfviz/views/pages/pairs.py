"""The Pairs page: every pair's effect and verdict, and how much each prior can rule out."""

from functools import partial
from typing import NamedTuple

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.analysis.evidence import FEW_VARIABLES, VERDICTS
from bfviz.analysis.sentences import of_absence
from bfviz.export.tables import csv_bytes
from bfviz.result import Result
from bfviz.views.pages.asking import AskingView
from bfviz.views.pages.explain import ExplainPanel
from bfviz.views.widgets import parts
from bfviz.views.widgets.choice import Choice
from bfviz.views.widgets.table import Table

MOST_ROWS = 500
_TITLES = {"probability": "Prob.", "effect": "Effect", "effect_low": "Low", "effect_high": "High"}
_TITLES |= {"odds_ratio": "Odds ratio", "log_inclusion_bf": "log BF", "verdict": "Verdict"}
_IN_EXPLANATIONS = ("odds_ratio", "log_inclusion_bf", "verdict")  # They make way for the panel.
_START = "<b>Each pair's effect will be listed here.</b><span>Press Start.</span>"


class _Listed(NamedTuple):
    pairs: pd.DataFrame
    absence: str


def _pairs(result: Result) -> pd.DataFrame:
    return result.pairs if result.data.p <= FEW_VARIABLES else result.edges


def _listed(result: Result) -> _Listed:
    return _Listed(_pairs(result), of_absence(result.absence))


class PairsPage(AskingView[_Listed]):
    watches = ("result", "kept", "selection")
    period = 3.0

    def build(self) -> Viewable:
        self._kind = self.on(
            Choice({kind: kind.capitalize() for kind in ("all", *VERDICTS)}, title="Verdict"), self.redraw
        )
        self._search = parts.field(pmui.TextInput, "", placeholder="Search", width=100, sx=parts.SLIM)
        self.on(self._search, self.redraw, "value_input")
        self._download = self.download("CSV", "pairs.csv", lambda: csv_bytes(_pairs(self.store.snapshot())))
        self._table = Table(
            dict.fromkeys(_TITLES.values(), 2) | {"log BF": 1}, partial(setattr, self.store, "selection")
        )
        self._hint, self._caption = parts.text(), parts.text(kind="muted")
        table = parts.card(
            parts.row(self._kind),
            parts.hinted(self._table, self._hint),
            self._caption,
            tools=[self._search, self._download],
            grow=1.7,
        )
        self._explain = ExplainPanel(self.store)
        return parts.row(table, self.add(self._explain), sizing_mode="stretch_both")

    def refresh(self, changed: set[str]) -> None:
        result, chosen = self.store.result, set(self.store.selection)
        self._explain.layout.visible, self._download.disabled = bool(result and chosen), not result
        answer = self.answer(changed, _listed, result) if result else None
        if not (result and answer and (listed := answer.value)):
            self._hint.object = self.waiting(answer) if answer else _START
            self._caption.object = ""
            self._table.show(pd.DataFrame())
            return
        pairs = listed.pairs if self._kind.value == "all" else listed.pairs[listed.pairs.verdict == self._kind.value]
        names = pairs.source.astype(str) + " – " + pairs.target.astype(str)
        for word in (self._search.value_input or "").split():
            names = names[names.str.contains(word, case=False, regex=False)]
        shown = pairs.loc[names.index[:MOST_ROWS]]
        ends = list(zip(shown.source, shown.target, strict=True))
        columns = [name for name in _TITLES if name in shown and not (chosen and name in _IN_EXPLANATIONS)]
        frame = shown[columns].rename(columns=_TITLES)
        frame.insert(0, "Pair", [name + " †" * (not signed) for name, signed in zip(names, shown.signed, strict=False)])
        marked = [i for i, pair in enumerate(ends) if chosen and chosen <= set(pair)]
        self._table.show(frame.set_axis(pd.Index(ends, tupleize_cols=False)), marked)
        self._hint.object = "" if ends else "No pair is of this kind."
        among = "pairs" if result.data.p <= FEW_VARIABLES else "pairs with any chance of an edge"
        self._caption.object = parts.escape(
            f"{len(shown):,} of {len(listed.pairs):,} {among}. Low and High are the effect's 95% interval. "
            f"{'† A size, with no direction. ' * (not shown.signed.all())}{listed.absence}"
        )
