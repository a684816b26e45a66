"""Tables that sum up samples and hold none, such as a correlation matrix."""

import numpy as np
import pandas as pd

from bfviz.errors import InputError
from bfviz.io.cleaning import is_number, text_of


def refuse_correlations(table: pd.DataFrame) -> None:
    """Stop at a symmetric matrix, or one triangle of it. Its rows may be named by the index or the first column."""
    size = len(table)
    if size < 3 or table.shape[1] not in (size, size + 1):
        return
    rows, table = (table.iloc[:, 0], table.iloc[:, 1:]) if table.shape[1] > size else (table.index, table)
    if not (is_number(table) | table.isna().all().to_numpy()).all():
        return
    values = table.to_numpy(float, na_value=np.nan)
    both = ~np.isnan(values + values.T)
    if not np.allclose(values[both], values.T[both], rtol=1e-3):
        return
    named_alike = [*map(text_of, rows)] == [*map(text_of, table.columns)] and not isinstance(rows, pd.RangeIndex)
    unit = (np.diag(values) == 1).all() and not (np.abs(values) > 1).any() and (values % 1 > 0).any()
    if unit or named_alike:
        what = "a correlation matrix" if unit else "a symmetric matrix, as of correlations, covariances or distances,"
        raise InputError(
            f"This is {what} and not a table of samples. bfviz needs the data that it was worked out from, "
            "with a row for each sample."
        )
