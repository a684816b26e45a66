"""The table of counts, when more items come up than it has room for."""

import numpy as np

from bfviz.engine.directed.classes import record_classes
from bfviz.engine.mcmc import tally as tallies
from bfviz.engine.mcmc.estimating import estimate

P, BATCHES = 200, 8


def test_an_edge_that_turns_up_late_is_counted_in_a_crowded_table():
    rng, tally = np.random.default_rng(0), tallies.make_tally(P, directed=False, batches=BATCHES, width=2)
    for batch in range(BATCHES):
        for _ in range(80):
            graphs = np.zeros((25, P, 2), np.int32)
            graphs[:, 2:, 0], graphs[:, 2:, 1] = 1, rng.integers(np.arange(2, P), size=(25, P - 2))
            graphs[:, 1, 0] = (batch >= BATCHES // 2) * (rng.random(25) < 0.2)  # Its parent is variable 0.
            record_classes(tally, graphs, np.full(P, -1), np.zeros((P, 2), bool), batch)
            if tallies.nearly_full(tally):
                tallies.prune(tally)
    edges = estimate([tally], tallies.EDGE)
    assert abs(edges.probability[(edges.members == [0, 1]).all(axis=1)].sum() - 0.1) < 0.02
