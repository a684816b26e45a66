"""The pilot and the round under way as named arrays, and back. Kernels trust their indices, so all are checked."""

import numpy as np

from bfviz.engine.interactions import shared_terms
from bfviz.engine.mcmc.saving import State
from bfviz.engine.mcmc.soundness import require, within
from bfviz.engine.nonlinear import restored_interactions
from bfviz.engine.pairwise.chain import BATCHES, Round
from bfviz.engine.pairwise.hub_terms import HubTerms
from bfviz.engine.pairwise.jumps import MOST_JUMPS, NO_JUMPS
from bfviz.engine.pairwise.moves import Target
from bfviz.engine.pairwise.pilot import Knowledge, Pilot
from bfviz.engine.pairwise.prior import are_pairs, plain_prior, with_candidates
from bfviz.engine.scores.regression import Design

MOST_VISITS_SAVED = 1000  # far above what a round gives any pair


def pilot_state(pilot: Pilot) -> State:
    prior = pilot.prior
    fields = {name: getattr(pilot, name) for name in ("curves", "probability", "edges", "tests", "shared", "jumps")}
    fields |= {"candidates": prior.candidates, "terms": prior.terms, "variable_terms": prior.variable_terms}
    fields |= {"needed": prior.margins.needed, "hubs": prior.hubs, "finished": pilot.finished}
    fields |= pilot.hub_terms.state() | pilot.interactions.state()
    return {f"pilot/{name}": np.array(value) for name, value in fields.items()}


def restored_pilot(state: State, design: Design, knowledge: Knowledge) -> Pilot:
    saved, p = _under("pilot/", state), design.p
    candidates, curves, tests = saved["candidates"], saved["curves"], saved["tests"].astype(float)
    require(len(candidates) and are_pairs(candidates, p) and are_pairs(saved["edges"], p), "pilot")
    require(curves.dtype == np.int64 and curves.shape[1:] == (2,) and within(curves, 0, p), "list of curves")
    require(saved["terms"].shape == saved["probability"].shape == (len(candidates),), "pilot")
    require(saved["variable_terms"].shape == (p,) and tests.shape[1:] == (4,) and within(tests, 0, np.inf), "pilot")
    require(saved["hubs"].shape == (p,) and saved["hubs"].dtype == bool, "list of hubs")
    hub_terms = HubTerms.restored(saved, design)
    design, interactions = hub_terms.applied_to(design), restored_interactions(saved, design)
    margins = design.margins._replace(needed=float(saved["needed"]))
    prior = plain_prior(margins, saved["variable_terms"].astype(float), knowledge.learns_density)
    return Pilot(
        design=design.holding(shared_terms(interactions.terms())).with_curves(curves[:, 1]),
        hub_terms=hub_terms,
        curves=curves,
        prior=with_candidates(prior, candidates)._replace(terms=saved["terms"].astype(float), hubs=saved["hubs"]),
        probability=saved["probability"].astype(float),
        edges=saved["edges"],
        tests=tests,
        shared=float(saved["shared"]),
        jumps=_checked_jumps(saved["jumps"], p),
        interactions=interactions,
        finished=bool(saved["finished"]),
    )


def round_state(plan: Round) -> State:
    fields = {name: getattr(plan, name) for name in ("visits", "jumps", "heats", "step", "keeps")}
    fields["candidates"] = plan.target.prior.candidates
    return {f"round/{name}": np.array(value) for name, value in fields.items()}


def restored_round(state: State, target: Target) -> Round:
    """`target` is the pilot's, which may have fewer candidates."""
    saved, p = _under("round/", state), len(target.prior.variable_terms)
    require(are_pairs(saved["candidates"], p), "list of candidates")
    prior = with_candidates(target.prior, saved["candidates"])
    visits, heats, step = saved["visits"].astype(np.int64), saved["heats"].astype(float), int(saved["step"])
    require(visits.shape == prior.terms.shape and within(visits, 1, MOST_VISITS_SAVED), "schedule")
    require(heats.ndim == 1 and len(heats) * step > 0 and len(heats) * step % BATCHES == 0, "schedule")
    jumps = _checked_jumps(saved["jumps"], p)
    return Round(target._replace(prior=prior), visits, jumps, heats, step, bool(saved["keeps"]))


def _under(prefix: str, state: State) -> State:
    return {name.removeprefix(prefix): np.array(array) for name, array in state.items() if name.startswith(prefix)}


def _checked_jumps(jumps: np.ndarray, p: int) -> np.ndarray:
    require(jumps.dtype == NO_JUMPS.dtype and jumps.shape[1:] == NO_JUMPS.shape[1:], "set of jumps")
    require(len(jumps) <= MOST_JUMPS, "set of jumps")
    for jump in jumps:
        pairs = jump[jump[:, 0] >= 0, :2]
        require(len(np.unique(pairs, axis=0)) == len(pairs) and are_pairs(np.unique(pairs, axis=0), p), "set of jumps")
    return jumps
