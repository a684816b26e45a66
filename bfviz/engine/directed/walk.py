"""A ladder of graphs that moves through a posterior."""

import numpy as np

from bfviz.engine.directed.ancestry import make_search
from bfviz.engine.directed.blocks import Guide, make_block
from bfviz.engine.directed.families import family_scores
from bfviz.engine.directed.moves import COLD, MOVES, Ladder, make_steps
from bfviz.engine.directed.rows import tidied
from bfviz.engine.directed.target import Target

HEATS = (1.0, 0.6, 0.35, 0.2, 0.1)
SURCHARGE = 2.0  # for each arc at infinite temperature. Without it hot graphs fill with chance arcs, which are slow.
BLOCK_SIZES = (6, 8, 4, 8, 6, 10, 3)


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
        rungs = np.ravel([(COLD, hotter) for hotter in range(COLD + 1, len(heats))])
        graphs = np.array(np.broadcast_to(graphs, (len(heats), p, width)), np.int64, order="C")
        self.ladder = Ladder(
            graphs=graphs,
            scores=np.array([family_scores(self.score, graph) for graph in graphs]),
            arcs=graphs[:, :, 0].sum(axis=1),
            heats=heats,
            surcharges=SURCHARGE * (1 - heats),
            by_arcs=target.by_arcs(),
            price=0.0,
            turns=np.array([(rung, size) for size in BLOCK_SIZES for rung in rungs]),
            tried=np.zeros((len(MOVES), 2), np.int64),
        )

    def step(self, guide: Guide, price: float, first: int, stop: int, stride: int) -> np.ndarray:
        """Make the steps with these numbers, and return the cold graph as it was after every `stride` of them.

        `price` is about what the prior on graphs takes for one more arc. Like the guide, it changes speed alone.
        """
        samples = np.zeros((stop // stride - first // stride, *self.ladder.graphs.shape[1:]), np.int32)
        ladder = self.ladder._replace(price=price)
        make_steps(ladder, self.score, guide, *self._scratch, self.rng, (first, stop, stride), samples)
        return samples

    def graph(self, rung: int) -> np.ndarray:
        return tidied(self.ladder.graphs[rung])

    def log_posterior(self, rung: int) -> float:
        return self.target.log_posterior(self.ladder.graphs[rung], self.ladder.scores[rung])
