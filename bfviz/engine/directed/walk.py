"""A ladder of graphs that moves through a posterior."""

from itertools import product

import numpy as np

from bfviz.engine.directed.ancestry import make_search
from bfviz.engine.directed.blocks import Guide, make_block
from bfviz.engine.directed.families import family_scores
from bfviz.engine.directed.moves import BEST, COLD, LEARNT, MOVES, Ladder, make_steps
from bfviz.engine.directed.rows import tidied
from bfviz.engine.directed.searching import better_parts
from bfviz.engine.directed.surveying import survey
from bfviz.engine.directed.target import Target

HEATS = (1.0, 0.6, 0.35, 0.2, 0.1)
SURCHARGE = 2.0  # for each arc at infinite temperature. Without it hot graphs fill with chance arcs, which are slow.
COLD_BLOCKS, HOT_BLOCKS = (2, 3, 8, 4), (4, 6, 8)  # the sizes of grown blocks. Each member more doubles the cost.
LEARNT_STEPS = 10  # after each cold step with a grown block
SLOW_FAMILY = 2e-5  # seconds. Past this there are more, since learnt blocks find their scores in the cache.
COLD_ARCS, HOT_ARCS = (16, 4), (128, 32)  # the pair moves and the toggles in a step
WORTH_MOVING = 3.0  # a gain in log posterior for which the whole ladder goes to another graph


def _turns(family_seconds: float) -> np.ndarray:
    """One step of a hotter graph follows each cycle of the cold one's."""
    learnt = [LEARNT] * int(LEARNT_STEPS * np.clip(family_seconds / SLOW_FAMILY, 1, 5))
    cold = [(size, *COLD_ARCS, COLD) for grown in COLD_BLOCKS for size in [grown, *learnt]]
    hot = [(size, *HOT_ARCS, rung) for size, rung in product(HOT_BLOCKS, range(COLD + 1, COLD + len(HEATS)))]
    return np.array([turn for last in hot for turn in [*cold, last]])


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
            turns=_turns(target.family_seconds),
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

    def survey(self, guide: Guide, price: float, child: int, rung: int) -> np.ndarray:
        """Leads for a variable's parents in one of the graphs, as rows of a guide.

        This is no move of the chain. It changes the ladder only on finding a better graph, which cannot go on for long.
        """
        graph = self.graph(rung)
        leads, family = survey(self.score, guide, graph, child, price)
        if (family != graph[child]).any():
            graph[child] = family
            if self.adopt(graph):
                return self.survey(guide, price, child, BEST)
        return np.c_[np.full(len(leads), child), leads]

    def adopt(self, other: np.ndarray) -> bool:
        """If parts of another graph are clearly better than the best, move the whole ladder there, and say so."""
        ladder, best = self.ladder, self.graph(BEST)
        better = better_parts(self.target, self.score, best, other, WORTH_MOVING)
        if moved := bool((better != best).any()):
            ladder.graphs[:], ladder.arcs[:] = better, better[:, 0].sum()
            ladder.scores[:] = family_scores(self.score, better)
        return moved

    def note_best(self) -> None:
        """Exchanges better the best graph a few families at a time, so the cold graph can get ahead of it."""
        if self.log_posterior(COLD) > self.log_posterior(BEST) + 1e-6:
            for array in (self.ladder.graphs, self.ladder.scores, self.ladder.arcs):
                array[BEST] = array[COLD]

    def graph(self, rung: int) -> np.ndarray:
        return tidied(self.ladder.graphs[rung])

    def log_posterior(self, rung: int) -> float:
        return self.target.log_posterior(self.ladder.graphs[rung], self.ladder.scores[rung])
