"""The empty droplets of an unfiltered single-cell matrix. They far outnumber its cells, and would drown every link."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bfviz.data.ranking import LEAST_GENES
from bfviz.io.dataset import Dataset
from bfviz.notes import Level, Note

_LEAST_ROWS, _LEAST_CELLS = 1000, 30
_EMPTY = 100  # reads. In an unfiltered matrix most rows have fewer.
_SHALLOWEST = 0.1  # of the reads of the deepest cells
_GAP = 30  # The typical cell has this many times the reads of the typical row.
_SAMPLED_GENES = 200


def without_empty_droplets(data: Dataset) -> Dataset:
    """The cells alone, if these are counts of which most rows have next to none and others have plenty."""
    rows, columns = data.frame.shape
    if not data.expression or rows < _LEAST_ROWS or columns < LEAST_GENES:
        return data
    genes = data.frame.drop(columns=data.annotations)
    if np.median(_reads(genes.iloc[:, :: columns // _SAMPLED_GENES])) > _EMPTY / (columns // _SAMPLED_GENES):
        return data
    reads = _reads(genes)
    if not np.median(reads) < _EMPTY or np.sum(reads >= _EMPTY) < _LEAST_CELLS:
        return data
    least = max(_EMPTY, _SHALLOWEST * np.quantile(reads[reads >= _EMPTY], 0.99))
    kept = reads >= least
    # Cells that are all shallow have no such gap between them.
    if kept.sum() < _LEAST_CELLS or _GAP * np.median(reads) > np.median(reads[kept]):
        return data
    fact = f"Took the {kept.sum():,} rows with {least:,.0f} reads or more for cells, and the rest for empty droplets."
    note = Note("empty_droplets", fact, (), Level.FINDING, "To keep them", {"outliers": "keep"})
    return replace(data, frame=data.frame.iloc[np.flatnonzero(kept)], notes=[*data.notes, note])


def _reads(genes: pd.DataFrame) -> np.ndarray:
    """Each row's total, or infinity for all if these are not counts."""
    reads = np.zeros(len(genes))
    for _, column in genes.items():
        if column.dtype.kind not in "fiu":
            continue
        array = pd.arrays.SparseArray(column, fill_value=0)
        counts = np.nan_to_num(array.sp_values)
        if (counts != np.abs(np.rint(counts))).any():
            return np.full(len(genes), np.inf)
        reads[array.sp_index.indices] += counts
    return reads
