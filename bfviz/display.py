"""How objects show in a notebook: as HTML with no script, which needs no internet and survives being shared."""

from collections.abc import Iterable
from html import escape

import pandas as pd

_MOST_ROWS, _MOST_COLUMNS, _MOST_POINTS = 12, 14, 8


class Markup(str):
    """HTML that is safe as it is."""


def card(heading: str, *parts: str | pd.DataFrame | Iterable[str]) -> str:
    """A heading over paragraphs, tables and lists. Empty parts are left out, and text shows as it was typed."""
    # Without these classes, a notebook would set the text between two $ as a formula.
    body = "".join(map(_part, parts))
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading)}</b></p>{body}</div>'


def _part(part: str | pd.DataFrame | Iterable[str]) -> str:
    if isinstance(part, Markup):
        return part
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>" if part else ""
    if isinstance(part, pd.DataFrame):
        return _table(part) if part.size else ""
    points = list(part)
    if len(points) > _MOST_POINTS:
        points[_MOST_POINTS:] = [f"And {len(points) - _MOST_POINTS:,} more."]
    return f"<ul>{''.join(f'<li>{escape(point)}</li>' for point in points)}</ul>" if points else ""


def _table(frame: pd.DataFrame) -> str:
    """An index of plain row numbers says nothing, and is left out."""
    numbered = frame.index.names == [None] and frame.index.dtype.kind == "i"
    limits = {"max_rows": _MOST_ROWS, "max_cols": _MOST_COLUMNS}
    return frame.to_html(index=not numbered, border=0, na_rep="–", float_format=_number, **limits)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
