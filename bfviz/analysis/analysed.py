"""A snapshot with its effects, evidence and variables. Each is worked out when it is first used."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from bfviz.analysis.effects import Effects
from bfviz.analysis.evidence import absence_table, edge_table, pair_table
from bfviz.analysis.network import Network
from bfviz.analysis.nodes import draw_table, node_table
from bfviz.runs.snapshot import Snapshot


class Analysed(Snapshot):
    """The part of `bfviz.Result` that plots and exports read. docs/results.md describes the tables."""

    @cached_property
    def network(self) -> Network:
        """The run as the analyses read it."""
        return Network(self)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Each pair with any chance of an edge, most probable first, with its effect, evidence and verdict.

        A passing snapshot of a live run, which holds no chains, leaves the odds ratios empty: they take a while.
        """
        return edge_table(self.network, odds_ratios=self.state is not None)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every pair, linked or not, with its probability, effect, evidence and verdict."""
        return pair_table(self.network)

    def pairs_among(self, names: Sequence[str]) -> pd.DataFrame:
        """The rows of `pairs` for some variables alone, which is quick in a network of any size."""
        return pair_table(self.network, names)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """Each variable's degree, strength, influence and predictability with 95% intervals, and its community."""
        return node_table(self.network)

    @cached_property
    def absence(self) -> pd.DataFrame:
        """For each prior, how many of the pairs without an edge it finds evidence against."""
        return absence_table(self.network)

    @property
    def effects(self) -> Effects:
        """The effects of `edges`, as arrays."""
        return self.network.effects

    @property
    def communities(self) -> pd.Series:
        """Each variable's community, by name. The largest is 1."""
        return pd.Series(self.network.communities, pd.Index(self.data.names, name="variable"), name="community")

    def draws(self, count: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Networks drawn from the posterior, to give any statistic of your own an interval.

        Parameters
        ----------
        count
            How many networks to draw.
        seed
            The same seed gives the same draws.

        Returns
        -------
        A row for each edge of each network: `draw` (from 0), `source`, `target` and `effect`.
        """
        return draw_table(self.network, count, seed)
