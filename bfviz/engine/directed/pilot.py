"""The pilot: a search with a fixed seed, which settles all that the chains must share to have one target.

It finds a good graph, the pairs that moves should favour, the values of a table's missing cells, and how much known
edges are favoured. It always uses the local prior, so runs under other priors and scales can share it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bfviz.engine.directed import screening
from bfviz.engine.directed.families import BARRED, Score, family_scores
from bfviz.engine.directed.gaps import borne_out, gap_terms, observed_forest, redrawn_cells
from bfviz.engine.directed.orders import make_ordering
from bfviz.engine.directed.regressions import Regressions, make_regressions
from bfviz.engine.directed.rows import arcs_of, graph_of, tidied
from bfviz.engine.directed.searching import better_parts, cooling
from bfviz.engine.directed.tables import RULED, SHIFT_ROWS, Tables, make_tables
from bfviz.engine.directed.target import Target, family_seconds, make_rules
from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.moves.screen import interacting_triples
from bfviz.engine.neighbours import both_ways, places_among
from bfviz.engine.problem import Problem, no_pairs
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import LOCAL_SCALE
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.table import filled
from bfviz.errors import InputError

# Each round screens the pairs given the graph so far, and then cools it in sweeps, each of which moves every variable.
# These are the heats that rounds start from, as shares of the mean score of an arc.
HEATS = (0.0, 0.1, 0.1, 0.03, 0.01)
SWEEPING_SECONDS, FEWEST_SWEEPS, MOST_SWEEPS = 0.15, 2, 12  # in a round
ROUNDS_WITH_GAPS = 4  # more, in which filled-in cells and the graph come to suit each other
FOREST_PARTNERS = 12  # for each variable, in the forest that cells are first drawn from
REDRAWS = 4  # of every missing cell, after a round
CANDIDATES = 6  # for each variable, both by its tests given no parents and by those given its present ones
SCREENING_SECONDS, FEWEST_SCREENED = 0.25, 24  # A round screens as many partners as fit this time, and at least these.
STEP_SECONDS = 0.05
FAMILIES_A_MOVE = 60  # that are not yet in the cache, roughly


@dataclass(frozen=True)
class Task:
    """A problem, with what the model adds to it."""

    problem: Problem
    design: Design
    on_tables: bool
    most_parents: int
    sparse: bool
    edge_weight: float = 1.0  # a factor in the prior of every arc
    following: np.ndarray = field(default_factory=no_pairs)  # (m, 2) hubs and their followers, found beforehand

    def key(self) -> tuple:
        """What a pilot depends on, apart from the data."""
        problem = self.problem
        arrays = problem.required, problem.forbidden, problem.start, problem.known, problem.tiers, self.following
        options = self.on_tables, self.most_parents, self.sparse, self.edge_weight
        return Pilot, options, tuple(None if array is None else array.tobytes() for array in arrays)

    def target(self, pilot: "Pilot") -> Target:
        """Under the local prior at the pilot's scale."""
        problem = self.problem
        data: Tables | Regressions
        if self.on_tables:
            data = make_tables(self.completed(pilot), problem.levels, pilot.ruled, pilot.shift_rows)
        else:
            data = make_regressions(self.design)
        rules = make_rules(problem, self.most_parents, pilot.pairs, pilot.terms)
        return Target(data, rules, self.sparse, math.log(self.edge_weight) + pilot.arc_term, scale=pilot.scale)

    def completed(self, pilot: "Pilot") -> np.ndarray:
        codes = self.problem.values.copy()
        codes[tuple(self.problem.missing.T)] = pilot.cells
        return codes


@dataclass(frozen=True)
class Pilot:
    """What the pilot has found so far."""

    graph: np.ndarray
    scale: float  # the automatic scale of the local prior
    cells: np.ndarray  # on tables, a level for each missing cell
    pairs: np.ndarray  # (m, 2) with a term in the log prior of their arcs
    terms: np.ndarray  # (m,)
    arc_term: float  # in the log prior of every arc
    candidates: np.ndarray  # (any, 2): pairs for moves to favour, the likelier ones listed more often
    finished: bool = False
    # As in `Tables`. They are saved, so that a run keeps the score that it began with.
    ruled: float = RULED
    shift_rows: float = SHIFT_ROWS


def pilot_seconds(levels: np.ndarray, rows: int, on_tables: bool, gaps: bool = False) -> float:
    """Roughly how long the pilot takes on one core, from the shape of the data alone."""
    p, each = len(levels), family_seconds(levels, rows, on_tables)
    rounds = _rounds(on_tables and gaps, p, each)
    screened = 2 * p * min(_screened(p, each), p / 2) * len(rounds)
    moves = p * sum(sweeps for _, sweeps in rounds)
    return each * screened + _move_seconds(each) * moves + 2e-11 * p * p * min(rows, 4096)


def first_pilot(task: Task) -> Pilot:
    """Before any work: the starting graph and the hubs' arcs, with each missing cell drawn from its own variable."""
    problem = task.problem
    cells = filled(problem.values, 0)[tuple(problem.missing.T)] if task.on_tables else np.zeros(0, np.int8)
    followers, most = task.following[:, 1], min(task.most_parents, problem.p - 1)
    free = ~np.isin(followers, problem.start) & (np.bincount(followers)[followers] <= most)
    graph = graph_of(np.r_[problem.start, task.following[free]], problem.p, most)
    pilot = Pilot(graph, LOCAL_SCALE, cells, no_pairs(), np.zeros(0), 0.0, no_pairs())
    return _with_listed_terms(task, pilot) if len(followers) else pilot


def piloting(task: Task) -> Iterator[Pilot]:
    """The pilot after each short step of its work. The last one is `finished`."""
    problem, p, pilot = task.problem, task.problem.p, first_pilot(task)
    target, rng, shuffler = task.target(pilot), seeded(0), np.random.default_rng(0)
    each = target.family_seconds
    pool = screening.likely_pairs(target.data, _screened(p, each))
    yield (pilot := _with_allowed_start(target, pilot, problem.required))
    if len(pilot.cells):
        forest = observed_forest(problem, screening.likely_pairs(target.data, FOREST_PARTNERS))
        yield (pilot := _with_cells_redrawn(task, pilot, forest, 2 * REDRAWS, rng))
        target = task.target(pilot)
        forest = graph_of(arcs_of(forest), p, target.rules.most_parents)
        pilot = replace(pilot, graph=better_parts(target, target.score(cached=False), pilot.graph, forest, 0.0))
    triples = interacting_triples(task.completed(pilot)) if task.on_tables else np.zeros((0, 3), np.int64)
    marginal, rounds = no_pairs(), _rounds(len(pilot.cells) > 0, p, each)
    for number, (share, sweeps) in enumerate(rounds):
        score, arcs = target.score(), arcs_of(pilot.graph)
        pairs = screening.distinct(np.r_[pool, screening.second_neighbours(pilot.graph), arcs, problem.known], p)
        gains, scores = np.empty(len(pairs)), family_scores(score, pilot.graph)
        for some in _steps(len(pairs), 2 * each):
            gains[some] = _gains(score, pilot.graph, scores, pairs[some])
            yield pilot
        ranks = screening.ranks(pairs, gains)
        marginal = pairs[ranks < CANDIDATES] if number == 0 else marginal
        useful = triples[_gains_of_triples(score, pilot.graph, triples) > target.price(len(arcs))]
        candidates = np.r_[marginal, pairs[ranks < CANDIDATES], arcs]
        ordering = make_ordering(pilot.graph, candidates, useful, shuffler)
        for _ in cooling(target, score, ordering, share, sweeps, math.ceil(STEP_SECONDS / _move_seconds(each)), rng):
            yield pilot if number else replace(pilot, graph=tidied(ordering.graph))
        pilot = replace(pilot, graph=better_parts(target, score, pilot.graph, ordering.graph, 0.0))
        pilot = replace(pilot, scale=target.best_scale(pilot.graph, LOCAL_SCALE))
        if 1 < number < len(rounds) - 1:  # Cells that were drawn from a poor graph would entrench it.
            trusted = borne_out(problem, target, pilot.graph)
            pilot = _with_listed_terms(task, _with_cells_redrawn(task, pilot, trusted, REDRAWS, rng))
        target = task.target(pilot) if len(pilot.terms) or len(pilot.cells) else replace(target, scale=pilot.scale)
    favoured = [marginal, pairs[ranks < CANDIDATES], pairs[ranks < CANDIDATES // 2], arcs_of(pilot.graph)]
    favoured += [useful[:, ends] for ends in ([0, 1], [0, 2], [1, 2])]
    yield replace(pilot, candidates=np.concatenate(favoured), finished=True)


def _with_allowed_start(target: Target, pilot: Pilot, required: np.ndarray) -> Pilot:
    """A starting family that the data cannot bear keeps only its required parents."""
    p, arcs, score = target.p, arcs_of(pilot.graph), target.score(cached=False)
    allowed = family_scores(score, pilot.graph) > BARRED
    kept = allowed[arcs[:, 1]] | np.isin(arcs @ [p, 1], both_ways(required) @ [p, 1])
    graph = graph_of(arcs[kept], p, target.rules.most_parents)
    if family_scores(score, graph).min() == BARRED:
        raise InputError("The required edges give a variable more parents than these rows can test. Require fewer.")
    return replace(pilot, graph=graph)


def _move_seconds(seconds_each: float) -> float:
    return 3e-5 + FAMILIES_A_MOVE * seconds_each


def _rounds(gaps: bool, p: int, seconds_each: float) -> list[tuple[float, int]]:
    """The heat and the number of sweeps of each."""
    sweeps = int(np.clip(SWEEPING_SECONDS / (p * _move_seconds(seconds_each)), FEWEST_SWEEPS, MOST_SWEEPS))
    heats = HEATS[1:-1] + HEATS[-2:-1] * (ROUNDS_WITH_GAPS * gaps) + HEATS[-1:]
    return [(HEATS[0], 2)] + [(heat, sweeps) for heat in heats]


def _screened(p: int, seconds_each: float) -> int:
    return max(int(SCREENING_SECONDS / (2 * p * seconds_each)), FEWEST_SCREENED)


def _steps(count: int, seconds_each: float) -> list[slice]:
    size = math.ceil(STEP_SECONDS / seconds_each)
    return [slice(start, start + size) for start in range(0, count, size)]


def _gains(score: Score, graph: np.ndarray, scores: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """What toggling each pair adds to the family of one end, at the end where that is more."""
    arcs = both_ways(pairs)
    return (family_scores(score, graph, arcs) - scores[arcs[:, 1]]).reshape(2, -1).max(axis=0)


def _gains_of_triples(score: Score, graph: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """How much better the first two of each predict the last together than either does alone."""
    a, b, child = np.sort(triples, axis=1).T
    rows = np.c_[np.ones(len(triples), np.int64), a]
    together, alone = (family_scores(score, rows, np.c_[tail, child], own_rows=True) for tail in (b, child))
    return together - np.maximum(alone, family_scores(score, 0 * graph, np.c_[b, child])).clip(0)


def _with_cells_redrawn(task: Task, pilot: Pilot, graph: np.ndarray, sweeps: int, rng: np.ndarray) -> Pilot:
    """A step of stochastic EM on tables, with the terms that go with it in place of any earlier ones."""
    if not len(pilot.cells):
        return replace(pilot, pairs=no_pairs(), terms=np.zeros(0))
    cells, pairs = (
        redrawn_cells(task.problem, task.completed(pilot), graph, sweeps, rng),
        Graphs.of_rows(graph[None])[0],
    )
    return replace(pilot, cells=cells, pairs=pairs, terms=gap_terms(task.problem, pairs, pilot.scale))


def _with_listed_terms(task: Task, pilot: Pilot) -> Pilot:
    """Let known pairs, those of hubs and the rest each have their own density, drawn toward the whole by a few arcs."""
    p, arcs = task.problem.p, screening.distinct(arcs_of(pilot.graph), task.problem.p)
    at_hubs, known, everything = np.sort(task.following), task.problem.known, p * (p - 1) // 2
    lists = [pairs for pairs in (known[places_among(known, at_hubs) < 0], at_hubs) if 0 < len(pairs) < everything]
    trusted, found_elsewhere, expected_elsewhere = [], len(arcs), float(len(arcs))
    for pairs in lists:
        found, expected = int(np.sum(places_among(arcs, pairs) >= 0)), len(arcs) / everything * len(pairs)
        if found > expected:
            trusted.append((pairs, math.log((found + 2) / (expected + 2))))
            found_elsewhere -= found
            expected_elsewhere -= expected
    others = math.log((found_elsewhere + 2) / (expected_elsewhere + 2))
    for pairs, own in trusted:
        terms = np.full(len(pairs), own - others)
        pilot = replace(pilot, pairs=np.r_[pilot.pairs, pairs], terms=np.r_[pilot.terms, terms])
    return replace(pilot, arc_term=others)
