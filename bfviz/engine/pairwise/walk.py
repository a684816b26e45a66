"""One graph on its way: the arrays that the compiled moves need, and the room that they grow into."""

import numpy as np
from scipy.sparse import csr_array

from bfviz.engine.neighbours import both_ways
from bfviz.engine.pairwise import moves
from bfviz.engine.pairwise.jumps import NO_JUMPS
from bfviz.engine.pairwise.moves import ADD_OR_DROP, EDGES, JUMP, MOVE_END, MOVES, ORDINARY, STALE, Target, Walker
from bfviz.engine.pairwise.prior import log_prior, ordinary, pair_count, places_of
from bfviz.engine.pairwise.score import MOST_TOGGLED, Fits, Trial

LEAST_ROOM = 16  # columns for each regression
COOLING_PASSES = 12
END_MOVES = 0.08  # for each toggle in the schedule
FREE_MOVES, FREE_MOVES_IF_SCREENED = 0.02, 0.3  # likewise, of adding or dropping any pair
JUMP_MOVES = 0.4  # likewise, of jumps at most,
TRIES_A_JUMP = 64  # and at most this many for each jump in a pass


def cooling(n: float) -> np.ndarray:
    """Weights of the score for a pass each, from one at which only the strongest edges hold up to 1."""
    return np.geomspace(min(20 / n, 0.3), 1, COOLING_PASSES)


def make_schedule(visits: np.ndarray, jumps: int, screened: bool) -> np.ndarray:
    """One pass that toggles each candidate as often as `visits` says, evenly spaced, with the other moves between."""
    toggles, free = visits.sum(), FREE_MOVES_IF_SCREENED if screened else FREE_MOVES
    others = (
        1 + int(END_MOVES * toggles),
        1 + int(free * toggles),
        min(TRIES_A_JUMP * jumps, 1 + int(JUMP_MOVES * toggles)),
    )
    counts = np.r_[visits, others]
    entries = np.repeat(np.r_[: len(visits), -MOVE_END, -ADD_OR_DROP, -JUMP], counts)
    turn = np.arange(len(entries)) - np.repeat(np.cumsum(counts) - counts, counts)
    # Candidates take their turns in order, so that the same variable's regression is read many times in a row.
    times = (turn + np.repeat(np.arange(len(counts)) / len(counts), counts)) / np.repeat(counts, counts)
    return entries[np.argsort(times, kind="stable")].astype(np.int32)


class Walk:
    """A graph under a target. What it samples is left to the caller, who reads `edges` and `walker.sums`."""

    def __init__(
        self,
        target: Target,
        edges: np.ndarray,
        rng: np.ndarray,
        visits: np.ndarray | None = None,
        jumps: np.ndarray = NO_JUMPS,
    ) -> None:
        self.target, self.p = target, len(target.data.first) - 1
        candidates = len(target.prior.candidates)
        visits = np.ones(candidates, np.int64) if visits is None else visits
        self.walker = Walker(
            rng=rng,
            schedule=make_schedule(visits, len(jumps), screened=candidates < pair_count(self.p)),
            jumps=jumps,
            counters=np.zeros(4, np.int64),
            stale=np.zeros(self.p, np.int64),
            stamps=np.zeros(self.p),
            memo=np.zeros((candidates, 2, 2)),
            sums=np.zeros((candidates, 2)),
            moves=np.zeros((len(MOVES), 2), np.int64),
            pairs=np.zeros((MOST_TOGGLED, 2), np.int64),
            plan=np.zeros((2 * MOST_TOGGLED, 2 + MOST_TOGGLED), np.int64),
        )
        self.place(edges)

    def place(self, edges: np.ndarray) -> None:
        """Put the walk at this graph, with room for each regression to double."""
        data, p = self.target.data, self.p
        own = np.diff(data.first)
        widest = own + np.diff(data.curve_first)
        arcs, hubs = both_ways(edges).astype(np.int64), self.target.prior.hubs
        tails, heads = arcs[hubs[arcs[:, 1]] | ~hubs[arcs[:, 0]]].T
        order, degree = np.lexsort((heads, tails)), np.bincount(tails, minlength=p)
        room = np.maximum(own + 2 * np.bincount(tails, widest[heads], p).astype(np.int64) + 2, LEAST_ROOM)
        start, square_start = np.r_[0, np.cumsum(room + MOST_TOGGLED)], np.r_[0, np.cumsum(room**2)]
        neighbours = np.zeros(start[-1], np.int32)
        neighbours[np.repeat(start[:-1] - np.cumsum(degree) + degree, degree) + np.arange(len(order))] = heads[order]
        self.fits = Fits(
            start=start,
            neighbours=neighbours,
            ends=np.zeros_like(neighbours),
            columns=np.zeros_like(neighbours),
            square_start=square_start,
            inverses=np.empty(square_start[-1]),
            degree=degree,
            size=np.zeros(p, np.int64),
            baseline=np.zeros(p),
            scores=np.zeros(p),
            hubs=hubs,
        )
        rank = max(np.sort(widest)[-MOST_TOGGLED:].sum(), 2 * widest.max())
        self.trial = Trial(
            vectors=np.zeros((rank, room.max() + rank)),
            weights=np.zeros(rank),
            columns=np.zeros(room.max() + rank, np.int64),
            ends=np.zeros(MOST_TOGGLED, np.int64),
            products=np.zeros(room.max() + rank),
            block=np.zeros((2 * widest.max(), 2 * widest.max())),
        )
        self.walker.stale[:p] = np.arange(p)
        self.walker.counters[[EDGES, ORDINARY, STALE]] = len(edges), ordinary(self.target.prior, edges).sum(), p
        moves.advance(self.target, self.fits, self.trial, self.walker, 0, 0, 1.0, 0.0)

    def run(self, clock: int, count: int, heat: float = 1.0, least_odds: float = 0.0) -> None:
        """Make exactly `count` updates, starting from place `clock` in the schedule."""
        while count:
            made = moves.advance(self.target, self.fits, self.trial, self.walker, clock, count, heat, least_odds)
            clock, count = clock + made, count - made
            if self.walker.counters[STALE]:
                self.place(self.edges())

    def sweep(self, passes: int = 1, heat: float = 1.0, least_odds: float = 0.0) -> None:
        """Go through the whole schedule this many times."""
        self.run(0, passes * len(self.walker.schedule), heat, least_odds)

    def edges(self) -> np.ndarray:
        """(m, 2) in order, each with its smaller end first."""
        out = np.empty((self.walker.counters[EDGES], 2), np.int32)
        moves.list_edges(self.fits, out)
        return out[np.lexsort(out.T[::-1])] if self.fits.hubs.any() else out

    def log_posterior(self) -> float:
        """With the empty graph at 0."""
        return float(self.fits.scores.sum() / 2) + log_prior(self.target.prior, self.edges())

    def conditional_probabilities(self) -> np.ndarray:
        """Each candidate's probability given the rest of the graph, which is left as it is."""
        self.walker.sums[:] = 0
        self.sweep(least_odds=np.inf)
        return self.walker.sums[:, 0] / self.walker.sums[:, 1]

    def evidence(self) -> np.ndarray:
        """Just after `conditional_probabilities`: each candidate's log Bayes factor. Every edge must be a candidate."""
        changes = self.walker.memo[:, :, 0].mean(axis=1)
        changes[places_of(self.target.prior, self.edges())] *= -1
        return changes

    def to_residuals(self) -> csr_array:
        """A row for each of the variables' own columns: the weights that make its residual, with a variance of 1."""
        fits, first = self.fits, self.target.data.first
        variable = np.repeat(np.arange(self.p), np.diff(first))
        lengths, within = fits.size[variable], np.arange(first[-1]) - first[variable]
        starts, rows = np.r_[0, np.cumsum(lengths)], fits.square_start[variable] + within * lengths
        steps = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
        weights = (
            fits.inverses[np.repeat(rows, lengths) + steps] / np.repeat(fits.inverses[rows + within], lengths) ** 0.5
        )
        columns = fits.columns[np.repeat(fits.start[variable], lengths) + steps]
        return csr_array((weights, columns, starts), shape=(first[-1], len(self.target.data.ridge)))
