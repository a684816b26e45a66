"""Counts of the edges, arcs and cliques in sampled graphs, by batch, in a table of fixed size."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.rng import scramble
from bfviz.engine.scores.table import WIDTH

EDGE, ARC, CLIQUE = range(3)
EARLIER, CURRENT = 8, 16  # batches kept of the last round and of this one, all of one length
USED, SERIAL = range(2)


class Tally(NamedTuple):
    directed: bool
    keys: np.ndarray  # (size,) the same for an item in every chain; the low two bits are its kind
    members: np.ndarray  # (size, width), -1 padded
    counts: np.ndarray  # (size, batches)
    samples: np.ndarray  # (batches,)
    seen: np.ndarray  # (size,) the serial number of the last sample that held each item
    slots: np.ndarray  # (2 * size,) open addressing: an item's row + 1
    totals: np.ndarray  # rows USED, and the SERIAL number of the latest sample
    scratch: np.ndarray  # (p,)
    tail: np.ndarray  # scratch: (1,)


def make_tally(p: int, directed: bool, batches: int = EARLIER + CURRENT, width: int = WIDTH) -> Tally:
    # Each doubtful arc brings edges between parents too, so directed graphs get more room while that is cheap.
    size = 1 << max(32 * p, min(256 * p, 2**17 - 1) * directed, 2**14 - 1).bit_length()
    return Tally(
        directed,
        np.zeros(size, np.int64),
        np.zeros((size, width), np.int32),
        np.zeros((size, batches)),
        np.zeros(batches),
        np.zeros(size, np.int64),
        np.zeros(2 * size, np.int32),
        np.zeros(2, np.int64),
        np.zeros(p, np.int64),
        np.zeros(1, np.int32),
    )


def contents(tally: Tally) -> dict[str, np.ndarray]:
    """Views of what has been counted."""
    used = {name: getattr(tally, name)[: tally.totals[USED]] for name in ("keys", "members", "counts")}
    return used | {"samples": tally.samples}


def refill(tally: Tally, keys: np.ndarray, members: np.ndarray, counts: np.ndarray, samples: np.ndarray) -> None:
    """The reverse of `contents`."""
    used = tally.totals[USED] = len(keys)
    tally.keys[:used], tally.members[:used], tally.counts[:used], tally.samples[:] = keys, members, counts, samples
    tally.slots[:] = 0
    _reindex(tally)


def has_unsampled(tally: Tally) -> bool:
    """Whether something that was recorded with no weight has never been sampled."""
    return not contents(tally)["counts"].any(axis=1).all()


def prune(tally: Tally) -> None:
    """Drop what has no count, and the rarest of the rest until the table is at most half full.

    A quarter of the places go by the latest batch alone. A newcomer could never catch up with the others' totals.
    """
    counts, places = contents(tally)["counts"], len(tally.keys) // 2
    totals, latest = counts.sum(axis=1), np.flatnonzero(tally.samples).max(initial=0)
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    commonest, rest = np.split(order, [places * 3 // 4])
    kept = np.sort(np.r_[commonest, rest[np.argsort(-counts[rest, latest], kind="stable")[: places // 4]]])
    refill(tally, tally.keys[kept], tally.members[kept], tally.counts[kept], tally.samples)


def start_round(tally: Tally, keep: bool) -> None:
    """Forget the earlier round. If `keep`, the current one takes its place, in batches twice as long."""
    for counts in (contents(tally)["counts"], tally.samples):
        counts[..., :EARLIER] = keep * (counts[..., EARLIER::2] + counts[..., EARLIER + 1 :: 2])
        counts[..., EARLIER:] = 0
    prune(tally)


@inline
def nearly_full(tally: Tally) -> bool:
    return 4 * tally.totals[USED] > 3 * len(tally.keys)


@inline
def _slot(tally: Tally, key: int) -> int:
    wrap = len(tally.slots) - 1
    slot = key >> 2 & wrap
    while tally.slots[slot] and tally.keys[tally.slots[slot] - 1] != key:
        slot = (slot + 1) & wrap
    return slot


@kernel
def _reindex(tally: Tally) -> None:
    for row in range(tally.totals[USED]):
        tally.slots[_slot(tally, tally.keys[row])] = row + 1


@inline
def _count(tally: Tally, kind: int, others: np.ndarray, v: int, batch: int, weight: float) -> None:
    """Count the item made of `others` and then v, once a sample."""
    key = scramble(v + 1) * (3 if kind == ARC else 1)
    for x in others:
        key += scramble(x + 1)
    key = key << 2 | kind
    slot = _slot(tally, key)
    row = tally.slots[slot] - 1
    if row < 0:
        row = tally.totals[USED]
        if row == len(tally.keys):
            return
        tally.totals[USED] = tally.slots[slot] = row + 1
        tally.keys[row], tally.seen[row] = key, 0
        for j in range(tally.members.shape[1]):
            tally.members[row, j] = others[j] if j < len(others) else v if j == len(others) else -1
        for j in range(len(tally.samples)):
            tally.counts[row, j] = 0
    if tally.seen[row] != tally.totals[SERIAL]:
        tally.seen[row] = tally.totals[SERIAL]
        tally.counts[row, batch] += weight


@helper
def record(tally: Tally, parents: np.ndarray, batch: int, weight: float, reversible: np.ndarray | None = None) -> None:
    """Count one graph, given as rows of parents. Its edges are the moral graph's, its cliques the maximal families.

    An arc that is flagged in `reversible` counts as half each way.
    """
    tally.totals[SERIAL] += 1
    tally.samples[batch] += weight
    inside = tally.scratch  # the latest sample in which each variable's family lay inside another
    for v in range(len(parents)):
        for i in range(1, parents[v, 0] + 1):
            u = parents[v, i]
            shared = 0
            for j in range(1, parents[v, 0] + 1):
                for m in range(1, parents[u, 0] + 1):
                    shared += parents[u, m] == parents[v, j]
            if shared == parents[u, 0]:
                inside[u] = tally.totals[SERIAL]
            _count(tally, EDGE, parents[v, i : i + 1], v, batch, weight)
            if tally.directed:
                share = weight
                if reversible is not None and reversible[v, i]:
                    share, tally.tail[0] = weight / 2, v
                    _count(tally, ARC, tally.tail, u, batch, share)
                _count(tally, ARC, parents[v, i : i + 1], v, batch, share)
                for j in range(1, i):
                    _count(tally, EDGE, parents[v, j : j + 1], u, batch, weight)
    for v in range(len(parents)):
        if parents[v, 0] and inside[v] != tally.totals[SERIAL]:
            _count(tally, CLIQUE, parents[v, 1 : parents[v, 0] + 1], v, batch, weight)


@kernel
def record_all(tally: Tally, graphs: np.ndarray, weights: np.ndarray) -> None:
    for g in range(len(graphs)):
        record(tally, graphs[g], 0, weights[g])
