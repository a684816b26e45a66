"""Tables as CSV that a spreadsheet opens safely."""

import re
from typing import Any

import pandas as pd

# A spreadsheet runs such text as a formula. It reads a plain number as a number, sign and all.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def joined(names: Any) -> Any:
    """A tuple of names as one piece of text; anything else as it is."""
    return "; ".join(map(str, names)) if isinstance(names, tuple | list) else names


def csv_text(frame: pd.DataFrame) -> str:
    """`frame` without its index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for i, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(i, [_as_text(joined(cell)) for cell in frame.iloc[:, i]])
    safe.columns = [_as_text(name) for name in frame.columns]
    return safe.to_csv(index=False, lineterminator="\r\n")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """As UTF-8, with the mark that Excel needs to read it so if any of it is not ASCII."""
    text = csv_text(frame)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
