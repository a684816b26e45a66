"""One chain: its graphs, its table, its score cache and its random state. Chains share nothing mutable."""

from typing import Any, Self

import numpy as np

from bfviz.engine.mcmc import tally as tallies
from bfviz.engine.mcmc.driver import BEST, CURSOR, FIRST_RUNG, RUNG, Replicas
from bfviz.engine.mcmc.impute import redraw
from bfviz.engine.mcmc.saving import Saving, State
from bfviz.engine.mcmc.soundness import check_chain, require
from bfviz.engine.moves.jumps import make_jumps
from bfviz.engine.moves.screen import Screen, no_screen
from bfviz.engine.moves.state import EDGES, PRIOR, RANK, SCORE, SPARE, Walker, rows_of
from bfviz.engine.problem import Problem
from bfviz.engine.rng import seeded
from bfviz.engine.scores.bayes import LOCAL
from bfviz.engine.scores.cliques import make_score, with_prior
from bfviz.engine.scores.table import WIDTH, Table, numbers_table, refresh

TRACE_LENGTH = 1024


class Chain(Saving):
    """Makes updates as its cursor and ladder say. A subclass decides what they say, and when, in `advance`."""

    SAVED: tuple[str, ...] = ("prior", "scale", "clock")

    def __init__(self, problem: Problem, prior: int, scale: float, seed: int, number: int) -> None:
        self.problem, self.prior, self.scale, self.seed, self.number = problem, prior, scale, seed, number
        self.space = problem.space
        self.clock = 0  # updates made
        # bfviz 0.2 drew missing numbers too. A chain that it saved keeps them until it next moves.
        self._old_draws = np.zeros(0)
        p = problem.p
        table = problem.table(seed, number)
        kinds = np.repeat(np.arange(len(self.space.moves)), list(self.space.moves.values()))
        self.walker = Walker(
            make_score(table, prior, scale, _cache_slots(p)),
            problem.rules(),
            no_screen(),
            seeded(seed, number),
            kinds,
            np.arange(p),
            np.zeros((4, 32), np.int32),
            np.zeros(p + 16, np.int64),
            np.zeros((8, p + 1), np.int32),
            np.zeros(p + 1, np.int64),
        )
        self.tally = tallies.make_tally(p, self.space.directed)
        self.restart()

    def restart(self) -> None:
        """Put every graph at the start, on a ladder of one rung."""
        p, start, graphs = self.problem.p, self.problem.start, FIRST_RUNG + 1
        entries = np.r_[start[:, ::-1], start + [p * self.space.directed, 0]]
        width = _width(np.bincount(entries[:, 0], minlength=1).max())
        cursor = np.zeros(1, CURSOR)
        cursor["stride"], cursor["cold_visits"] = max(3 * p, 16), 1
        self.replicas = Replicas(
            np.tile(rows_of(entries, p * (1 + self.space.directed), width), (graphs, 1, 1)),
            np.zeros((graphs, 4)),
            np.zeros(graphs, np.int64),
            np.array([(1.0, FIRST_RUNG, 0.0)], RUNG),
            cursor,
            np.zeros((2, len(self.space.moves), 2), np.int64),
            make_jumps(p),
            np.zeros((p, WIDTH), np.int32),
            np.zeros(4),
        )
        self.measure_all()

    def advance(self, updates: int) -> Self:
        raise NotImplementedError

    def run(self, updates: int) -> None:
        """Make exactly this many updates, redrawing the missing cells on the way."""
        problem, end = self.problem, self.clock + updates
        if not len(self.walker.screen.partners):  # Arrays from another process may be read-only.
            screen = Screen._make(np.require(array, requirements="W") for array in problem.screen())
            self.walker = self.walker._replace(screen=screen)
        if len(self._old_draws):
            self._old_draws = np.zeros(0)
            self._use(problem.table())
            self.measure_all()
        interval = max(200 * problem.p, 2 * problem.n, 2000) if len(problem.missing) else 2**62
        while self.clock < end:
            count = min(end - self.clock, interval - self.clock % interval)
            made, cramped = self.space.advance(self.walker, self.replicas, self.tally, count)
            self.clock += made
            if cramped:
                self._make_room()
            if self.clock % interval == 0:
                score = self.walker.score
                changed = redraw(score.table, problem.missing, self.parents(self.cold), self.walker.rng)
                score.keys[changed] = np.random.default_rng(self.clock).integers(-(2**63), 2**63, len(changed))
                self.measure_all()

    def _make_room(self) -> None:
        rows = self.replicas.rows
        extra = max(_width(rows[..., 0].max()) - rows.shape[2], 0)
        if extra:
            self.replicas = self.replicas._replace(rows=np.pad(rows, ((0, 0), (0, 0), (0, extra))))
        if tallies.nearly_full(self.tally):
            tallies.prune(self.tally)

    @property
    def cursor(self) -> Any:
        return self.replicas.cursor[0]

    @property
    def cold(self) -> int:
        return int(self.replicas.ladder["graph"][0])

    def log_posterior(self, graph: int = BEST) -> float:
        return float(self.replicas.status[graph, SCORE] + self.replicas.status[graph, PRIOR])

    def inspect(self, graph: int, walker: Walker | None = None) -> tuple[np.ndarray, np.ndarray, float]:
        """A graph's rows of parents, its status and its strongest family's score. The chain is left as it is."""
        parents, status = np.zeros_like(self.replicas.parents), np.zeros(4)
        strongest = self.space.measure(walker or self.walker, self.replicas.rows[graph], status, parents)
        return parents, status, strongest

    def parents(self, graph: int = BEST) -> np.ndarray:
        return self.inspect(graph)[0]

    def measure_all(self) -> None:
        replicas = self.replicas
        for rows, status in zip(replicas.rows, replicas.status, strict=True):
            self.space.measure(self.walker, rows, status, replicas.parents)

    def copy(self, source: int, target: int | slice) -> None:
        for array in (self.replicas.rows, self.replicas.status):
            array[target] = array[source]

    def set_ladder(self, betas: np.ndarray) -> None:
        """Each new rung takes the graph of the old rung nearest in temperature. The scan starts afresh."""
        old = self.replicas
        nearest = np.abs(np.log(betas)[:, None] - np.log(old.ladder["beta"])).argmin(axis=1)
        graphs = np.r_[:FIRST_RUNG, old.ladder["graph"][nearest]]
        ladder = np.zeros(len(betas), RUNG)
        ladder["beta"], ladder["graph"] = betas, np.arange(FIRST_RUNG, len(graphs))
        heading = np.zeros(len(graphs), np.int64)
        self.replicas = old._replace(rows=old.rows[graphs], status=old.status[graphs], heading=heading, ladder=ladder)
        for name in ("left", "step", "scans"):
            self.cursor[name] = 0
        # A large graph's ladder covers so little heat that it is hardly worth climbing.
        self.cursor["cold_visits"] = 1 + len(betas) // 2 if betas[-1] <= 0.5 else 4 * len(betas)

    def set_prior(self, prior: int, scale: float) -> None:
        self.prior, self.scale = prior, scale
        self.walker = self.walker._replace(score=with_prior(self.walker.score, prior, scale))
        self.measure_all()

    def go_local(self) -> None:
        """Section 4.7.1: a published non-local run starts where a local one of `preliminary` updates ended."""
        self.set_prior(LOCAL, 2.0)

    @property
    def preliminary(self) -> int:
        return min(100 * self.problem.p**2, 10**6)

    def best_at(self, scales: np.ndarray) -> np.ndarray:
        """The best graph's log posterior at each scale."""
        score = make_score(self.walker.score.table, self.prior, 1.0, 2 ** (6 + self.problem.p.bit_length()))
        values = []
        for scale in scales:
            score = with_prior(score, self.prior, scale)
            status = self.inspect(BEST, self.walker._replace(score=score))[1]
            values.append(status[SCORE] + status[PRIOR])
        return np.array(values)

    def state(self) -> State:
        rows = self.replicas.rows.reshape(-1, self.replicas.rows.shape[2])
        row, place = np.nonzero(np.arange(rows.shape[1] - 1) < rows[:, :1])
        state = {name: getattr(self.replicas, name) for name in _SAVED_REPLICAS}
        state |= {f"tally_{name}": array for name, array in tallies.contents(self.tally).items()}
        state |= {"rng": self.walker.rng, "region": self.walker.region}
        state |= {"entries": np.c_[row, rows[row, place + 1]]}
        codes = self.walker.score.table.codes
        state["imputed"] = self._old_draws if self.problem.design else codes[tuple(self.problem.missing.T)]
        return super().state() | {name: np.array(value) for name, value in state.items()}

    def restore(self, state: State) -> None:
        check_chain(state, self.problem)
        super().restore(state)
        graphs, size, entries = len(state["status"]), self.replicas.rows.shape[1], state["entries"]
        width = _width(np.bincount(entries[:, 0], minlength=1).max())
        rows = rows_of(entries, graphs * size, width).reshape(graphs, size, width)
        self.replicas = self.replicas._replace(rows=rows, **{name: np.array(state[name]) for name in _SAVED_REPLICAS})
        tallies.refill(self.tally, *(state[f"tally_{name}"] for name in tallies.contents(self.tally)))
        self.walker.rng[:], self.walker.region[:] = state["rng"], state["region"]
        if self.problem.design and len(state["imputed"]):
            self._old_draws, values = state["imputed"], self.problem.values.copy()
            values[np.isnan(values)] = self._old_draws
            self._use(numbers_table(values))
        score, missing = self.walker.score, self.problem.missing
        if len(missing):
            score.table.codes[tuple(missing.T)] = state["imputed"]
            refresh(score.table, np.arange(self.problem.p))
            score.keys[:] = np.random.default_rng([1, self.clock]).integers(-(2**63), 2**63, self.problem.p)
        self.walker = self.walker._replace(score=with_prior(score, self.prior, self.scale))
        for graph, status in enumerate(self.replicas.status):
            _, measured, strongest = self.inspect(graph)
            require(strongest >= 0 and measured[EDGES] == status[EDGES], "graph")
            require(self.space.directed or measured[RANK] == status[RANK], "graph")

    def _use(self, table: Table) -> None:
        self.walker = self.walker._replace(
            score=make_score(table, self.prior, self.scale, _cache_slots(self.problem.p))
        )

    def __reduce__(self) -> tuple:
        """Travel to another process without the caches."""
        return type(self), (self.problem, self.prior, self.scale, self.seed, self.number), self.state()

    def __setstate__(self, state: State) -> None:
        self.restore(state)


_SAVED_REPLICAS = ("status", "heading", "ladder", "cursor", "moves", "jumps")


def _cache_slots(p: int) -> int:
    return 2 ** min(8 + 2 * p.bit_length(), 21)


def _width(degree: int) -> int:
    """Of a row with room for this many neighbours and a move."""
    return max(16, 1 << int(degree + SPARE + 2).bit_length())
