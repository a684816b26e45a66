"""A ladder of graphs that moves through a posterior."""

from itertools import cycle, product

import numpy as np

from bfviz.engine.directed.ancestry import make_search
from bfviz.engine.directed.blocks import Guide, make_block
from bfviz.engine.directed.families import family_scores
from bfviz.engine.directed.moves import BEST, COLD, MOVES, Ladder, make_steps
from bfviz.engine.directed.orders import make_ordering
from bfviz.engine.directed.rows import arcs_of, tidied
from bfviz.engine.directed.searching import better_parts, cooling
from bfviz.engine.directed.target import Target

HEATS = (1.0, 0.6, 0.35, 0.2, 0.1)
SURCHARGE = 2.0  # for each arc at infinite temperature. Without it hot graphs fill with chance arcs, which are slow.
COLD_BLOCKS, HOT_BLOCKS = (2, 3, 2, 4, 2, 3, 2, 3, 6), (4, 6, 4, 5, 8)  # Each member more doubles a block's cost.
COLD_STEPS = 8  # for each step of a hotter graph
PAIR_MOVES, TOGGLES = 128, 2  # in a step
SCOUTING_SWEEPS = 4
SCOUTING_HEATS = (-1.7, 0.0)  # the range that they start from, as powers of ten of the mean score of an arc
WORTH_MOVING = 3.0  # a gain in log posterior for which the whole ladder goes to another graph


def _turns() -> np.ndarray:
    cold_sizes, turns = cycle(COLD_BLOCKS), []
    for size, rung in product(HOT_BLOCKS * 3, range(COLD + 1, COLD + len(HEATS))):
        turns += [(next(cold_sizes), PAIR_MOVES, TOGGLES, COLD) for _ in range(COLD_STEPS)]
        turns.append((size, PAIR_MOVES, TOGGLES, rung))
    return np.array(turns)


def make_guide(pairs: np.ndarray, p: int) -> Guide:
    """From (any, 2) pairs, each as often as it should be favoured. A variable in none gets the next as its partner."""
    lonely = np.setdiff1d(np.arange(p), pairs)
    pairs = np.r_[pairs, np.c_[lonely, (lonely + 1) % p]]
    owners, partners = np.r_[pairs, pairs[:, ::-1]].T
    order = np.argsort(owners, kind="stable")
    return Guide(np.searchsorted(owners[order], np.arange(p + 1)), partners[order])


class Walk:
    """Graphs at a few temperatures, with all that is needed to move them. Walks share nothing that changes."""

    def __init__(self, target: Target, graphs: np.ndarray, rng: np.ndarray) -> None:
        """`graphs` is one graph to start all from, or the best graph and then one for each temperature."""
        p, width = graphs.shape[-2:]
        self.target, self.rng, self.score = target, rng, target.score()
        self._scratch = make_block(p, width), make_search(p), np.zeros(p, np.int64)
        heats = np.r_[1.0, HEATS]
        graphs = np.array(np.broadcast_to(graphs, (len(heats), p, width)), np.int64, order="C")
        self.ladder = Ladder(
            graphs=graphs,
            scores=np.array([family_scores(self.score, graph) for graph in graphs]),
            arcs=graphs[:, :, 0].sum(axis=1),
            heats=heats,
            surcharges=SURCHARGE * (1 - heats),
            by_arcs=target.by_arcs(),
            price=0.0,
            turns=_turns(),
            tried=np.zeros((len(MOVES), 2), np.int64),
            rows=np.zeros((2, width + 1), np.int64),
            proposed=np.zeros(2),
        )

    def step(self, guide: Guide, price: float, first: int, stop: int, stride: int) -> np.ndarray:
        """Make the steps with these numbers, and return the cold graph as it was after every `stride` of them.

        `price` is about what the prior on graphs takes for one more arc. Like the guide, it changes speed alone.
        """
        samples = np.zeros((stop // stride - first // stride, *self.ladder.graphs.shape[1:]), np.int32)
        ladder = self.ladder._replace(price=price)
        make_steps(ladder, self.score, guide, *self._scratch, self.rng, (first, stop, stride), samples)
        return samples

    def scout(self, guide: Guide) -> None:
        """Search from the best graph for a peak that blocks are too small to reach, such as a hub turned round.

        This is no move of the chain. It changes the ladder only on finding a better graph, which cannot go on for long.
        """
        target, best, shuffler = self.target, self.graph(BEST), np.random.default_rng(self.rng)
        pairs = np.c_[np.repeat(np.arange(target.p), np.diff(guide.first)), guide.partners]
        ordering = make_ordering(best, np.r_[pairs, arcs_of(best)], np.zeros((0, 3), np.int64), shuffler)
        heat = 10 ** shuffler.uniform(*SCOUTING_HEATS)
        for _ in cooling(target, self.score, ordering, heat, SCOUTING_SWEEPS, target.p, self.rng):
            pass
        self.adopt(ordering.graph)

    def adopt(self, other: np.ndarray) -> None:
        """If parts of another graph are clearly better than the best, move the whole ladder there."""
        ladder, best = self.ladder, self.graph(BEST)
        better = better_parts(self.target, self.score, best, other, WORTH_MOVING)
        if (better != best).any():
            ladder.graphs[:], ladder.arcs[:] = better, better[:, 0].sum()
            ladder.scores[:] = family_scores(self.score, better)

    def note_best(self) -> None:
        """Exchanges better the best graph a few families at a time, so the cold graph can get ahead of it."""
        if self.log_posterior(COLD) > self.log_posterior(BEST) + 1e-6:
            for array in (self.ladder.graphs, self.ladder.scores, self.ladder.arcs):
                array[BEST] = array[COLD]

    def graph(self, rung: int) -> np.ndarray:
        return tidied(self.ladder.graphs[rung])

    def log_posterior(self, rung: int) -> float:
        return self.target.log_posterior(self.ladder.graphs[rung], self.ladder.scores[rung])
