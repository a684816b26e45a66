"""From the chains' counts to probabilities, their Monte Carlo errors, and a judgement of convergence."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bfviz.engine.mcmc.tally import ARC, CLIQUE, EDGE, Tally, contents, make_tally, record_all
from bfviz.engine.scores.cliques import Score
from bfviz.engine.scores.table import WIDTH

RAREST = 1e-4  # nothing rarer is reported
TAIL = 5000  # nor anything under 0.01 past this many
AGREEMENT = 0.05  # converged chains are this close on every edge,
DRIFT = 0.1  # their halves are this close,
PRECISION = 0.01  # and no edge has a larger Monte Carlo error


class Estimates(NamedTuple):
    """For edges, arcs or cliques, most probable first."""

    members: np.ndarray  # (m, WIDTH), -1 padded
    probability: np.ndarray
    by_chain: np.ndarray  # (m, chains)
    error: np.ndarray  # by batch means
    rhat: np.ndarray  # split
    drift: np.ndarray  # the largest gap between any two half chains

    @property
    def spread(self) -> np.ndarray:
        return np.ptp(self.by_chain, axis=1)

    def agree(self) -> bool:
        close = (self.spread <= AGREEMENT) & (self.drift <= DRIFT) & (self.error <= PRECISION)
        return self.by_chain.shape[1] > 1 and bool(close.all())


@dataclass
class Summary:
    """Where a run stands."""

    edges: Estimates
    arcs: Estimates
    cliques: Estimates
    best: np.ndarray  # rows of parents
    log_posterior: float
    graphs: np.ndarray  # (samples, p, WIDTH): rows of parents
    score: Score  # for working out statistics, until the run goes on
    converged: bool = False
    warming: bool = False
    capped: bool = False
    round_trips: list[int] = field(default_factory=list)
    rungs: list[int] = field(default_factory=list)
    traces: list[np.ndarray] = field(default_factory=list)  # by chain: clock, log posterior, acceptance rates
    acceptance: dict[str, float] = field(default_factory=dict)


def tally_of(graphs: np.ndarray, weights: np.ndarray, directed: bool) -> Tally:
    """The counts of a few given graphs."""
    tally = make_tally(graphs.shape[1], directed, batches=1)
    record_all(tally, np.array(graphs, np.int32), np.array(weights, float))
    return tally


def estimate_all(tallies: list[Tally]) -> tuple[Estimates, Estimates, Estimates]:
    return estimate(tallies, EDGE), estimate(tallies, ARC), estimate(tallies, CLIQUE)


def estimate(tallies: list[Tally], kind: int) -> Estimates:
    """Pool the chains, each of which has at least one sample, with equal weights."""
    tables = [contents(tally) for tally in tallies]
    rows = [np.flatnonzero(table["keys"] & 3 == kind) for table in tables]
    keys, places = np.unique(
        np.concatenate([t["keys"][r] for t, r in zip(tables, rows, strict=True)]), return_inverse=True
    )
    by_chain, row_of = np.zeros((len(keys), len(tables))), np.full((len(keys), len(tables)), -1)
    for c, (table, own) in enumerate(zip(tables, np.split(places, np.cumsum([len(r) for r in rows])), strict=False)):
        by_chain[own, c], row_of[own, c] = table["counts"].sum(axis=1)[rows[c]] / table["samples"].sum(), rows[c]
    probability = by_chain.mean(axis=1).clip(0, 1)
    order = np.argsort(-probability, kind="stable")
    order = order[: max((probability >= 0.01).sum(), min((probability >= RAREST).sum(), TAIL))]
    probability, by_chain, row_of = probability[order], by_chain[order], row_of[order]

    members, squares, halves, batches = np.zeros((len(order), WIDTH), np.int64), np.zeros(len(order)), [], 0
    for table, own in zip(tables, row_of.T, strict=True):
        samples = table["samples"][table["samples"] > 0]
        counts = np.zeros((len(order), len(samples)))
        counts[own >= 0] = table["counts"][own[own >= 0]][:, table["samples"] > 0]
        members[own >= 0] = table["members"][own[own >= 0]]
        squares += (((counts - probability[:, None] * samples) / samples.sum()) ** 2).sum(axis=1)
        batches += len(samples)
        for half in np.array_split(np.arange(len(samples)), min(len(samples), 2)):
            halves.append(counts[:, half].sum(axis=1) / samples[half].sum())
    error = np.sqrt(squares * batches / max(batches - 1, 1)) / len(tables)
    means = np.array(halves)
    within, between = np.abs(means * (1 - means)).mean(axis=0), means.var(axis=0) * len(means) / max(len(means) - 1, 1)
    with np.errstate(divide="ignore"):
        rhat = np.sqrt(1 + between / np.where(between > 0, within, 1))
    if kind != ARC:
        members = np.sort(members.view(np.uint64), axis=1).view(np.int64)  # in order, with the padding last
    return Estimates(members, probability, by_chain, error, rhat, np.ptp(means, axis=0))


def companions(edges: np.ndarray, cliques: np.ndarray) -> np.ndarray:
    """For each edge, the other members of the first clique that holds it, -1 padded. Both have members in order."""
    i, j = np.triu_indices(WIDTH, 1)
    clique, pair = np.nonzero(cliques[:, j] >= 0)
    codes, first = np.unique(cliques[clique, i[pair]] << 32 | cliques[clique, j[pair]], return_index=True)
    wanted = edges[:, 0] << 32 | edges[:, 1]
    held = np.isin(wanted, codes)
    given = np.full((len(edges), WIDTH), -1)
    given[held] = cliques[clique[first[np.searchsorted(codes, wanted[held])]]]
    return np.where((given == edges[:, :1]) | (given == edges[:, 1:2]), -1, given)
