"""Why an edge, a clique or a variable looks as it does, in numbers and in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bfviz.analysis import sentences
from bfviz.analysis.analysed import Analysed
from bfviz.analysis.effects import Effects, effects_given, held_fixed, with_interactions
from bfviz.analysis.evidence import evidence_columns, own_log_bf, places_named
from bfviz.analysis.forecasts import TAILS
from bfviz.analysis.network import Network
from bfviz.analysis.partial import shared_rows
from bfviz.analysis.raw_tables import adjusted_scores, counts
from bfviz.display import card
from bfviz.errors import InputError
from bfviz.priors import matched_scales

MOST_MEMBERS, MOST_CELLS = 8, 2**22  # of a clique, and of its table
CORRELATED = 3.0  # the log Bayes factor from which an association calls for an explanation
_MOST_CORRELATED, _MOST_CANDIDATES, _MOST_GIVEN = 12, 30, 3
_OF_AN_EDGE = ("verdict", "log_inclusion_bf", "odds_ratio", "odds_ratio_low", "odds_ratio_high")
_OF_A_NEIGHBOUR = ["variable", "probability", "effect", "effect_low", "effect_high", "signed", "sign", "log_bf"]


@dataclass(frozen=True, eq=False)
class Link:
    """An edge, or a clique by its weakest pair. The test and the effect are of `pair`, with `given` held fixed."""

    members: tuple[str, ...]
    probability: float
    pair: tuple[str, str]
    given: tuple[str, ...]
    rows: int  # that the test used
    z: float
    df: float
    log_bf: float
    sign: int  # 0 if the effect is a size with no direction
    effect: float
    effect_low: float
    effect_high: float
    priors: pd.DataFrame  # prior, scale, log_bf
    table: pd.DataFrame  # counts, with the last member across; if a member is continuous, the pair's adjusted scores
    # These are of an edge alone, and the odds ratio of one between two-level variables.
    verdict: str = ""
    log_inclusion_bf: float = np.nan
    odds_ratio: float = np.nan
    odds_ratio_low: float = np.nan
    odds_ratio_high: float = np.nan
    sentence: str = ""

    def _repr_html_(self) -> str:
        counted = [self.table] if self.table.columns.name else []
        return card(" – ".join(self.members), self.sentence, self.priors, *counted)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A variable. `indirect` has those correlated with it but not linked, and what explains each away."""

    name: str
    neighbours: pd.DataFrame  # variable, probability, effect, effect_low, effect_high, signed, sign, log_bf
    degree: float
    interval: tuple[int, int]  # holds the degree in 95% of the sampled graphs
    indirect: pd.DataFrame  # variable, log_bf, explained_by (a tuple, empty if nothing does), log_bf_given
    sentence: str = ""

    def _repr_html_(self) -> str:
        return card(self.name, self.sentence, self.neighbours.drop(columns=["signed", "sign"]), self.indirect)


def explain(result: Analysed, *names: str, threshold: float = 0.5) -> Link | Neighbourhood:
    """Explain one variable, the edge between two, or the clique of several."""
    places = places_named(result.data, names)
    if not 1 <= len(set(places)) == len(places) <= MOST_MEMBERS:
        raise InputError(
            f"Name one variable, the two ends of an edge, or up to {MOST_MEMBERS} members of a clique, each once."
        )
    if len(places) == 1:
        variable = _neighbourhood(result, places[0], threshold)
        return replace(variable, sentence=sentences.of_variable(result, variable, threshold))
    link = _edge(result.network, places) if len(places) == 2 else _clique(result.network, places)
    return replace(link, sentence=sentences.of_link(result, link))


def around(edges: pd.DataFrame, name: str) -> pd.DataFrame:
    """A variable's edges, in their order, with the other end as `variable`."""
    mine = edges[(edges["source"] == name) | (edges["target"] == name)]
    other = mine["source"].where(mine["source"] != name, mine["target"])
    return mine.assign(variable=other)[_OF_A_NEIGHBOUR].reset_index(drop=True)


def _edge(network: Network, places: np.ndarray) -> Link:
    pair = np.sort(places)[None]
    columns = evidence_columns(network, pair)
    extras = {name: column.tolist()[0] for name, column in columns.items() if name in _OF_AN_EDGE}
    given = held_fixed(network.data, network.neighbours, pair)[0]
    return _link(network, places, network.run.probability_of(pair)[0], places, given, network.effects_of(pair), extras)


def _clique(network: Network, places: np.ndarray) -> Link:
    data, cliques = network.data, network.run.cliques
    if data.levels[places].prod(dtype=float) > MOST_CELLS:
        raise InputError(f"The table of these variables would have over {MOST_CELLS:,} cells. Name fewer.")
    pairs = np.array(list(combinations(places, 2)))
    given = np.array([places[~np.isin(places, pair)] for pair in pairs])
    each = with_interactions(effects_given(data, pairs, given), pairs, network.run.interactions)
    weakest = [own_log_bf(each, network.prior, network.scale).argmin()]
    names = set(_named(network, places))
    probability = cliques.probability[np.array([set(members) == names for members in cliques.members], bool)].sum()
    effects = Effects(*(field[weakest] for field in each))
    return _link(network, places, probability, pairs[weakest][0], given[weakest][0], effects, {})


def _link(
    network: Network,
    members: np.ndarray,
    probability: float,
    pair: np.ndarray,
    given: np.ndarray,
    effects: Effects,
    extras: dict[str, Any],
) -> Link:
    data, given = network.data, np.sort(given[given >= 0])
    scales = matched_scales(network.prior, network.scale)
    log_bf = {prior: float(own_log_bf(effects, prior, scale)[0]) for prior, scale in scales.items()}
    return Link(
        members=_named(network, members),
        probability=float(probability),
        pair=(data.names[pair[0]], data.names[pair[1]]),
        given=_named(network, given),
        rows=int((shared_rows(data.design, pair[None]) if data.gaussian else effects.n)[0]),
        z=float(effects.z[0]),
        df=float(effects.df[0]),
        log_bf=log_bf[network.prior],
        sign=int(np.sign(effects.effect[0]) * effects.signed[0]),
        effect=float(effects.effect[0]),
        effect_low=float(effects.low[0]),
        effect_high=float(effects.high[0]),
        priors=pd.DataFrame({"prior": list(scales), "scale": list(scales.values()), "log_bf": list(log_bf.values())}),
        table=counts(data, members) if data.levels[members].all() else adjusted_scores(data, pair, given),
        **extras,
    )


def _neighbourhood(result: Analysed, variable: int, threshold: float) -> Neighbourhood:
    network, name = result.network, result.data.names[variable]
    own = around(result.edges, name)
    neighbours = around(result.found(threshold), name)
    degree, degrees = float(own["probability"].sum()), [(graph == variable).sum() for graph in network.graphs]
    low, high = np.quantile(degrees, TAILS, method="inverted_cdf")
    interval = min(int(low), round(degree)), max(int(high), round(degree))

    rows = []
    others = np.setdiff1d(np.arange(result.data.p), [variable, *places_named(result.data, neighbours.variable)])
    if len(others):
        pairs = np.c_[np.full(len(others), variable), others]
        log_bf, excess = _tests(network, pairs, np.full((len(pairs), 1), -1))
        for i in np.argsort(-log_bf, kind="stable")[:_MOST_CORRELATED]:
            if log_bf[i] > max(CORRELATED, np.log(result.data.p)):
                given, left = _explained(network, pairs[i], excess[i], min(threshold, 0.2))
                rows.append((result.data.names[others[i]], log_bf[i], _named(network, given), left))
    indirect = pd.DataFrame(rows, columns=["variable", "log_bf", "explained_by", "log_bf_given"])
    return Neighbourhood(name, neighbours, degree, interval, indirect)


def _explained(network: Network, pair: np.ndarray, excess: float, least: float) -> tuple[Sequence[int], float]:
    """The few neighbours that leave least of a pair's association, or else all, and the log Bayes factor given them.

    Conditioning lowers a Bayes factor merely by adding degrees of freedom, so most of Z - d must go too, and three
    quarters of it if some evidence remains.
    """
    likely = network.pairs[network.probability >= least]
    near = [likely[likely[:, ::-1] == end][:_MOST_CANDIDATES] for end in pair]
    candidates = [other for other in dict.fromkeys(np.concatenate(near).tolist()) if other not in pair]
    given: list[int] = []
    for size in range(min(_MOST_GIVEN, len(candidates)) + 1):
        if size < min(_MOST_GIVEN, len(candidates)):
            tried = np.array([[*given, other] for other in candidates if other not in given])
        else:
            tried = held_fixed(network.data, network.neighbours, pair[None])
        log_bf, left = _tests(network, np.tile(pair, (len(tried), 1)), tried)
        best = left.argmin()
        given = [member for member in tried[best].tolist() if member >= 0]
        if log_bf[best] < CORRELATED and left[best] < excess / (2 if log_bf[best] < 0 else 4):
            return given, float(log_bf[best])
    return [], np.nan


def _tests(network: Network, pairs: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each test's log Bayes factor, and how far its statistic is above what chance would give."""
    effects = effects_given(network.data, pairs, given)
    return own_log_bf(effects, network.prior, network.scale), effects.z - effects.df


def _named(network: Network, places: Sequence[int] | np.ndarray) -> tuple[str, ...]:
    return tuple(network.data.names[place] for place in places)
