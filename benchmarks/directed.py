"""The directed model: accuracy beside BiDAG, agreement between seeds, unseen networks, noise and speed."""

import time
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import Edges, f1, found, gaps, needs_data, one_core, show, table_of, truth_of

# The best peer's F1, and CPU seconds where that peer is BiDAG 2.1.4. They are quoted, and not taken in this run.
PEERS = {
    "alarm1k": (0.943, 16),
    "alarm10k": (0.943, 11),
    "hepar2_5k": (0.753, 34),
    "andes5k": (0.854, None),
    "pigs2k": (0.999, None),
    "tree100": (1.000, None),
    "child500": (0.800, 6),
    "water4k": (0.696, 3),
    "hailfinder3k": (0.723, None),
}
NOISE = {
    "binary, 200 rows": lambda rng: rng.integers(2, size=(200, 50)),
    "ten levels, 500 rows": lambda rng: rng.integers(10, size=(500, 30)),
    "values of 2%, 1,000 rows": lambda rng: rng.random((1000, 50)) < 0.02,
    "binary, 25 rows": lambda rng: rng.integers(2, size=(25, 50)),
    "three levels, 25 rows": lambda rng: rng.integers(3, size=(25, 50)),
}


def fit(frame: pd.DataFrame, **options: object) -> bfviz.Result:
    return bfviz.fit(frame, **{"model": "dag", "data_type": "categorical", "chains": 2} | options)  # type: ignore[arg-type]


def accuracy() -> Iterator[list[str]]:
    scores = []
    for name, (peer, seconds) in PEERS.items():
        frame, truth = table_of(name), truth_of(name)
        with one_core():
            quick = f"{f1(found(fit(frame, seconds=seconds / 10)), truth):.3f} in {seconds / 10} s" if seconds else ""
        result = fit(frame)
        scores.append(f1(found(result), truth))
        final = f"{scores[-1]:.3f} in {result.seconds:.0f} s" + ("" if result.converged else ", not converged")
        yield [f"`{name}`", f"{peer:.3f}", f"{seconds} s" if seconds else "", quick, final]
    yield ["mean", f"{np.mean([peer for peer, _ in PEERS.values()]):.3f}", "", "", f"{np.mean(scores):.3f}"]


def seeds() -> Iterator[list[str]]:
    for name in ("alarm10k", "water4k", "andes5k"):
        runs = [fit(table_of(name), seed=seed) for seed in (1, 2)]
        yield [f"`{name}`", f"{gaps(*runs).max():.3f}", f"{max(run.seconds for run in runs):.0f} s"]


def network(kind: str, n: int, seed: int, p: int = 40) -> tuple[pd.DataFrame, Edges]:
    """Random tables of up to three parents, or nearly deterministic ones, or noisy votes of up to seven parents."""
    rng = np.random.default_rng(seed)
    levels = np.full(p, 2) if kind == "votes" else rng.integers(2, 5, p)
    x, truth = np.zeros((n, p), int), set()
    for v in range(p):
        count = rng.choice([0, 0, 1, 1, 2, 3, 5, 7] if kind == "votes" else [0, 1, 1, 2, 2, 3])
        parents = rng.choice(v, min(v, count), replace=False) if v else np.zeros(0, int)
        if kind == "votes" and len(parents):
            votes = x[:, parents] @ (rng.choice([-1, 1], len(parents)) * rng.uniform(1, 2, len(parents)))
            x[:, v] = (votes > votes.mean()) ^ (rng.random(n) < 0.02)
        else:
            weight = 4 if not len(parents) else 0.1 if kind == "nearly deterministic" else 1
            table = rng.dirichlet(np.full(levels[v], weight), tuple(levels[parents]))
            x[:, v] = (rng.random((n, 1)) > table[tuple(x[:, parents].T)].cumsum(axis=-1)[..., :-1]).sum(axis=1)
        truth |= {frozenset((f"x{a}", f"x{b}")) for a, b in combinations([*parents, v], 2)}
    frame = pd.DataFrame(x).add_prefix("x").map("level {}".format)
    return frame[rng.permutation(frame.columns)], truth


def unseen(seconds: float = 3, repeats: int = 3) -> Iterator[list[str]]:
    for kind, n in product(("random", "nearly deterministic", "votes"), (500, 5000)):
        scores, sure = [], []
        for seed in range(repeats):
            frame, truth = network(kind, n, seed)
            new, old = (fit(frame, seconds=seconds, correct_thin_tables=corrected) for corrected in (True, False))
            scores.append([f1(found(result), truth) for result in (new, old)])
            edges = new.edges.query("probability > 0.9")
            sure += [frozenset(pair) in truth for pair in zip(edges.source, edges.target, strict=True)]
        yield [kind, f"{n:,}", *(f"{score:.3f}" for score in np.mean(scores, axis=0)), f"{sum(sure)} of {len(sure)}"]


def noise(repeats: int = 5) -> Iterator[list[str]]:
    for kind, draw in NOISE.items():
        frames = [pd.DataFrame(draw(np.random.default_rng(seed))).map("level {}".format) for seed in range(repeats)]
        scales = ["auto", *np.geomspace(2, 20 / len(frames[0]), 3).tolist()]
        counts = [sum(len(found(fit(frame, scale=scale, updates=10**6))) for frame in frames) for scale in scales]
        yield [kind, *map(str, counts)]


def speed() -> Iterator[list[str]]:
    for data_type in ("categorical", "gaussian"):
        began = time.process_time()
        result = fit(table_of("random1000"), data_type=data_type, updates=2 * 10**7)
        yield [data_type, f"{time.process_time() - began:.1f}", f"{f1(found(result), truth_of('random1000')):.3f}"]


def main() -> None:
    for data_type, corrected in (("categorical", True), ("categorical", False), ("gaussian", True)):  # compilation
        fit(network("votes", 200, 0, p=8)[0], data_type=data_type, correct_thin_tables=corrected, updates=10**5)
    show(["Tables", "Rows", "F1", "F1 with the dissertation's test", "True edges above 0.9"], unseen())
    show(["Edges in five tables of noise", "Automatic scale", "Largest", "Middle", "Smallest"], noise())
    needs_data()
    print("The peers' figures are quoted, and were not taken in this run.\n")
    show(["Data", "Best peer's F1", "BiDAG's time", "F1 in a tenth of that, on one core", "Final F1"], accuracy())
    show(["Data", "Largest gap between two seeds", "Time"], seeds())
    show(["`random1000`, 20 million updates", "CPU seconds", "F1"], speed())


if __name__ == "__main__":
    main()
