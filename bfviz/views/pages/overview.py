"""The first screen: the four live views, and the explanation of whatever is selected."""

from panel.viewable import Viewable

from bfviz.views.base import View
from bfviz.views.network import Network
from bfviz.views.pages.cliques import CliqueTable
from bfviz.views.pages.densities import Densities
from bfviz.views.pages.findings import Findings
from bfviz.views.pages.traces import Traces
from bfviz.views.widgets import parts


class Overview(View):
    watches = ("selection", "presenting")

    def build(self) -> Viewable:
        store = self.store
        self._network, self._cliques = Network(store), CliqueTable(store)
        self._densities, self._traces = Densities(store), Traces(store)
        self._explain: View | None = None
        self._slot = parts.column(sizing_mode="stretch_both", visible=False, grow=1.7)
        left = parts.column(self._network.layout, self._densities.layout, sizing_mode="stretch_both", grow=1.35)
        self._right = parts.column(self._cliques.layout, self._traces.layout, self._slot, sizing_mode="stretch_both")
        self._findings = Findings(store)
        views = parts.row(left, self._right, sizing_mode="stretch_both")
        return parts.column(self._findings.layout, views, sizing_mode="stretch_both", styles={"gap": "8px"})

    def refresh(self, changed: set[str]) -> None:
        presenting = self.store.presenting
        explaining = bool(self.store.selection and not presenting)
        if explaining and not self._explain:
            from bfviz.views.pages.explain import ExplainPanel

            self._explain = ExplainPanel(self.store)
            self._slot.objects = [self._explain.layout]
        self._right.visible = self._densities.layout.visible = not presenting
        self._slot.visible, self._traces.layout.visible = explaining, not explaining
        others = [self._cliques, self._densities, self._explain if explaining and self._explain else self._traces]
        self.children = [self._network, self._findings, *([] if presenting else others)]
