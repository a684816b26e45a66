"""What any sampler reports: probabilities with their Monte Carlo errors, the tests behind them, and some graphs."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bfviz.engine.interactions import Interactions
from bfviz.engine.mcmc.graphs import Graphs

RAREST = 1e-4  # Nothing rarer is listed.
TAIL = 5000  # Past this many items, nothing under ALWAYS_LISTED is listed either.
ALWAYS_LISTED = 0.01
AGREEMENT = 0.05  # Converged chains are this close on every edge,
DRIFT = 0.1  # their halves are this close,
PRECISION = 0.01  # and no edge has a larger Monte Carlo error.


class Estimates(NamedTuple):
    """For edges, arcs or cliques, most probable first."""

    members: np.ndarray  # (m, 2 or more), padded with -1: an arc's tail and head, and otherwise in rising order
    probability: np.ndarray
    by_chain: np.ndarray  # (m, chains)
    error: np.ndarray  # by batch means; NaN if it was not measured
    rhat: np.ndarray  # split
    drift: np.ndarray  # the largest gap between any two half chains

    @classmethod
    def of(cls, members: np.ndarray, by_chain: np.ndarray, error: np.ndarray, halves: np.ndarray) -> "Estimates":
        """Pooled with equal weights. `halves` is (half chains, m): the estimates from each."""
        within = np.abs(halves * (1 - halves)).mean(axis=0)
        between = halves.var(axis=0) * len(halves) / max(len(halves) - 1, 1)
        with np.errstate(divide="ignore"):
            rhat = np.sqrt(1 + between / np.where(between > 0, within, 1))
        return cls(members, by_chain.mean(axis=1).clip(0, 1), by_chain, error, rhat, np.ptp(halves, axis=0))

    @classmethod
    def none(cls) -> "Estimates":
        """No items, as for the arcs of an undirected model."""
        empty = np.zeros(0)
        return cls(np.zeros((0, 2), np.int64), empty, np.zeros((0, 1)), empty, empty, empty)

    @property
    def spread(self) -> np.ndarray:
        """The largest gap between two chains."""
        return np.ptp(self.by_chain, axis=1)

    def agree(self) -> bool:
        close = (self.spread <= AGREEMENT) & (self.drift <= DRIFT) & (self.error <= PRECISION)
        return self.by_chain.shape[1] > 1 and bool(close.all())


def worth_listing(probability: np.ndarray) -> np.ndarray:
    """The places of the items that a table should list, most probable first."""
    count = max((probability >= ALWAYS_LISTED).sum(), min((probability >= RAREST).sum(), TAIL))
    return np.argsort(-probability, kind="stable")[:count]


class EdgeTests(NamedTuple):
    """For each listed edge, the test of its two ends with some other variables held fixed."""

    z: np.ndarray
    df: np.ndarray
    log_bf: np.ndarray
    sign: np.ndarray  # 1, -1, or 0 where there is no trend
    given: np.ndarray  # (m, any), padded with -1


class CliqueTests(NamedTuple):
    """For each listed clique, the test against the mutual independence of its members."""

    z: np.ndarray
    df: np.ndarray
    log_bf: np.ndarray


class PairProbabilities(NamedTuple):
    """The probability of an edge for as many pairs as the sampler has estimates of."""

    pairs: np.ndarray  # (m, 2), smaller end first
    probability: np.ndarray
    elsewhere: float = 0.0  # of any other pair


@dataclass
class Summary:
    """Where a run stands."""

    edges: Estimates
    edge_tests: EdgeTests
    cliques: Estimates
    clique_tests: CliqueTests
    best: Graphs  # the one most probable graph
    log_posterior: float
    graphs: Graphs  # at least one
    arcs: Estimates = field(default_factory=Estimates.none)
    pairs: PairProbabilities | None = None  # if it knows of more pairs than `edges` lists
    log_prior_odds: float | None = None  # of an edge, as learnt; with None the model's graph prior is asked
    curves: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # a variable, its curved predictor
    interactions: Interactions = field(default_factory=Interactions.none)
    hubs: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # each accounts for many variables
    converged: bool = False
    warming: bool = False
    capped: bool = False  # whether the model's limit on size is holding the best graph back
    least_updates: int = 0  # over all chains: convergence is not judged before about this many
    round_trips: list[int] = field(default_factory=list)
    rungs: list[int] = field(default_factory=list)
    traces: list[np.ndarray] = field(default_factory=list)  # by chain: clock, log posterior, acceptance rates
    acceptance: dict[str, float] = field(default_factory=dict)
