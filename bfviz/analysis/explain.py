"""Why an edge, a clique or a variable looks as it does, in numbers and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bfviz.data import Prepared
from bfviz.engine.scores.evidence import observed_tests
from bfviz.errors import InputError
from bfviz.io.dataset import counted, listed
from bfviz.plots.palette import SIGN_NAMES
from bfviz.priors import log_bayes_factor, matched_scales
from bfviz.runs.snapshot import Snapshot
from bfviz.runs.tables import THIN
from bfviz.settings import DEFAULT_SCALE, PRIOR_NAMES

# Kass and Raftery's (1995) grades, by the size of the log Bayes factor.
_GRADES = ((5, "very strong"), (3, "strong"), (1, "positive"), (0, "slight"))
_MOST_CORRELATED, _MOST_CANDIDATES, _MOST_GIVEN = 12, 30, 3


@dataclass(frozen=True, eq=False)
class Link:
    """An edge, or a clique by its weakest pair. The test is of `pair`, with `given` held fixed."""

    members: tuple[str, ...]
    probability: float
    pair: tuple[str, str]
    given: tuple[str, ...]
    z: float
    df: float
    sign: int
    priors: pd.DataFrame  # prior, scale, log_bf
    table: pd.DataFrame  # counts, with the last member across; for Gaussian data, the pair's adjusted scores
    sentence: str


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A variable. `indirect` has those correlated with it but not linked, and what explains each away."""

    name: str
    neighbours: pd.DataFrame  # variable, probability, sign, log_bf
    degree: float
    interval: tuple[int, int]  # holds the degree in 95% of the sampled graphs
    indirect: pd.DataFrame  # variable, log_bf, explained_by (a tuple, empty if nothing does), log_bf_given
    sentence: str


def explain(result: Snapshot, *names: str, threshold: float = 0.5) -> Link | Neighbourhood:
    """Explain one variable, the edge between two, or the clique of several."""
    if unknown := [name for name in names if name not in result.data.names]:
        raise InputError(f"The run has no variable {listed(map(repr, unknown))}. See result.data.names.")
    if not 1 <= len(set(names)) == len(names) <= 8:
        raise InputError("Name one variable, the two ends of an edge, or up to 8 members of a clique, each once.")
    tests = _Tests(result)
    return _neighbourhood(result, tests, names[0], threshold) if len(names) == 1 else _link(result, tests, names)


class _Tests:
    """Tests between named variables, on the rows that hold them, with their log Bayes factors under the run's prior."""

    def __init__(self, result: Snapshot) -> None:
        self.data, self.prior = result.data, result.settings.prior
        self.scale = result.scale if result.model_spec.takes_prior else DEFAULT_SCALE[self.prior]
        self.index = {name: i for i, name in enumerate(self.data.names)}

    def __call__(self, tests: Sequence[tuple[str, str, tuple[str, ...]]]) -> pd.DataFrame:
        table = pd.DataFrame(tests, columns=["a", "b", "given"])
        given = np.full((len(tests), max(1, *map(len, table["given"]))), -1)
        for row, names in zip(given, table["given"], strict=True):
            row[: len(names)] = [self.index[name] for name in names]
        a, b = (table[end].map(self.index).to_numpy() for end in "ab")
        z, df, sign, rows = observed_tests(self.data.values, self.data.levels, np.column_stack([given, a, b]))
        sign *= self.data.ordered[a] & self.data.ordered[b]
        log_bf = log_bayes_factor(z, df, rows.clip(1), self.prior, self.scale)
        return table.assign(z=z, df=df, sign=sign, rows=rows, log_bf=log_bf)


def _link(result: Snapshot, tests: _Tests, names: tuple[str, ...]) -> Link:
    if len(names) == 2:
        found = result.edges[result.edges["source"].isin(names) & result.edges["target"].isin(names)]
        options = [(names[0], names[1], tuple(found["given"].iloc[0]) if len(found) else ())]
    else:
        found = result.cliques[np.array([set(members) == set(names) for members in result.cliques["members"]], bool)]
        options = [(a, b, tuple(c for c in names if c not in (a, b))) for a, b in combinations(names, 2)]
    test = tests(options).sort_values("log_bf", kind="stable").iloc[0]
    probability, scales = float(found["probability"].sum()), matched_scales(tests.prior, tests.scale)
    priors = pd.DataFrame({"prior": list(scales), "scale": list(scales.values())})
    priors["log_bf"] = [log_bayes_factor(test.z, test.df, max(test.rows, 1), *each) for each in scales.items()]

    shown = (test.a, test.b, *test.given) if result.data.gaussian else names
    table = (_scores if result.data.gaussian else _counts)(result.data, [tests.index[name] for name in shown])
    kind = "edge" if len(names) == 2 else "clique"
    held = f", with {_and(test.given)} held fixed" if test.given else ""
    grade = next(word for least, word in _GRADES if abs(test.log_bf) >= least)
    sentence = (
        f"This {kind} has {result.measure} {probability:.2f}. "
        + (f"Its weakest pair is {test.a} and {test.b}. " if kind == "clique" else "")
        + f"Under the {PRIOR_NAMES[tests.prior]} prior the data give {grade} evidence that {test.a} and {test.b} are "
        + f"{'related' if test.log_bf > 0 else 'unrelated'}{held}."
    )
    if test.log_bf > 0:
        sentence += _direction(result.data, tests.index[test.a], tests.index[test.b], test.sign, bool(test.given))
    if test.rows < result.data.n:
        sentence += f" That is from the {counted(int(test.rows), 'sample')} in which none of these is missing."
    if any(set(pair) <= set(names) for pair in result.settings.forbidden):
        sentence += " The run was told to leave it out."
    elif probability < 0.5 and test.log_bf > 3:
        sentence += " The network prefers other links, or asks for more evidence among so many pairs."
    if probability >= 0.5 and test.log_bf < 0:
        sentence += " The network holds it all the same: it is required, or stronger links around it call for it."
    cells = np.prod([float(result.data.levels[tests.index[name]]) for name in (test.a, test.b, *test.given)])
    if test.rows < THIN * cells:
        sentence += f" The table has under {THIN} rows a cell, so read the test with care."
    return Link(names, probability, (test.a, test.b), test.given, test.z, test.df, test.sign, priors, table, sentence)


def _scores(data: Prepared, members: list[int]) -> pd.DataFrame:
    """The first two members' normal scores, less what the others predict, in the rows where all are observed."""
    values = data.values[members].T
    pair, given = np.hsplit(values[~np.isnan(values).any(axis=1)], [2])
    return pd.DataFrame(pair - given @ np.linalg.lstsq(given, pair)[0], columns=[data.names[i] for i in members[:2]])


def _counts(data: Prepared, members: list[int]) -> pd.DataFrame:
    """From the rows in which every member is observed."""
    names, values = [data.names[i] for i in members], data.values[members]
    values = values[:, (values >= 0).all(axis=0)]
    *down, across = members
    keys, rows = np.unique(np.ravel_multi_index(tuple(values[:-1]), data.levels[down]), return_inverse=True)
    width = int(data.levels[across])
    counts = np.bincount(rows * width + values[-1], minlength=len(keys) * width).reshape(-1, width)
    codes = np.unravel_index(keys, data.levels[down])
    labels = [np.array(data.labels[i], object)[code] for i, code in zip(down, codes, strict=True)]
    index = pd.MultiIndex.from_arrays(labels, names=names[:-1])
    return pd.DataFrame(counts, index, pd.Index(data.labels[across], name=names[-1]))


def residuals(counts: pd.DataFrame) -> pd.DataFrame:
    """Pearson's: how far each count is above what independence of the rows and columns predicts."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.to_numpy().sum(), 1)
    return (counts - expected) / np.sqrt(np.maximum(expected, 1e-9))


def _direction(data: Prepared, a: int, b: int, sign: int, adjusted: bool) -> str:
    def level(variable: int, high: bool) -> str:
        if data.levels[variable] == 2 and data.codings[variable].kind == "text":
            return f"{data.names[variable]} = {data.labels[variable][high]}"
        return f"{'higher' if high else 'lower'} {data.names[variable]}"

    if sign:
        return f" The association is {SIGN_NAMES[sign]}: {level(a, True)} goes with {level(b, bool(sign > 0))}."
    if data.gaussian or adjusted or (excess := residuals(_counts(data, [a, b]))).empty:
        return ""
    row, column = np.unravel_index(excess.to_numpy().argmax(), excess.shape)
    return (
        f" Most clearly, {data.names[a]} = {excess.index[row][0]} goes with {data.names[b]} = {excess.columns[column]}."
    )


def _neighbourhood(result: Snapshot, tests: _Tests, name: str, threshold: float) -> Neighbourhood:
    own = around(result.edges, name)
    neighbours = own[own["probability"] >= threshold].reset_index(drop=True)
    degree, interval = float(own["probability"].sum()), _degree_interval(result, tests.index[name])

    rows, linked = [], {name, *neighbours["variable"]}
    if others := [(name, other, ()) for other in result.data.names if other not in linked]:
        alone = tests(others)
        strong = alone[alone["log_bf"] > max(3.0, np.log(result.data.p))]
        likely = result.edges[result.edges["probability"] >= min(threshold, 0.2)]
        for test in strong.nlargest(_MOST_CORRELATED, "log_bf").itertuples():
            near = pd.concat([around(likely, end).head(_MOST_CANDIDATES)["variable"] for end in (name, test.b)])
            candidates = [other for other in near.unique() if other not in (name, test.b)]
            rows.append((test.b, test.log_bf, *_explained(tests, name, test.b, test.z - test.df, candidates)))
    indirect = pd.DataFrame(rows, columns=["variable", "log_bf", "explained_by", "log_bf_given"])

    sentence = f"{name} is linked to {listed(neighbours['variable']) or 'nothing'} at {result.measure} {threshold:g}"
    sentence += f" or more. It has {degree:.1f} neighbours on average (95% interval {interval[0]} to {interval[1]})."
    if explained := [row for row in rows if row[2]]:
        other, _, given, _ = explained[0]
        sentence += (
            f" It is also correlated with {other}, but not once {_and(given)} {'are' if given[1:] else 'is'} known"
        )
        sentence += f"; likewise {counted(len(explained) - 1, 'other')} below." if explained[1:] else "."
    return Neighbourhood(name, neighbours, degree, interval, indirect, sentence)


def around(edges: pd.DataFrame, name: str) -> pd.DataFrame:
    """A variable's edges, in their order, with the other end as `variable`."""
    mine = edges[(edges["source"] == name) | (edges["target"] == name)]
    other = mine["source"].where(mine["source"] != name, mine["target"])
    return mine.assign(variable=other)[["variable", "probability", "sign", "log_bf"]].reset_index(drop=True)


def _degree_interval(result: Snapshot, variable: int) -> tuple[int, int]:
    """A variable's neighbours are those that share a family with it, in directed and undirected graphs alike."""
    degrees = []
    for parents in result.graphs.parents:
        heads = np.append(np.flatnonzero((parents == variable).any(axis=1)), variable)
        degrees.append(len({*heads, *parents[heads].ravel()} - {variable, -1}))
    low, high = np.quantile(degrees or [0], [0.025, 0.975], method="inverted_cdf")
    return int(low), int(high)


def _explained(tests: _Tests, a: str, b: str, excess: float, candidates: list[str]) -> tuple[tuple[str, ...], float]:
    """The few candidates that leave least of the association, and the log Bayes factor given them.

    Conditioning lowers a Bayes factor merely by adding degrees of freedom, so most of Z - d must go too.
    """
    given: tuple[str, ...] = ()
    while len(given) < min(_MOST_GIVEN, len(candidates)):
        tried = tests([(a, b, (*given, other)) for other in candidates if other not in given])
        best = tried.iloc[(tried["z"] - tried["df"]).argmin()]
        if best.log_bf < 0 and best.z - best.df < excess / 2:
            return best.given, float(best.log_bf)
        given = best.given
    return (), np.nan


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
