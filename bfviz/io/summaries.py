"""Tables that sum up samples and hold none, such as a correlation matrix."""

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io.cleaning import is_number, text_of


def refuse_correlations(table: pd.DataFrame) -> None:
    """Stop at a square table that names its rows as its columns, or that holds a correlation matrix or half of one."""
    size = len(table)
    if size < 3 or table.shape[1] not in (size, size + 1):
        return
    rows, table = (table.iloc[:, 0], table.iloc[:, 1:]) if table.shape[1] > size else (table.index, table)
    names = [text_of(name) for name in rows]
    named_alike = names == [*map(text_of, table.columns)] and not all(map(str.isdecimal, names))
    if (correlations := _are_correlations(table)) or named_alike:
        what = "a correlation matrix" if correlations else "a matrix of pairs, such as correlations or distances,"
        raise InputError(
            f"This is {what} and not a table of samples. bfviz needs the data that it was worked out from, "
            "with a row for each sample."
        )


def _are_correlations(table: pd.DataFrame) -> bool:
    if not (is_number(table) | table.isna().all().to_numpy()).all():
        return False
    values = table.to_numpy(float, na_value=np.nan)
    if (np.diag(values) != 1).any() or (np.abs(values) > 1).any() or not (values % 1 > 0).any():
        return False
    return not (np.abs(values - values.T) > 1e-3).any()
