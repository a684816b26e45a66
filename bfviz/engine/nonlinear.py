"""What straight lines miss in a table, and how it is added to the summary of a model that sees nothing else."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bfviz.engine.interactions import Interactions
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import require, within
from bfviz.engine.mcmc.summary import RAREST, Estimates, Summary
from bfviz.engine.neighbours import LIKELY
from bfviz.engine.scores.regression import Design


def restored_interactions(state: State, design: Design) -> Interactions:
    """From what `Interactions.state` gave."""
    found = Interactions.of({name: state[f"interactions/{name}"] for name in Interactions._fields})
    require(found.are_sound(design.p, len(design.moderators)), "list of interactions")
    return found


class Nonlinear(NamedTuple):
    """The curves and interactions that the pairwise model's pilot found."""

    curves: np.ndarray  # (m, 2): a variable, and one that predicts it by a curve
    probability: np.ndarray  # (m,) of an edge between them
    interactions: Interactions

    @classmethod
    def none(cls) -> "Nonlinear":
        return cls(np.zeros((0, 2), np.int64), np.zeros(0), Interactions.none())

    def state(self) -> State:
        return {"curves": self.curves, "curve_probability": self.probability} | self.interactions.state()

    @classmethod
    def restored(cls, state: State, design: Design) -> "Nonlinear":
        curves, probability = state["curves"], state["curve_probability"]
        require(within(curves, 0, design.p) and np.diff(curves).all(), "list of curves")
        require(len(probability) == len(curves) and (probability.clip(0, 1) == probability).all(), "list of curves")
        return cls(curves, probability, restored_interactions(state, design))

    def added_to(self, summary: Summary) -> Summary:
        """A pair or a triple is linked if the model says so or one of these does. Its tests have yet to be made."""
        found, listed = self.interactions, self.probability >= RAREST
        links, whole = found.links(), found.evidence.all(axis=1)
        pairs = np.r_[links.pairs, np.sort(self.curves[listed])]
        probability = np.r_[expit(links.evidence), self.probability[listed]]
        likely = pairs[probability >= LIKELY]
        return replace(
            summary,
            edges=_joined(summary.edges, pairs, probability),
            cliques=_joined(summary.cliques, np.sort(found.triples[whole]), expit(found.evidence[whole].min(axis=1))),
            best=summary.best.with_edges(likely),
            graphs=summary.graphs.with_edges(likely),
            curves=self.curves,
            interactions=found,
        )


def _joined(found: Estimates, members: np.ndarray, probability: np.ndarray) -> Estimates:
    """With these further chances for some `members`. One that is given twice has the better of the two."""
    if not len(members):
        return found
    width, count = max(found.members.shape[1], members.shape[1]), len(found.members)
    padded = [
        np.pad(each, ((0, 0), (0, width - each.shape[1])), constant_values=-1) for each in (found.members, members)
    ]
    listed, firsts, places = np.unique(np.vstack(padded), axis=0, return_index=True, return_inverse=True)
    missed = np.ones(len(listed))
    np.minimum.at(missed, places.ravel()[count:], 1 - probability)

    def taken(values: np.ndarray, if_new: float = 0) -> np.ndarray:
        return np.r_[values, np.full((1, *values.shape[1:]), if_new)][firsts.clip(max=count)]

    by_chain = taken(found.by_chain) * missed[:, None] + (1 - missed[:, None])
    error, drift = taken(found.error) * missed, taken(found.drift) * missed
    joined = Estimates(listed, by_chain.mean(axis=1).clip(0, 1), by_chain, error, taken(found.rhat, 1), drift)
    order = np.argsort(-joined.probability, kind="stable")
    return Estimates(*(field[order] for field in joined))
