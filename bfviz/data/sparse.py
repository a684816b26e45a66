"""Single-cell matrices, whose genes are chosen while the zeros are still left out.

Only the chosen genes are filled in. What the others show of each cell's sequencing depth is kept as one more column.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bfviz.data import choosing, ranking, rows
from bfviz.data.columns import Columns, distinct_values
from bfviz.data.covariates import residuals
from bfviz.io import limits
from bfviz.io.cleaning import is_number
from bfviz.io.dataset import Dataset
from bfviz.io.matrices import sparse_columns
from bfviz.notes import Level, Note
from bfviz.settings import Settings

READS, DETECTED = "(reads)", "(genes detected)"  # the two measures of depth
USUAL_GENES = 200  # that are kept if the user asks for no number
_POOL = 4  # times the genes that associated_with keeps are filled in, for its exact test to choose from
_LEAST_CELLS = 10  # in which a gene must be seen to be chosen
_NEIGHBOURS = 101  # genes of about the same mean, whose median variance is what chance gives at that mean
_LEAST_NORMALISED_CELLS = 200
_MOSTLY_ZERO = 0.7  # Bulk samples have zeros in up to about half of all genes.
_BLOCK_VALUES = 2_000_000


def narrowed(data: Dataset, settings: Settings) -> tuple[Dataset, Settings, ranking.Ranking | None]:
    """Dense data with the genes that the settings call for, and the settings under which to prepare those.

    The third result says how the counts were thinned, if they were. Other data come back as they are.
    """
    if not (_is_sparse(data) or settings.rank_samples == "auto" and _are_normalised_cells(data)):
        return data, settings, None
    genes = _Genes(data)
    if settings.rank_samples is True:
        return genes.filled(range(len(genes.names))), settings, None
    notes = list(data.notes)
    chosen = _choose(genes, settings, notes)
    dense = replace(genes.filled(chosen), notes=notes)
    variables = settings.variables if isinstance(settings.variables, tuple) or settings.associated_with else None
    thinned, held = None, settings.adjust_for
    if settings.rank_samples and genes.are_counts and not settings.gaussian:
        thinned = _thin(genes, dense, len(chosen))
    elif settings.rank_samples and len(genes.names) >= ranking.LEAST_GENES:
        depth = READS if genes.are_counts else DETECTED
        _add_depth(dense, genes, depth, chosen)
        if settings.gaussian:
            held, fate = (*held, depth), "every test holds fixed"
        else:
            variables = (*variables, depth) if isinstance(variables, tuple) else variables
            fate = "the network includes"
        fact = f"A deeply sequenced cell has more of every gene, so {fate} the cell's {depth.strip('()')}."
        notes.append(Note("depth", fact, (), Level.ROUTINE, "To leave it out", {"rank_samples": False}))
    else:
        return dense, replace(settings, variables=variables), None
    return dense, replace(settings, variables=variables, adjust_for=held, rank_samples=False), thinned


def for_new_samples(data: Dataset, wanted: Collection[str], every_gene: bool) -> Dataset:
    """New samples as dense data, with the wanted columns as `narrowed` made them for the fitted ones."""
    depth = next((name for name in (READS, DETECTED) if name in wanted and name not in data.frame.columns), None)
    if not (depth or _is_sparse(data)):
        return data
    genes, folded = _Genes(data), {name.casefold() for name in wanted}
    chosen = [i for i, name in enumerate(genes.names) if every_gene or name.casefold() in folded]
    dense = genes.filled(chosen)
    if depth and len(genes.names) >= ranking.LEAST_GENES:  # A panel says nothing of the depth.
        _add_depth(dense, genes, depth, chosen)
    return dense


class _Genes:
    """A Dataset's genes, each as the cells in which it is not zero and its values there."""

    def __init__(self, data: Dataset) -> None:
        described = set(data.annotations)
        self.data, self.cells = data, len(data.frame)
        self.names, self._stored, self._others = [], [], []
        self.detected, self.totals, self.are_counts, self.largest = (
            np.zeros(self.cells),
            np.zeros(self.cells),
            True,
            0.0,
        )
        for name, column in data.frame.items():
            if name in described or column.dtype.kind not in "fiu":
                self._others.append(name)
            else:
                array = pd.arrays.SparseArray(column, fill_value=0)
                self.names.append(name)
                self._stored.append((array.sp_index.indices, array.sp_values))
        for block in self.blocks():
            self.detected += np.bincount(block.indices[block.data > 0], minlength=self.cells)
            self.totals += block.sum(axis=0)
            self.are_counts &= bool((block.data == np.abs(np.rint(block.data))).all())
            self.largest = max(self.largest, block.data.max(initial=0))

    def blocks(self) -> Iterator[Any]:
        """Sparse arrays of some genes by all cells, in order, with 0 for a missing value."""
        from scipy.sparse import csr_array

        ends = np.cumsum([0, *(len(cells) for cells, _ in self._stored)])
        starts = np.unique(ends[:-1] // _BLOCK_VALUES, return_index=True)[1]
        for start, stop in zip(starts, [*starts[1:], len(self._stored)], strict=True):
            cells, values = map(np.concatenate, zip(*self._stored[start:stop], strict=True))
            values[~np.isfinite(values)] = 0
            bounds = (ends[start : stop + 1] - ends[start]).astype(cells.dtype)
            yield csr_array((values.astype(float), cells, bounds), shape=(stop - start, self.cells))

    def filled(self, places: Collection[int]) -> Dataset:
        """These genes with their zeros, and every column that is no gene."""
        limits.check_shape(self.cells, len(places), remedy="Ask for fewer variables, and leave rank_samples as it is.")
        values = np.zeros((len(places), self.cells))
        for row, i in zip(values, places, strict=True):
            row[self._stored[i][0]] = self._stored[i][1]
        frame = pd.DataFrame(values.T, self.data.frame.index, [self.names[i] for i in places], copy=False)
        for name in self._others:
            frame[name] = self.data.frame[name].array
        return replace(self.data, frame=frame)

    def sums(self, places: Collection[int]) -> np.ndarray:
        """Each cell's total over these genes."""
        totals = np.zeros(self.cells)
        for cells, values in (self._stored[i] for i in places):
            totals[cells] += np.nan_to_num(values)
        return totals

    def normalised(self, kept: np.ndarray) -> Iterator[Any]:
        """`blocks` of the kept cells on the log scale. Counts are first brought to the average depth."""
        sizes = np.maximum(self.totals[kept], 1) / max(self.totals[kept].mean(), 1)
        for block in self.blocks():
            block = block if kept.all() else block[:, kept]
            if self.are_counts:
                block.data = np.log1p(block.data / sizes[block.indices])
            elif self.largest > 50:  # Logged values stay small.
                block.data = np.log1p(block.data.clip(0))
            yield block


def _is_sparse(data: Dataset) -> bool:
    return data.expression and bool(sparse_columns(data.frame.iloc[:, :1]).any())


def _are_normalised_cells(data: Dataset) -> bool:
    """Whether a dense matrix is mostly zeros, and no longer counts. Neither ranks nor thinning can undo its depth."""
    cells, genes = data.frame.shape
    if genes < ranking.LEAST_GENES or cells < _LEAST_NORMALISED_CELLS or data.alleles:
        return False
    some = data.frame.iloc[:: cells // _LEAST_NORMALISED_CELLS, :: genes // ranking.LEAST_GENES]
    values = some.loc[:, is_number(some)].to_numpy(float)
    return bool((values == 0).sum() > _MOSTLY_ZERO * some.size and (values % 1 > 0).any() and not (values < 0).any())


def _add_depth(data: Dataset, genes: _Genes, measure: str, chosen: list[int]) -> None:
    """Normalised values have lost the reads, but not the number of genes detected (Finak and others, 2015).

    In the reads, the chosen genes count half. Counted in full they would seem to exclude each other, and left out they
    would share the chance error of the depth. To first order the two biases are equal and opposite.
    """
    data.frame[measure] = genes.detected if measure == DETECTED else genes.totals - genes.sums(chosen) / 2
    data.annotations = [*data.annotations, measure]


def _choose(genes: _Genes, settings: Settings, notes: list[Note]) -> list[int]:
    """The places of the genes to fill in, which include any that an option names."""
    places = {name: i for i, name in enumerate(genes.names)}
    pairs = (*settings.required, *settings.forbidden)
    named = {*settings.adjust_for, *(settings.where or ()), *(settings.columns or ()), settings.associated_with}
    needed = {places[name] for name in named.union(*pairs) if name in places}
    if isinstance(settings.variables, tuple):
        found = choosing.find([*genes.names, *genes.data.annotations], settings.variables, [])
        return sorted(needed | {i for i in found if i < len(places)})
    table = Columns.of(genes.filled(sorted(needed)).frame, [])
    kept = rows.matching_rows(table, settings.where, []) if settings.where else np.ones(genes.cells, bool)
    most = settings.variables if isinstance(settings.variables, int) else None
    if settings.associated_with:
        target = choosing.place_of([*table.names, *genes.names], settings.associated_with, "associated_with")
        kept &= ~np.isnan(table.values[target])
        scores = _association(genes, table.values[target, kept], target in table.unordered, kept)
        count, how = _POOL * (most or choosing.ASSOCIATED), f"most correlated with {table.names[target]}"
    else:
        scores = _excess_variance(genes, kept)
        count, how = most or USUAL_GENES, "that vary most for their mean"
    scores[[i for name, i in places.items() if choosing.CONTROL.match(name)]] = np.nan
    scores[[places[name] for name in (*settings.adjust_for, *(settings.columns or ())) if name in places]] = np.nan
    best = np.argsort(-scores, kind="stable")[: min(count, np.isfinite(scores).sum())]
    fact = f"Of {len(places):,} genes, took the {len(best):,} {how}."
    if most or settings.associated_with:
        notes.append(Note("most_variable", fact))
    else:
        notes.append(
            Note(
                "most_variable", fact, (), Level.FINDING, f"To take {5 * USUAL_GENES:,}", {"variables": 5 * USUAL_GENES}
            )
        )
    return sorted(needed | set(best.tolist()))


def _excess_variance(genes: _Genes, kept: np.ndarray) -> np.ndarray:
    """Each gene's variance beyond that of others with its mean, as in Lun and others (2016). NaN if it is too rare."""
    moments = [(block.mean(axis=1), _squares(block) / kept.sum(), _seen(block)) for block in genes.normalised(kept)]
    means, squares, seen = map(np.concatenate, zip(*moments, strict=True))
    variances = pd.Series(squares - means**2)[seen]
    by_mean = variances.iloc[np.argsort(means[seen], kind="stable")]
    excess = by_mean - by_mean.rolling(_NEIGHBOURS, center=True, min_periods=1).median()
    return excess.reindex(range(len(means))).to_numpy(copy=True)


def _association(genes: _Genes, target: np.ndarray, unordered: bool, kept: np.ndarray) -> np.ndarray:
    """The share of each gene's variance that the target explains beyond the depth. NaN if the gene is too rare."""
    columns = (target == distinct_values(target)[: limits.MAX_LEVELS, None]) if unordered else target[None]
    _, sizes, directions = np.linalg.svd(residuals(columns, np.log1p(genes.detected[kept])[None]), full_matrices=False)
    aim, shares = directions[sizes > 1e-6].T, []
    for block in genes.normalised(kept):
        spread = _squares(block) - block.sum(axis=1) ** 2 / kept.sum()
        shares.append(np.where(_seen(block), ((block @ aim) ** 2).sum(axis=1) / spread.clip(1e-12), np.nan))
    return np.concatenate(shares)


def _squares(block: Any) -> np.ndarray:
    return block.power(2).sum(axis=1)


def _seen(block: Any) -> np.ndarray:
    return np.diff(block.indptr) >= _LEAST_CELLS


def _thin(genes: _Genes, dense: Dataset, count: int) -> ranking.Ranking | None:
    """Thin the first `count` columns to one depth, which all genes measure. Tables can hold no covariate fixed."""
    dominant = ranking.dominant_genes(np.concatenate([block.sum(axis=1) for block in genes.blocks()]))
    totals = genes.totals - genes.sums(dominant)
    values = np.array(dense.frame.iloc[:, :count].to_numpy().T)
    if not (depth := ranking.thin(values, np.arange(count), totals, dense.notes)):
        return None
    dense.frame.iloc[:, :count] = values.T
    return ranking.Ranking(genes.names, {}, depth, [genes.names[i] for i in dominant])
