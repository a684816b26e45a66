"""Making samples comparable, whatever their sequencing depth or array brightness."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from bfviz.data.coding import MOST_DISCRETE, blocks, mid_ranks
from bfviz.data.columns import Columns
from bfviz.errors import InputError
from bfviz.notes import Level, Note

LEAST_GENES = 1000  # Ranks within a smaller panel would make its genes depend on each other.
_LEAST_PANEL = 3
_TOGETHER_IN_A_MATRIX = 0.1  # the share of variance in common that points to depth or brightness
_TOGETHER_IN_A_PANEL = 0.25  # Genes that were picked for a panel often do go together.
_AS_THEY_ARE = ("To keep them as they are", {"rank_samples": False})
_FEW_ZEROS = 8  # in the average gene: too few to show as an edge


@dataclass
class Ranking:
    """How samples were made comparable, so that new ones can be: by ranks or, if `depth` is set, by thinning."""

    genes: list[str]
    extremes: dict[str, list[float | None]] = field(default_factory=dict)  # floor and ceiling, where tied
    depth: float | None = None  # the total that sparse counts were thinned to
    dominant: list[str] = field(default_factory=list)  # genes left out of that total, which each would sway

    def apply(self, table: Columns) -> None:
        """Do the same, in place, to new samples."""
        places = {name: i for i, name in enumerate(table.names) if i not in table.labels}
        names = [name for name in self.genes if name in places]
        if len(names) < 0.9 * len(self.genes):
            raise InputError(
                f"The network's samples were ranked over {len(self.genes):,} genes, and the new ones have "
                f"{len(names):,} of them. Give all the genes, or fit again with rank_samples off."
            )
        genes = np.array([places[name] for name in names])
        if self.depth:
            _thin(table.values, genes, _totals(table.values, genes[~np.isin(names, self.dominant)]), self.depth)
        else:
            _to_ranks(table.values, genes, np.array([self.extremes.get(name, [None, None]) for name in names], float))


def suits(table: Columns, genes: np.ndarray, expression: bool, notes: list[Note]) -> bool:
    """Whether these columns are a whole expression matrix that still has each gene's level."""
    if len(genes) < LEAST_GENES or _are_codes(sample := _sample(table, genes)):
        return False
    if _are_centred(sample):
        if expression:
            notes.append(Note("centred", "The genes are already centred, so samples were not ranked."))
        return False
    # With samples in rows, the sign of raw counts or intensities is that all genes rise and fall together.
    return expression or not (sample < 0).any() and rise_together(sample) > _TOGETHER_IN_A_MATRIX


def point_out_brightness(table: Columns, genes: np.ndarray, notes: list[Note]) -> None:
    """Ask about a panel too small to rank, whose genes may share a real cause or the samples' brightness."""
    if not _LEAST_PANEL <= len(genes) < LEAST_GENES or _are_codes(sample := _sample(table, genes)):
        return
    if not (sample < 0).any() and rise_together(sample) > _TOGETHER_IN_A_PANEL:
        fact = (
            f"All {len(genes)} variables rise and fall together, and were taken as they are. Were the samples brought "
            "to one depth or brightness? These values cannot tell, but the whole matrix that they come from can."
        )
        notes.append(Note("brightness", fact, (), Level.FINDING, "To rank within this panel", {"rank_samples": True}))


def rise_together(values: np.ndarray) -> float:
    """The share of the variance of these variables' ranks that they all have in common."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        ranks = mid_ranks(values)
        return float(np.nanvar(np.nanmean(ranks, axis=0)) / np.nanvar(ranks))


def _sample(table: Columns, genes: np.ndarray) -> np.ndarray:
    return table.values[genes[:: 1 + len(genes) // 1000], :500]


def _are_codes(sample: np.ndarray) -> bool:
    """Whether the values are genotypes or other codes."""
    return len(np.unique(sample)) <= MOST_DISCRETE


def _are_centred(sample: np.ndarray) -> bool:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        offset = np.abs(np.nanmean(sample, axis=1)) / np.nanstd(sample, axis=1)
        return bool(np.nanmedian(offset) < 0.3 and (sample < 0).mean() > 0.2)


def rank(table: Columns, genes: np.ndarray, notes: list[Note]) -> Ranking:
    """Overwrite these columns with their ranks within each sample."""
    extremes = np.vstack([_tied_extremes(table.values[genes[b]]) for b in blocks(len(genes), table.values.shape[1])])
    _to_ranks(table.values, genes, extremes)
    notes.append(Note("ranked", f"Ranked the {len(genes):,} values of each sample.", (), Level.ROUTINE, *_AS_THEY_ARE))
    names = [table.names[i] for i in genes]
    pairs = np.where(np.isnan(extremes), np.array(None), extremes).tolist()
    return Ranking(names, {name: pair for name, pair in zip(names, pairs, strict=True) if pair != [None, None]})


def thin_if_sparse(table: Columns, genes: np.ndarray, notes: list[Note]) -> Ranking | None:
    """Bring counts with many zeros to one depth, by a seeded draw of each sample's reads.

    Ranks fail here. A shallow sample has zeros in every gene at once, and splits every gene's 1s and 2s the same way.
    """
    some = table.values[genes[:: 1 + len(genes) // 1000], :2000]
    some = some[(some > 0).any(axis=1)]
    if (some < 0).any() or (some % 1 > 0).any() or (some == 0).sum() <= _FEW_ZEROS * len(some):
        return None
    dominant = genes[dominant_genes(np.nansum(table.values, axis=1)[genes])]
    if not (depth := thin(table.values, genes, _totals(table.values, np.setdiff1d(genes, dominant)), notes)):
        return None
    return Ranking(table.named(genes), {}, depth, table.named(dominant))


def dominant_genes(sums: np.ndarray) -> np.ndarray:
    """The places of the genes with the most reads, each of which would sway a sample's total."""
    return np.argsort(-sums, kind="stable")[: len(sums) // 50]


def thin(values: np.ndarray, genes: np.ndarray, totals: np.ndarray, notes: list[Note]) -> float:
    """Thin these rows of `values` in place, and give the depth. It is 0, and nothing is done, if most totals are."""
    depth = max(np.sort(totals)[min(5, len(totals) // 30)], np.median(totals) / 5)  # not set by a few failed samples
    if depth:
        _thin(values, genes, totals, depth)
        fact = "These are counts with many zeros, so samples were thinned to one depth and not ranked."
        notes.append(Note("thinned", fact, (), Level.ROUTINE, *_AS_THEY_ARE))
    return float(depth)


def _totals(values: np.ndarray, genes: np.ndarray) -> np.ndarray:
    return np.sum([np.nansum(values[genes[block]], axis=0) for block in blocks(len(genes), values.shape[1])], axis=0)


def _thin(values: np.ndarray, genes: np.ndarray, totals: np.ndarray, depth: float) -> None:
    rng, shares = np.random.default_rng(0), depth / np.maximum(depth, totals)
    for block in blocks(len(genes), values.shape[1]):
        counts = values[genes[block]]
        read = (counts > 0) & (counts < 2**53)
        counts[read] = rng.binomial(counts[read].astype(np.int64), np.broadcast_to(shares, counts.shape)[read])
        values[genes[block]] = counts


def _tied_extremes(genes: np.ndarray) -> np.ndarray:
    """(genes, 2): each gene's floor and ceiling, or NaN where only one sample is at it.

    A lone extreme is left to ranking. It tends to be the same deep or shallow sample for every gene.
    """
    extremes = np.column_stack([np.fmin.reduce(genes, axis=1), np.fmax.reduce(genes, axis=1)])
    for side in (0, 1):
        extremes[(genes == extremes[:, [side]]).sum(axis=1) < 2, side] = np.nan
    return extremes


def _to_ranks(values: np.ndarray, genes: np.ndarray, extremes: np.ndarray) -> None:
    """Overwrite these rows of `values` with ranks. Cells at a gene's floor or ceiling stay lowest or highest."""
    for block in blocks(values.shape[1], len(genes)):
        raw = np.ascontiguousarray(values[genes, block].T)
        ranks = mid_ranks(raw)
        ranks[raw <= extremes[:, 0]] = 0
        ranks[raw >= extremes[:, 1]] = 1
        values[genes, block] = ranks.T
