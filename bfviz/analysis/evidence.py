"""For each pair: its effect, the evidence for or against its edge, and a verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from bfviz.analysis.effects import Effects
from bfviz.analysis.intervals import NORMAL_95
from bfviz.analysis.network import Network
from bfviz.analysis.odds import log_odds_ratios
from bfviz.data import Prepared
from bfviz.engine.neighbours import LIKELY
from bfviz.engine.scores.regression_margins import pair_log_priors
from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.priors import log_bayes_factor, matched_scales

PRESENT = 0.9  # the probability from which an edge is called present
ABSENT = -np.log(10)  # the log inclusion Bayes factor up to which it is called absent
VERDICTS = ("present", "unclear", "absent")
RESOLUTION = 1e-3  # A sampler cannot tell how much nearer than this a probability is to 0 or 1.
HANDICAP = -1.0  # With a log prior of its own below this, a pair's probability says more of its margins than its data.
SAMPLED_PAIRS = 20_000  # A larger network has its priors compared on this many pairs, drawn at random.
FEW_VARIABLES = 100  # Up to this many, all the pairs are listed without being asked for.
MOST_VARIABLES = 2000  # Their two million pairs take about a quarter of a minute and 300 MB.


def edge_table(network: Network, odds_ratios: bool = True) -> pd.DataFrame:
    """The sampler's table of edges, with the evidence columns after the probability."""
    sampled = network.run.sampled_edges
    evidence = pd.DataFrame(evidence_columns(network, network.pairs, odds_ratios), sampled.index)
    return pd.concat([sampled.iloc[:, :3], evidence, sampled.iloc[:, 3:]], axis=1)


def evidence_columns(network: Network, pairs: np.ndarray, odds_ratios: bool = True) -> dict[str, Any]:
    """The columns that `Result.edges` and `Result.pairs` share.

    Odds ratios need a pass through the rows for each variable. Without `odds_ratios`, their columns are empty.
    """
    probability = network.run.probability_of(pairs)
    effects = network.effects if pairs is network.pairs else network.effects_of(pairs)
    log_bf = log_inclusion_bf(network, pairs, probability, effects)
    verdict = np.where(probability >= PRESENT, 0, np.where(log_bf <= ABSENT, 2, 1))
    columns = {
        "effect": effects.effect,
        "effect_low": effects.low,
        "effect_high": effects.high,
        "signed": effects.signed > 0,
        "log_inclusion_bf": log_bf,
        "verdict": np.array(VERDICTS, object)[verdict],
    }
    two_levels = network.data.levels == 2
    if two_levels.sum() > 1:
        wanted = two_levels[pairs].all(axis=1) & odds_ratios
        ratios = np.full((3, len(pairs)), np.nan)
        if wanted.any():
            estimate, variance = log_odds_ratios(network.data, network.neighbours, pairs[wanted], thorough=True)
            ratios[:, wanted] = np.exp(estimate + np.outer([0, -NORMAL_95, NORMAL_95], np.sqrt(variance)))
        columns |= dict(zip(("odds_ratio", "odds_ratio_low", "odds_ratio_high"), ratios, strict=True))
    if any(higher := network.data.higher):
        columns["source_higher"], columns["target_higher"] = np.array(higher, object)[pairs.T]
    return columns


def log_inclusion_bf(network: Network, pairs: np.ndarray, probability: np.ndarray, effects: Effects) -> np.ndarray:
    """The log of the posterior odds of each edge over its prior odds.

    Where the probability cannot give that, it is the Bayes factor of the pair's test given its neighbours, which the
    odds are an average of. That goes for a probability too near 0 or 1 to be measured, for one that the user or the
    pair's thin margins have fixed, for an edge that the data favour but the model has no room for, and for weights.
    """
    own = own_log_bf(effects, network.prior, network.scale)
    if network.run.measure != "probability":
        return own
    sampled = logit(probability.clip(RESOLUTION, 1 - RESOLUTION)) - network.log_prior_odds(pairs)
    sampled = np.where(probability > 1 - RESOLUTION, np.maximum(sampled, own), sampled)
    unmeasured = (probability < RESOLUTION) | network.constrained(pairs) | (sampled <= ABSENT) & (own >= -ABSENT)
    if network.data.gaussian:
        doubtful = ~unmeasured & (sampled < 0)
        unmeasured[doubtful] = pair_log_priors(network.data.design.margins, pairs[doubtful]) < HANDICAP
    return np.where(unmeasured, own, sampled)


def own_log_bf(effects: Effects, prior: str, scale: float) -> np.ndarray:
    """The log Bayes factor of each pair's own test. It is 0 where the data could show nothing."""
    log_bf = log_bayes_factor(effects.z, effects.df, np.maximum(effects.n, 1), prior, scale)
    return np.where(effects.information > 0, log_bf, 0.0)


def pair_table(network: Network, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A row for every pair among these variables, or among all, with the most probable first."""
    data = network.data
    places = np.arange(data.p) if names is None else np.unique(places_named(data, names))
    if len(places) > MOST_VARIABLES:
        raise InputError(
            f"{len(places):,} variables make {len(places) * (len(places) - 1) // 2:,} pairs, too many to list. "
            f"Use result.edges for the pairs with any chance, or result.pairs_among(names) for up to "
            f"{MOST_VARIABLES:,} variables."
        )
    pairs = places[np.column_stack(np.triu_indices(len(places), 1))]
    probability, labels = network.run.probability_of(pairs), np.array(data.names, object)
    columns = {"source": labels[pairs[:, 0]], "target": labels[pairs[:, 1]], "probability": probability}
    table = pd.DataFrame(columns | evidence_columns(network, pairs))
    return table.sort_values(["probability", "log_inclusion_bf"], ascending=False, kind="stable", ignore_index=True)


def absence_table(network: Network) -> pd.DataFrame:
    """For each prior at its matching scale: of the pairs without an edge, those whose own test is 10 to 1 against."""
    p = network.data.p
    if p * (p - 1) // 2 <= SAMPLED_PAIRS:
        pairs = np.column_stack(np.triu_indices(p, 1))
    else:
        pairs = np.sort(np.random.default_rng(0).integers(p, size=(SAMPLED_PAIRS, 2)), axis=1)
    pairs = pairs[(network.run.probability_of(pairs) < LIKELY) & (pairs[:, 0] != pairs[:, 1])]
    effects, rows = network.effects_of(pairs), []
    for prior, scale in matched_scales(network.prior, network.scale).items():
        absent = int((own_log_bf(effects, prior, scale) <= ABSENT).sum())
        rows.append((prior, scale, len(pairs), absent, absent / max(len(pairs), 1)))
    return pd.DataFrame(rows, columns=["prior", "scale", "pairs", "absent", "share"])


def places_named(data: Prepared, names: Sequence[str]) -> np.ndarray:
    """The places of these variables."""
    places = {name: place for place, name in enumerate(data.names)}
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    if unknown := [name for name in names if name not in places]:
        raise InputError(f"The run has no variable {listed(map(repr, unknown))}. See result.data.names.")
    return np.array([places[name] for name in names], np.int64)
