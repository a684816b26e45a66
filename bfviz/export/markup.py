"""HTML from the templates, in which every value is escaped, and tables in the form that they take."""

from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from bfviz.export.tables import joined

MOST_ROWS = 2000
_TITLES = {
    **{"z": "Z", "df": "d", "log_bf": "Log BF", "log_inclusion_bf": "Log inclusion BF"},
    **{"mc_error": "MC error", "rhat": "R-hat", "ess": "ESS"},
}
_TEMPLATES = Environment(loader=PackageLoader("bfviz.export"), autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def table(frame: pd.DataFrame, most: int = MOST_ROWS) -> dict[str, Any]:
    """The first rows as text, for table.html. Columns x, x_low and x_high become one: a value with its interval."""
    shown, columns, numeric = frame.head(most), {}, []
    limits = {f"{name}_{end}" for name in frame for end in ("low", "high")}
    for name in (name for name in frame if name not in limits):
        cells = [f"{value:.2g}" if name == "p" and isinstance(value, float) else cell(value) for value in shown[name]]
        if f"{name}_low" in frame:
            ranges = zip(cells, shown[f"{name}_low"], shown[f"{name}_high"], strict=True)
            cells = [text if np.isnan(low) else f"{text} ({cell(low)} to {cell(high)})" for text, low, high in ranges]
        columns[_TITLES.get(name, str(name)[:1].upper() + str(name)[1:].replace("_", " "))] = cells
        numeric.append(frame[name].dtype.kind in "iuf")
    rows = list(zip(*columns.values(), strict=True))
    return {"titles": list(columns), "numeric": numeric, "rows": rows, "total": len(frame)}


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else ""
    if not isinstance(value, float):
        return "–" if value is None or value is pd.NA else str(joined(value))
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}" if abs(value) <= 1 else f"{value:.2f}"
