"""With no options: how often a link that depends on a third variable is found, and how often one is made up."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import bfviz
from benchmarks.common import Edges, found, show
from benchmarks.simulated import binary_rows, normal_rows, partial_correlations, with_gaps

TABLES, VARIABLES = 20, 10
Make = Callable[[int, np.random.Generator], pd.DataFrame]


def noise(n: int, rng: np.random.Generator) -> pd.DataFrame:
    return normal_rows(np.zeros((VARIABLES, VARIABLES)), n, rng)


def network(n: int, rng: np.random.Generator) -> pd.DataFrame:
    return normal_rows(partial_correlations(VARIABLES, rng), n, rng)


def rated(table: pd.DataFrame, cuts: list[float]) -> pd.DataFrame:
    return table.apply(lambda column: 1 + np.digitize(column / column.std(), cuts))


def product(n: int, rng: np.random.Generator, slope: float = 1.0) -> pd.DataFrame:
    return noise(n, rng).eval(f"v2 = v2 + {slope} * v0 * v1")


def trial(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """v0 is the treatment, and v1 the sex."""
    table = noise(n, rng)
    table["v2"] += np.sign(table.v0 * table.v1) / 2
    return table.assign(v0=1 * (table.v0 > 0), v1=np.where(table.v1 > 0, "f", "m"))


def symptoms(n: int, rng: np.random.Generator) -> pd.DataFrame:
    return binary_rows(6 * np.abs(partial_correlations(VARIABLES, rng)), np.full(VARIABLES, -3), n, rng)


# In each, the link between v0 and v2 depends on v1, and is 0 on average.
WITH: dict[str, tuple[Make, list[str]]] = {
    "A product of two numbers, half the variance": (product, []),
    "The same, a fifth of the variance": (lambda n, rng: product(n, rng, 0.5), []),
    "Half, as five-point ratings": (lambda n, rng: rated(product(n, rng), [-1.2, -0.4, 0.4, 1.2]), []),
    "Half, with 20% of cells missing": (lambda n, rng: with_gaps(product(n, rng), 0.2, rng), []),
    "A treatment that moves the sexes by 1 SD, in opposite ways": (trial, []),
    "The same, with sex in `adjust_for`": (trial, ["v1"]),
}
WITHOUT: dict[str, Make] = {
    "A normal network": network,
    "Ratings with a floor": lambda n, rng: rated(network(n, rng), [0.3, 0.9, 1.4, 2]),
    "Rare symptoms": symptoms,
    "Counts": lambda n, rng: np.exp(network(n, rng) - 1).apply(rng.poisson),
    "Heavy tails from a shared volatility": lambda n, rng: network(n, rng) * rng.lognormal(0, 0.7, (n, 1)),
    "Two hidden clusters": lambda n, rng: noise(n, rng) + 2 * (rng.random((n, 1)) < 0.4),
}


def fits(make: Make, n: int, adjust_for: list[str]) -> list[bfviz.Result]:
    return [bfviz.fit(make(n, np.random.default_rng(seed)), adjust_for=adjust_for) for seed in range(TABLES)]


def share_found(make: Make, adjust_for: list[str], n: int) -> str:
    return f"{np.mean([{'v0', 'v2'} in found(result) for result in fits(make, n, adjust_for)]):.0%}"


def by_products(result: bfviz.Result) -> Edges:
    """The edges that an interaction counted toward."""
    return found(result) & set(map(frozenset, np.array(result.data.names)[result.interactions.links().pairs]))


def main() -> None:
    print(f"{TABLES} tables of {VARIABLES} variables for each figure.\n")
    show(
        ["Interaction", "Found in 150 rows", "In 400"],
        ([name, *(share_found(*case, n) for n in (150, 400))] for name, case in WITH.items()),
    )
    show(
        ["No interaction", "Edges from a false one, in all the tables of 400 rows", "Of 3,000"],
        (
            [name, *(sum(len(by_products(result)) for result in fits(make, n, [])) for n in (400, 3000))]
            for name, make in WITHOUT.items()
        ),
    )


if __name__ == "__main__":
    main()
