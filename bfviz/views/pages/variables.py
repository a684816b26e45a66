"""The Variables page: each variable's strength, influence, predictability and community, with their uncertainty."""

import pandas as pd
from panel.viewable import Viewable

from bfviz.export.tables import csv_bytes
from bfviz.views.pages.asking import AskingView
from bfviz.views.pages.explain import ExplainPanel
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import Table

MOST_ROWS, DRAWS = 500, 200
_MEASURES = ("strength", "influence", "predictability")
_START = "<b>Each variable's place in the network will be listed here.</b><span>Press Start.</span>"
_ABOUT = (
    "Strength adds up the sizes of a variable's effects, and influence does so with their signs. Predictability is the "
    "share of its variation that the others explain. Low to high is a 95% interval. Stays is the probability that it "
    "belongs to its community."
)


class VariablesPage(AskingView[pd.DataFrame]):
    watches = ("result", "kept", "selection")
    period = 5.0

    def build(self) -> Viewable:
        store = self.store
        decimals = dict.fromkeys(("Stays", "low", "high", *map(str.capitalize, _MEASURES)), 2) | {"Edges": 1}
        self._table = Table(decimals, lambda name: setattr(store, "selection", (name,)))
        self._hint, self._caption = parts.text(), parts.text(kind="muted")
        self._downloads = [
            self.download("Posterior draws", "draws.csv", lambda: csv_bytes(store.latest().draws(DRAWS))),
            self.download("CSV", "nodes.csv", lambda: csv_bytes(store.latest().nodes)),
        ]
        listing = parts.hinted(self._table, self._hint)
        self._explain = ExplainPanel(store)
        table = parts.card("Variables", listing, self._caption, tools=self._downloads, grow=2)
        return parts.row(table, self.add(self._explain), sizing_mode="stretch_both")

    def refresh(self, changed: set[str]) -> None:
        result, chosen = self.store.result, self.store.selection
        self._explain.layout.visible = bool(result and chosen)
        for button in self._downloads:
            button.disabled = not result
        answer = self.answer(changed, lambda run: run.nodes, result) if result else None
        if not answer or (nodes := answer.value) is None:
            self._hint.object = self.waiting(answer) if answer else _START
            self._caption.object = ""
            self._table.show(pd.DataFrame())
            return
        shown = nodes.nlargest(MOST_ROWS, "strength").set_index("variable", drop=False)
        columns = [shown.variable.rename("Variable"), shown.degree.rename("Edges")]
        for name in _MEASURES:
            limits = [] if chosen else [shown[f"{name}_{end}"].rename(end) for end in ("low", "high")]
            columns += [shown[name].rename(name.capitalize()), *limits]
        columns += [shown.community.rename("Community"), shown.community_probability.rename("Stays")]
        self._table.show(pd.concat(columns, axis=1), [i for i, name in enumerate(shown.index) if name in chosen])
        part = f"The {MOST_ROWS} strongest of {len(nodes):,} variables. " * (len(nodes) > MOST_ROWS)
        self._hint.object, self._caption.object = "", parts.escape(part + _ABOUT)
