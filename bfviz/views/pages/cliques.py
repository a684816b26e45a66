"""The clique posterior table. A row and its nodes highlight each other."""

import pandas as pd
import panel_material_ui as pmui
from panel.viewable import Viewable

from bfviz.export.tables import csv_bytes
from bfviz.views.base import View
from bfviz.views.widgets import parts
from bfviz.views.widgets.table import Table

MAX_ROWS = 300
_HINT = "Groups of variables that all depend on one another will be listed here."
_MEASURES = {"probability": "Prob.", "frequency": "Freq.", "weight": "Weight"}
_DECIMALS = dict.fromkeys(_MEASURES.values(), 2) | {"Z": 0, "d": 0, "log BF": 1}


class CliqueTable(View):
    watches = ("result", "selection")

    def build(self) -> Viewable:
        self._table = Table(_DECIMALS, self._pick)
        self._search = parts.field(pmui.TextInput, "", placeholder="Search cliques", width=124, sx=parts.SLIM)
        self.on(self._search, self.redraw, "value_input")
        self._download = self.download("CSV", "cliques.csv", lambda: csv_bytes(self.store.latest().cliques))
        self._caption = parts.text(kind="muted")
        self._hint = parts.text()
        tools = [self._search, self._download]
        return parts.card("Cliques", parts.hinted(self._table, self._hint), self._caption, tools=tools)

    def _pick(self, members: tuple[str, ...]) -> None:
        self.store.selection = () if set(members) == set(self.store.selection) else members

    def refresh(self, changed: set[str]) -> None:
        result, chosen = self.store.result, set(self.store.selection)
        self._hint.object, self._download.disabled = "" if result else _HINT, not result
        if not result:
            self._table.show(pd.DataFrame())
            self._caption.object = ""
            return
        cliques = result.cliques
        for word in (self._search.value_input or "").casefold().split():
            cliques = cliques.loc[[any(word in name.casefold() for name in names) for names in cliques.members]]
        if len(chosen) == 1:
            cliques = cliques.loc[[chosen <= set(names) for names in cliques.members]]
        shown = cliques.head(MAX_ROWS)
        frame = pd.DataFrame(
            {
                "Members": [
                    ", ".join(names) + " †" * thin for names, thin in zip(shown.members, shown.thin, strict=True)
                ],
                "Size": shown["size"].to_numpy(),
                _MEASURES[result.measure]: shown.probability.to_numpy(),
                "Z": shown.z.to_numpy(),
                "d": shown.df.to_numpy(),
                "log BF": shown.log_bf.to_numpy(),
            },
            index=pd.Index(shown.members, tupleize_cols=False),
        )
        self._table.show(frame, [i for i, names in enumerate(shown.members) if chosen and chosen <= set(names)])
        caption = f"{len(shown):,} of {len(result.cliques):,} cliques, by {parts.MEASURES[result.measure].lower()}."
        self._caption.object = caption + " † Under 3 rows a cell." * bool(shown.thin.any())
