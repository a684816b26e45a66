"""HdBCS (Dobra et al. 2004): a search over Gaussian DAGs of many variables. docs/hdbcs.md describes its four steps."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bfviz.engine.hdbcs.filtering import both_ways, choose_odds, fill_once, filter_variables, strongest_arcs
from bfviz.engine.hdbcs.ordering import Dag, build, make_dag, make_trial, runners_up, sweep
from bfviz.engine.hdbcs.score import Searcher, make_scorer, make_searcher, own_log_bf
from bfviz.engine.mcmc.estimating import summarise, tally_of
from bfviz.engine.mcmc.sampler import Sampler
from bfviz.engine.mcmc.saving import Saving, State
from bfviz.engine.mcmc.soundness import check_parents, require, within
from bfviz.engine.mcmc.summary import Summary
from bfviz.engine.moves.state import Rules
from bfviz.engine.problem import Problem
from bfviz.engine.ranking import highest
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import LOCAL
from bfviz.engine.scores.blocks import Blocks, prices_alone
from bfviz.engine.scores.cliques import make_score
from bfviz.engine.scores.table import WIDTH, numbers_table

FILTERING, BUILDING = -2, -1  # a lane's phases; from 0 on, the number of its sweep
FIRST_POWER, LAST_POWER, QUENCH = 1.0, 3.0, 30.0  # of the weights, in annealing and in the last tenth of the sweeps
KEPT = 48  # the most recorded models of a start, and the most runners-up
SHOWN = 24  # models drawn by weight, for prediction


@dataclass(frozen=True)
class Plan:
    delta: float
    tau: float
    epsilon: float
    odds: float | None  # of each parent; None to choose them from the data
    candidates: int
    starts: int
    sweeps: int
    seed: int


class Start(Saving):
    """A share of the filtering, and then one starting model and its improvement.

    Work is done a variable at a time, ahead of the clock, so the state depends on the clock and not on the chunks.
    """

    SAVED = ("clock", "spent", "phase", "step", "found", "strongest", "models", "totals", "best_positions", "trace")

    def __init__(self, scores: np.ndarray, prices: Blocks | None, rules: Rules, plan: Plan, number: int) -> None:
        self.scores, self.prices, self.rules, self.plan, self.number = scores, prices, rules, plan, number
        p = len(scores)
        self.clock = self.spent = self.step = 0
        self.phase = FILTERING
        self.found = np.full((p, plan.candidates), -1, np.int32)
        self.strongest = np.tile([-1, -np.inf], (p, 1))  # each variable's best predictor and its log Bayes factor
        self.dag = make_dag(p, seeded(plan.seed, number))
        self.models, self.totals = np.zeros((0, p, WIDTH), np.int32), np.zeros(0)  # recorded, best first
        self.best_positions = np.zeros(p)
        self.trace = np.zeros((0, 2))
        self.share = slice(p * number // plan.starts, p * (number + 1) // plan.starts)

    @cached_property
    def _tools(self) -> tuple[Searcher, Any]:
        """The searcher, and the scores in single precision or, after filtering, the candidates."""
        plan, filtering = self.plan, self.phase == FILTERING
        odds = 1 / len(self.scores) if filtering else self.odds
        searcher = make_searcher(make_scorer(self.scores, plan.delta, plan.tau, odds, self.prices), self.rules)
        if filtering:
            return searcher._replace(rules=self.rules._replace(limit=WIDTH)), self.scores.astype(np.float32)
        return searcher, both_ways(self.found)

    @property
    def odds(self) -> float:
        return self.plan.odds or choose_odds(self.strongest)

    @property
    def steps(self) -> int:
        """In the present phase."""
        p = len(self.scores)
        return self.share.stop - self.share.start if self.phase == FILTERING else p * (1 + (self.phase == BUILDING))

    @property
    def idle(self) -> bool:
        """Finished, or waiting for the others to finish filtering."""
        waiting = self.phase == FILTERING and self.step == self.steps
        return (waiting or self.phase == self.plan.sweeps) and self.clock == self.spent

    def begin(self, found: np.ndarray, strongest: np.ndarray) -> None:
        """Take everyone's candidates. Random handicaps in the placing make each start's ordering its own."""
        self.found, self.strongest, self.phase, self.step = found, strongest, BUILDING, 0
        self.dag.losses[:] = self._random().gumbel(size=len(found))
        vars(self).pop("_tools", None)

    def advance(self, updates: int) -> Self:
        self.clock += updates
        searcher, tool = self._tools
        searcher.work[0] = self.spent
        p, n = self.scores.shape
        if self.phase == FILTERING:
            rest = slice(self.share.start + self.step, self.share.stop)
            arrays = np.arange(p)[rest], self.found[rest], self.strongest[rest]
            scratch = np.zeros(n, np.float32), np.zeros(WIDTH, np.int32), np.zeros(self.plan.candidates)
            self.step += filter_variables(searcher, tool, *arrays, *scratch, self.clock)
        while FILTERING < self.phase < self.plan.sweeps and searcher.work[0] < self.clock:
            arguments = searcher, tool, self.dag, make_trial(p), self.step, self.clock
            if self.phase == BUILDING:
                self.step = build(*arguments)
            else:
                searcher.region[:] = self._random().permutation(p)
                self.step = sweep(*arguments, self._power())
            if self.step == self.steps:
                self.dag.positions[:] = 1 + self.dag.positions.argsort(kind="stable").argsort()
                self._record(int(searcher.work[0]))
                self.phase, self.step = self.phase + 1, 0
        self.spent = int(searcher.work[0])
        self.clock = min(self.clock, self.spent)
        return self

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.plan.seed, self.number, self.phase - FILTERING])

    def _power(self) -> float:
        annealed = self.plan.sweeps - 1 - self.plan.sweeps // 10
        if self.phase >= annealed:
            return QUENCH
        return FIRST_POWER * (LAST_POWER / FIRST_POWER) ** (self.phase / max(annealed - 1, 1))

    def _record(self, clock: int) -> None:
        total = self.dag.scores.sum()
        self.trace = np.r_[self.trace, [[clock, total]]]
        models, totals = np.concatenate([self.models, [self.dag.parents]]), np.r_[self.totals, total]
        if totals.argmax() == len(self.totals):
            self.best_positions = self.dag.positions.copy()
        self.models, self.totals = significant(models, totals, self.plan.epsilon, KEPT)

    def _runners_up(self, limit: int) -> tuple[np.ndarray, np.ndarray]:
        (searcher, candidates), best = self._tools, self.models[0]
        rows, changes = np.zeros_like(best), np.zeros(len(best))
        dag = self.dag._replace(positions=self.best_positions, parents=best)
        runners_up(searcher._replace(rules=self.rules._replace(limit=limit)), candidates, dag, rows, changes)
        return rows, changes

    def held_back(self) -> bool:
        """Whether a regression of the best model would gain from a parent beyond the limit."""
        rows, changes = self._runners_up(min(self.rules.limit + 1, WIDTH))
        return bool(((rows[:, 0] == self.rules.limit) & (changes > 0)).any())

    def near_best(self) -> tuple[np.ndarray, np.ndarray]:
        """The best models that differ from this start's best in one regression, and their scores."""
        best, (rows, changes) = self.models[0], self._runners_up(self.rules.limit)
        chosen = highest(changes, np.isfinite(changes), KEPT)
        models = np.tile(best, (len(chosen), 1, 1))
        models[np.arange(len(chosen)), chosen] = rows[chosen]
        return models, self.totals[0] + changes[chosen]

    def state(self) -> State:
        return super().state() | {name: np.array(value) for name, value in self.dag._asdict().items()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.dag = Dag._make(np.array(state[name]) for name in Dag._fields)
        vars(self).pop("_tools", None)
        self._check()

    def _check(self) -> None:
        p, dag, found = len(self.scores), self.dag, self.found
        require({len(array) for array in (found, self.strongest, self.best_positions, *dag[:-1])} == {p}, "ordering")
        require(within(found, -1, p) and (found != np.arange(p)[:, None]).all(), "list of candidates")
        require(within(self.strongest[:, 0], -1, p) and within(self.strongest, -np.inf, np.inf), "list of predictors")
        require(FILTERING <= self.phase <= self.plan.sweeps and 0 <= self.step <= self.steps, "step")
        require(0 <= self.clock <= self.spent and len(dag.rng) == 1, "clock")
        require(all(np.isfinite(x).all() for x in (dag.positions, dag.scores, dag.costs, self.totals)), "score")
        require(len(self.models) == len(self.totals) >= (self.phase >= 0), "list of models")
        check_parents(np.concatenate([self.models, [dag.parents]]))

    def __reduce__(self) -> tuple:
        """Travel to another process without the caches."""
        return type(self), (self.scores, self.prices, self.rules, self.plan, self.number), self.state()

    def __setstate__(self, state: State) -> None:
        self.scores = np.require(self.scores, requirements="W")
        self.restore(state)


def significant(models: np.ndarray, totals: np.ndarray, epsilon: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct models that are at least `epsilon` times as probable as the best, best first."""
    distinct: dict[bytes, int] = {}
    for i in np.argsort(-totals, kind="stable"):
        if math.exp(totals[i] - totals.max()) >= epsilon and len(distinct) < most:
            distinct.setdefault((models[i, :, 0].tobytes() + np.sort(models[i, :, 1:]).tobytes()), i)
    kept = list(distinct.values())
    return models[kept], totals[kept]


def _adjusted(problem: Problem) -> np.ndarray:
    """The values with any covariates taken out, and each row scaled by its weight."""
    design = problem.design
    if design is None or not (len(design.covariates) or design.weights is not None):
        return problem.values
    return design.columns if design.weights is None else design.columns * np.sqrt(design.weights)


class Search(Sampler):
    """One lane for each start, so the result does not depend on how many of them work at once."""

    lanes: list[Start]

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self.problem, self.plan, self.scale = problem, plan, plan.tau
        rules = problem.rules()
        scores = fill_once(_adjusted(problem), rules, plan.delta, plan.tau, plan.seed)
        table = numbers_table(scores) if problem.legacy else problem.table()  # bfviz 0.2 tested the filled-in values.
        self.score = make_score(table, LOCAL, 1.0, 2**14)  # for Z and signs only
        self.lanes = [Start(scores, prices_alone(table.blocks), rules, plan, number) for number in range(plan.starts)]

    def advance(self, updates: int, executor: Executor) -> None:
        self.advance_lanes([updates] * len(self.lanes), executor)
        if self._phase == FILTERING and all(lane.idle for lane in self.lanes):
            found, strongest = self._gathered("found"), self._gathered("strongest")
            for lane in self.lanes:
                lane.begin(found, strongest)

    def _gathered(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(lane, name)[lane.share] for lane in self.lanes])

    @property
    def _phase(self) -> int:
        return min(lane.phase for lane in self.lanes)

    @property
    def progress(self) -> float:
        if self._phase > BUILDING and all(lane.idle for lane in self.lanes):
            return 1.0
        done = [lane.phase + (lane.step / lane.steps if lane.steps else 1) for lane in self.lanes]
        return float(np.interp(done, [FILTERING, BUILDING, 0, self.plan.sweeps], [0, 0.25, 0.3, 0.99]).mean())

    @property
    def stage(self) -> str:  # type: ignore[override]
        names = "filtering", "starting models", "improving", "averaging"
        step = 3 if self._phase == self.plan.sweeps else min(self._phase - FILTERING, 2)
        return f"Step {step + 1} of 4: {names[step]}"

    @property
    def _leader(self) -> Start:
        return max(self.lanes, key=lambda lane: lane.totals.max(initial=-np.inf))

    def _recorded(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Until there is a DAG, the forest of best predictors stands in."""
        if len(self._leader.totals):
            nearby = [self._leader.near_best()] if self.progress == 1 else []
            return [(lane.models, lane.totals) for lane in self.lanes] + nearby
        strongest = self._gathered("strongest")
        children, parents, evidence = strongest_arcs(strongest)
        gains = evidence + math.log(self.plan.odds or choose_odds(strongest))
        forest = np.zeros((1, len(strongest), WIDTH), np.int32)
        forest[0, children[gains > 0], 0], forest[0, children[gains > 0], 1] = 1, parents[gains > 0]
        return [(forest, gains.clip(0).sum(keepdims=True))]

    def summary(self) -> Summary:
        models, totals = map(np.concatenate, zip(*self._recorded(), strict=True))
        models, totals = significant(models, totals, self.plan.epsilon, len(totals))
        weights = np.exp(totals - np.logaddexp.reduce(totals))
        shown = np.searchsorted(weights.cumsum(), (np.arange(SHOWN) + 0.5) / SHOWN)
        summary = summarise(
            self.problem,
            [tally_of(models, weights, True)],
            self.score,
            best=models[0],
            graphs=models[shown] if shown.any() else models[:1],
            log_posterior=float(totals[0]),
            warming=self.progress < 1,
            capped=self.progress == 1 and self._leader.held_back(),
            traces=[lane.trace for lane in self.lanes],
        )
        # The Bayes factors are HdBCS's own, and a search has no Monte Carlo error to measure.
        scorer = make_scorer(self.lanes[0].scores, self.plan.delta, self.plan.tau)
        edges, cliques = summary.edges, summary.cliques
        tested = np.column_stack([summary.edge_tests.given, edges.members[:, :2]])
        summary.edge_tests = summary.edge_tests._replace(log_bf=own_log_bf(scorer, tested, whole=False))
        summary.clique_tests = summary.clique_tests._replace(log_bf=own_log_bf(scorer, cliques.members, whole=True))
        summary.edges = edges._replace(error=np.full(len(edges.error), np.nan))
        return summary
