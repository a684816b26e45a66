"""From prepared data and settings to the engine's sampler: names become indices, and constraints are checked."""

from __future__ import annotations

import difflib
from dataclasses import fields
from itertools import combinations
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from bfviz.engine.mcmc.ensemble import Ensemble
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.problem import Problem, solve_theta
from bfviz.engine.scores.bayes import PRIORS
from bfviz.errors import InputError
from bfviz.io.limits import MAX_VARIABLES
from bfviz.settings import DEFAULT_SCALE, Settings

if TYPE_CHECKING:
    from bfviz.data import Prepared
    from bfviz.engine.moves.screen import Screen

_screens: WeakKeyDictionary[Prepared, Screen] = WeakKeyDictionary()


def make_sampler(data: Prepared, settings: Settings, problem: Problem) -> Sampler:
    if settings.model == "hdbcs":
        from bfviz.engine.hdbcs.search import Hdbcs, Plan

        options = {spec.name: getattr(settings, spec.name) for spec in fields(Plan)}
        return Hdbcs(problem, Plan(**options | {"sweeps": settings.sweeps or min(max(200_000 // data.p, 20), 200)}))
    chains = settings.chains or 1
    prior, scale, auto = prior_of(settings)
    if settings.runs:
        from bfviz.engine.published.restarts import Restarts

        return Restarts(problem, prior, scale, settings.seed, chains, settings.runs, settings.cycles)
    return Ensemble(problem, prior, scale, auto, chains, settings.seed)


def screen_once(data: Prepared, problem: Problem) -> None:
    """Screen the pairs, unless another run of these data has. On a wide table that is most of the wait."""
    if problem.model_name != "hdbcs":
        if data not in _screens:
            _screens[data] = problem.screen
        problem.screen = _screens[data]


def prior_of(settings: Settings) -> tuple[int, float, float]:
    """The prior's number, the scale to start from, and the largest automatic scale or 0."""
    default = DEFAULT_SCALE[settings.prior]
    scale = settings.scale if isinstance(settings.scale, float) else default
    return PRIORS.index(settings.prior), scale, default * (settings.scale == "auto")


def make_problem(data: Prepared, settings: Settings) -> Problem:
    if settings.gaussian != data.gaussian:
        raise InputError("The data was prepared for another data_type or model. Prepare it with these settings.")
    if data.p > MAX_VARIABLES:
        raise InputError(
            f"There are {data.p:,} variables, and the limit for one network is {MAX_VARIABLES:,}. "
            "Choose some with the variables option, or use bfviz snp for a genome-wide study."
        )
    restricted = settings.model == "graph" and (settings.published or settings.space == "restricted")
    limit = settings.max_parents + 1 if settings.directed else min(settings.max_clique, 4 if restricted else 6)
    problem = Problem(
        data.values,
        data.levels,
        settings.model,
        settings.published,
        min(limit, data.n - 1) if data.gaussian else limit,
        restricted,
        settings.graph_prior == "sparse" and not settings.published,
        settings.theta or (solve_theta(data.p, settings.singletons) if settings.model == "cluster" else 1.0),
        data.edge_weight,
        *(_indices(data.names, option, getattr(settings, option)) for option in ("required", "forbidden", "start")),
    )
    if len(problem.required) or len(problem.start):
        problem.start = _starting_graph(problem, data.names)
    return problem


def _indices(names: list[str], option: str, pairs: tuple[tuple[str, str], ...]) -> np.ndarray:
    index = {name: v for v, name in enumerate(names)}
    for a, b in pairs:
        if a == b:
            raise InputError(f"{option} pairs {a!r} with itself. Give two different variables.")
        for name in {a, b} - index.keys():
            near = difflib.get_close_matches(name, names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else "Check its spelling, and the notes on what was set aside."
            raise InputError(f"{option} names {name!r}, which is not among the variables of this run. {hint}")
    return np.array([[index[a], index[b]] for a, b in pairs], np.int64).reshape(-1, 2)


def _starting_graph(problem: Problem, names: list[str]) -> np.ndarray:
    """A graph of the model's space that holds the required and starting edges, with any others that they call for."""
    import networkx as nx

    graph = nx.Graph(np.r_[problem.required, problem.start].tolist())
    banned = nx.Graph(problem.forbidden.tolist())
    for a, b in nx.intersection(graph, banned).edges:
        raise InputError(f"{names[a]!r} with {names[b]!r} is forbidden, and also required or in start. Drop one.")
    if problem.model_name == "cluster":
        edges = [pair for block in nx.connected_components(graph) for pair in combinations(block, 2)]
        size = max(map(len, nx.connected_components(graph)))
    else:
        # Take out one variable at a time, with its remaining neighbours as its parents. They must not be a forbidden
        # pair, and in an undirected graph they are joined; so choose the variable that needs the fewest such joins.
        def cost(v: int) -> tuple[int, int, int]:
            absent = [pair for pair in combinations(graph[v], 2) if not graph.has_edge(*pair)]
            return sum(banned.has_edge(*pair) for pair in absent), len(absent) * (not directed), graph.degree[v]

        directed, edges, size = problem.model_name != "graph", [], 0
        while graph:
            leaves = [v for v, degree in graph.degree if degree < 2]
            for v in leaves or [min(graph, key=cost)]:
                edges += [(u, v) for u in graph[v]]
                size = max(size, graph.degree[v] + 1)
                graph.add_edges_from(() if directed else combinations(list(graph[v]), 2))
                graph.remove_node(v)
    shown = nx.moral_graph(nx.DiGraph(edges)) if problem.model_name == "dag" else nx.Graph(edges)
    for a, b in nx.intersection(shown, banned).edges:
        raise InputError(
            f"In this model the required and starting edges also link {names[a]!r} with {names[b]!r}, "
            "which is forbidden. Drop one of them."
        )
    if size > problem.limit:
        raise InputError(
            f"The required and starting edges need a clique of {size} variables, and the limit is {problem.limit}. "
            f"Raise {'max_parents' if problem.model_name == 'dag' else 'max_clique'}, or give fewer edges."
        )
    if problem.restricted and max(map(len, nx.biconnected_components(shown))) > 4:
        raise InputError(
            "The required and starting edges do not fit the restricted space. Give fewer, or change space."
        )
    return np.array(edges, np.int64)
