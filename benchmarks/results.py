"""Whether intervals cover, what the priors rule out, how groups compare, and what known edges add.

Name some of the sections to run only those.
"""

import sys
import time
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import DATA, f1, found, needs_data, show, table_of, truth_of
from benchmarks.simulated import (
    binary_rows,
    in_groups,
    normal_rows,
    ordinal_rows,
    partial_correlations,
    rated_rows,
    true_values,
    with_gaps,
)

P, REPEATS, SPLITS, LISTS = 20, 20, 20, 4
FLOOR = -1.5  # This shift puts four in five of the answers at the lowest of four levels.
BFI = DATA / "tables/bfi.csv"
ITEMS = [f"{trait}{number}" for trait in "ACENO" for number in range(1, 6)]
Maker = Callable[[np.random.Generator], pd.DataFrame]


def covered(table: pd.DataFrame, column: str, truth: np.ndarray) -> np.ndarray:
    return ((table[f"{column}_low"] <= truth) & (truth <= table[f"{column}_high"])).to_numpy()


def percent(hits: list[np.ndarray]) -> str:
    return f"{np.concatenate(hits).mean():.1%}"


def coverage() -> None:
    def rows() -> Iterator[list[object]]:
        for n, gaps in ((200, 0), (200, 0.2), (1000, 0), (1000, 0.2)):
            hits: list[list[np.ndarray]] = [[] for _ in range(6)]
            for seed in range(REPEATS):
                rng = np.random.default_rng(seed)
                effects = partial_correlations(P, rng)
                result = bfviz.fit(with_gaps(normal_rows(effects, n, rng), gaps, rng))
                truth, new = true_values(effects, result.pairs), with_gaps(normal_rows(effects, 200, rng), gaps, rng)
                new = new.dropna(subset="v0")
                forecast, inside = result.predict(new, "v0"), covered(result.pairs, "effect", truth)
                explained = 1 - 1 / np.linalg.inv(np.eye(P) - effects).diagonal()
                hits[0].append(inside[truth != 0])
                hits[1].append(inside[truth == 0])
                hits[2].append(covered(result.nodes, "strength", np.abs(effects).sum(axis=1)))
                hits[3].append(covered(result.nodes, "influence", effects.sum(axis=1)))
                hits[4].append(covered(result.nodes, "predictability", explained))
                hits[5].append(new.v0.between(forecast.low, forecast.high).to_numpy())
            yield [n, f"{gaps:.0%}", *map(percent, hits)]

    titles = ["Effects of edges", "Of other pairs", "Strength", "Influence", "Predictability", "Predictions"]
    show(["Rows", "Missing", *titles], rows())

    def binary() -> Iterator[list[object]]:
        for gaps in (0, 0.2):
            hits: list[list[np.ndarray]] = [[], []]
            for seed in range(REPEATS):
                rng = np.random.default_rng(seed)
                couplings = 4 * partial_correlations(12, rng)
                frame = binary_rows(couplings, -couplings.sum(axis=1) / 2 - 0.5, 1000, rng)
                pairs = bfviz.fit(with_gaps(frame, gaps, rng)).pairs
                truth = true_values(couplings, pairs)
                inside = covered(pairs, "odds_ratio", np.exp(truth))
                hits[0].append(inside[truth != 0])
                hits[1].append(inside[truth == 0])
            yield [1000, f"{gaps:.0%}", *map(percent, hits)]

    show(["Binary rows", "Missing", "Odds ratios of edges", "Of other pairs"], binary())


def absence() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("likert600", "likert2800", "symptoms1500"):
            truth = truth_of(name)
            for prior in ("local", "mom", "imom"):
                result = bfviz.fit(table_of(name), model="pairwise", prior=prior)
                real = np.array([frozenset(pair) in truth for pair in result.pairs[["source", "target"]].values])
                absent = (result.pairs.verdict == "absent").to_numpy()
                yield [
                    name,
                    prior,
                    f"{f1(found(result), truth):.2f}",
                    percent([absent[~real]]),
                    percent([absent[real]]),
                ]

    show(["Data", "Prior", "F1", "Non-edges called absent", "Edges called absent"], rows())


def groups() -> None:
    items = pd.read_csv(BFI)[ITEMS]

    def halves(rng: np.random.Generator) -> pd.DataFrame:
        return items.assign(arm=rng.choice(["a", "b"], len(items)))

    def prevalences(rng: np.random.Generator) -> pd.DataFrame:
        couplings = 4 * np.abs(partial_correlations(12, rng))
        middle = -couplings.sum(axis=1) / 2
        return in_groups(*(binary_rows(couplings, middle - shift, 1000, rng) for shift in (0, 1)))

    def small_with_gaps(rng: np.random.Generator) -> pd.DataFrame:
        effects = partial_correlations(P, rng)
        return in_groups(*(with_gaps(normal_rows(effects, n, rng), 0.15, rng) + n / 100 for n in (60, 150, 400)))

    chain = 0.4 * (np.eye(8, k=1) + np.eye(8, k=-1))

    def floor(rng: np.random.Generator) -> pd.DataFrame:
        return in_groups(*(rated_rows(chain, 2000, rng, shift) for shift in (0, FLOOR)))

    def thresholds(rng: np.random.Generator) -> pd.DataFrame:
        steps = np.array([[0, -0.6, -2.2, -4.4], [0, -2, -4, -6.3]])
        return in_groups(*(ordinal_rows(chain, each, 1000, rng) for each in steps))

    makers: dict[str, Maker] = {
        "Random halves of bfi": halves,
        "Binary items, equal couplings, unequal prevalence": prevalences,
        "Three groups of 60 to 400, shifted, 15% missing": small_with_gaps,
        "Ratings of one latent network, one group at the floor": floor,
        "Ratings with equal couplings, one group at the floor": thresholds,
    }

    def alarms(make: Maker) -> int:
        tables = (make(np.random.default_rng(seed)) for seed in range(SPLITS))
        return sum(len(bfviz.compare_groups(table, "arm").differences()) > 0 for table in tables)

    show(["No real difference", f"Of {SPLITS}, with a pair above 0.5"], ([t, alarms(m)] for t, m in makers.items()))

    def power(removed: int, low: float, high: float, shifts: tuple[float, ...] = ()) -> list[object]:
        hits, false = [], 0
        for seed in range(REPEATS):
            rng = np.random.default_rng(seed)
            effects = partial_correlations(P, rng)
            kept = np.triu(effects)
            fitting = np.argwhere((np.abs(kept) >= low) & (np.abs(kept) <= high))
            kept[tuple(rng.permutation(fitting)[:removed].T)] = 0
            networks = effects, kept + kept.T
            if shifts:
                frames = [rated_rows(each, 1000, rng, shift) for each, shift in zip(networks, shifts, strict=True)]
            else:
                frames = [normal_rows(each, 1000, rng) for each in networks]
            edges = bfviz.compare_groups(in_groups(*frames), "arm").edges
            differs, called = true_values(effects - kept - kept.T, edges) != 0, (edges.probability > 0.5).to_numpy()
            hits.append(called[differs])
            false += int(called[~differs].sum())
        return [removed, f"{low} to {high}", f"{np.concatenate(hits).sum()} of {sum(map(len, hits))}", false]

    cases = ((1, 0.17, 0.3), (4, 0.17, 0.3), (1, 0.17, 0.2), (4, 0.17, 0.2))
    show(["Edges removed, 1,000 rows a group", "Their effects", "Found", "False"], (power(*case) for case in cases))
    at_floor = {"Neither": (0, 0), "The group that lacks the edges": (0, FLOOR), "The other": (FLOOR, 0)}
    rows = ([title, *power(4, 0.17, 0.3, shifts)[2:]] for title, shifts in at_floor.items())
    show(["Ratings with 4 edges removed: at the floor", "Found", "False"], rows)


def known() -> None:
    def rows() -> Iterator[list[object]]:
        for name in ("hubs150", "likert600", "modules60"):
            table, truth = table_of(name), truth_of(name)
            real = sorted(map(sorted, truth))
            others = [list(pair) for pair in combinations(table.columns, 2) if frozenset(pair) not in truth]
            scores = []
            for rng in map(np.random.default_rng, range(LISTS)):
                half_right = [pair for pairs in (real, others) for pair in rng.permutation(pairs)[: len(real) * 3 // 5]]
                random = rng.permutation(real + others)[: len(half_right)]
                scores.append([f1(found(bfviz.fit(table, known=pairs)), truth) for pairs in (half_right, list(random))])
            plain = f1(found(bfviz.fit(table)), truth)
            yield [name, *(f"{score:.3f}" for score in (plain, *np.mean(scores, axis=0)))]

    show([f"F1, mean of {LISTS} lists", "No list", "A list that is half right", "A random list"], rows())


def speed() -> None:
    def timed(action: Callable[[], object]) -> str:
        start = time.perf_counter()
        action()
        return f"{time.perf_counter() - start:.2f}"

    def fit() -> bfviz.Result:
        return bfviz.fit(BFI, variables=ITEMS, adjust_for=["age", "gender"])

    result = fit()
    actions = {
        "Fit, adjusted for age and gender": fit,
        "Its pairs": lambda: result.pairs,
        "Its variables": lambda: result.nodes,
        "Compare by gender": lambda: bfviz.compare_groups(BFI, "gender", variables=ITEMS),
    }
    show(["bfi", "Seconds"], ([title, timed(action)] for title, action in actions.items()))


if __name__ == "__main__":
    needs_data()
    for section in (speed, coverage, absence, groups, known):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
