"""A sortable table that is cheap enough to update while a run is live, and shows every cell as text.

Tabulator takes longer over one update than a control may take to answer, and Bokeh's DataTable fails inside a Page.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import param
from panel.custom import JSComponent

from bfviz.views.widgets.parts import CSS, on_message

SCIENTIFIC = "scientific"  # in place of a number of decimals, for p-values


class Table(JSComponent):
    """`decimals` fixes the decimal places of some columns; other numbers get up to four significant figures.

    A cell that holds a list of counts is drawn as a histogram. `on_pick` receives the label, in the index of the frame
    shown, of a clicked row.
    """

    # JSON, as Panel is slow to send a nested list.
    content = param.String('{"titles": [], "rows": [], "keys": [], "marked": []}')
    decimals = param.Dict({})
    pickable = param.Boolean(False)

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _stylesheets = [CSS]

    def __init__(
        self,
        decimals: Mapping[str, int | str] | None = None,
        on_pick: Callable[[Any], None] | None = None,
        **params: Any,
    ) -> None:
        params = {"margin": 0, "sizing_mode": "stretch_both", "min_height": 60, "css_classes": ["table"]} | params
        super().__init__(decimals=dict(decimals or {}), pickable=on_pick is not None, **params)
        if on_pick:
            # The browser sends the row's label and not its position, which an update on its way may have changed.
            on_message(self, lambda keys: on_pick(tuple(keys[0]) if isinstance(keys[0], list) else keys[0]))

    def show(self, frame: pd.DataFrame, marked: Sequence[int] = ()) -> None:  # type: ignore[override]
        """Show `frame`, with the rows at the positions `marked` highlighted."""
        columns = [[_plain(cell) for cell in frame.iloc[:, i].tolist()] for i in range(frame.shape[1])]
        content = {
            "titles": [str(title) for title in frame.columns],
            "rows": [list(row) for row in zip(*columns, strict=True)],
            "keys": frame.index.tolist() if self.pickable else [],
            "marked": [int(i) for i in marked],
        }
        self.content = json.dumps(content)


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None if math.isnan(cell) else "∞" if cell > 0 else "−∞"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, tuple):
        return ", ".join(map(str, cell))
    return cell if cell is None or isinstance(cell, int | list) else str(cell)
