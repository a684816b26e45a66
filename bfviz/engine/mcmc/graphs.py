"""Sampled graphs, in the one form that everything above the engine reads."""

from collections.abc import Iterable, Iterator

import numpy as np


class Graphs:
    """Some graphs on the same variables. Iterating gives each as (m, 2) undirected edges, smaller end first.

    Attributes
    ----------
    parents
        (graphs, p, k), padded with -1: each variable's parents, for a model whose graphs factorise in that way. The
        edges are then those of the moral graph. For any other model it is None.
    """

    def __init__(self, edges: Iterable[np.ndarray] = (), parents: np.ndarray | None = None) -> None:
        self._edges = list(edges)
        self.parents = parents
        self._further = np.zeros((0, 2), np.int64)

    @classmethod
    def of_rows(cls, rows: np.ndarray) -> "Graphs":
        """From (graphs, p, width) rows, each of which holds a count and then that many parents."""
        width = max(rows[..., 0].max(), 1)
        return cls(parents=np.where(np.arange(width) < rows[..., :1], rows[..., 1 : width + 1], np.int32(-1)))

    def with_edges(self, pairs: np.ndarray) -> "Graphs":
        """The same graphs, each with these (k, 2) edges too. They have no direction, and `parents` lacks them."""
        graphs = Graphs(self._edges, self.parents)
        graphs._further = np.r_[self._further, np.sort(pairs, axis=1)]
        return graphs

    def __len__(self) -> int:
        return len(self._edges if self.parents is None else self.parents)

    def __getitem__(self, number: int) -> np.ndarray:
        edges = np.sort(self._edges[number], axis=1) if self.parents is None else _moral_edges(self.parents[number])
        return np.unique(np.r_[edges, self._further], axis=0) if len(self._further) else edges

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[number] for number in range(len(self)))


def _moral_edges(parents: np.ndarray) -> np.ndarray:
    p = len(parents)
    families = np.column_stack([np.arange(p), parents])
    first, second = np.triu_indices(families.shape[1], 1)
    pairs = np.sort(np.column_stack([families[:, first].ravel(), families[:, second].ravel()]), axis=1)
    return np.column_stack(np.divmod(np.unique(pairs[pairs[:, 0] >= 0] @ [p, 1]), p))
