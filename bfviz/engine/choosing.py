"""How well a pilot's graph predicts each value from the rest of its row. ``model="auto"`` compares models by it.

Every figure is half the sum of log p(value | the rest of its row), as each link is seen from both ends, less what the
fitted parameters flatter it by, less the log of the number of graphs with as many links. Figures on tables can be
compared with each other, and so can those on the regression score. Hubs are not predicted, as the undirected model has
no regression of them on their followers.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from bfviz.engine.logistic import SLOPE_PRECISION, fit_logistic, level_scores
from bfviz.engine.neighbours import as_rows, as_sets, batches, both_ways, columns_of, count
from bfviz.engine.scores.regression import Design

RIDGE = 1e-6  # It lets a variable have a copy of itself for a neighbour.
MOST_ROWS = 5000  # Tables are compared on a sample of at most this many rows,
FEWEST_ROWS = 1000  # and on fewer, down to this many, if their logistic regressions would take
LOGISTIC_WORK = 2e9  # more multiplications than this in each of Newton's steps. Then the costliest are left out.
MOST_CELLS = 1_000_003  # A larger table is folded onto this many cells, of which the rows fill under 1 in 200.


def predictor_columns(design: Design, edges: np.ndarray, curves: np.ndarray, hubs: np.ndarray) -> np.ndarray:
    """(p, any): the columns that predict each variable in an undirected graph. `design` has those of the curves."""
    arcs = np.unique(both_ways(edges), axis=0).astype(np.int64)
    arcs = arcs[~hubs[arcs[:, 0]]]
    bent = arcs[np.isin(arcs @ [design.p, 1], curves @ [design.p, 1])]
    lists = [
        columns_of(as_rows(each[:, 0], each[:, 1], design.p), first)
        for each, first in ((arcs, design.first), (bent, design.curve_first))
    ]
    return as_sets(np.hstack(lists))


def regression_lead(
    design: Design, predictors: np.ndarray, parents: np.ndarray, hubs: np.ndarray
) -> tuple[float, float]:
    """How much better a directed graph predicts than an undirected one's `predictors`, under the regression score.

    It comes with a rough standard error, to which each fitted parameter adds a variance of 1.
    """
    lead = (by_directed_regressions(design, parents) - by_regressions(design, predictors))[~hubs].sum()
    return lead, math.sqrt(count(predictors) @ design.widths / 2)


def table_lead(
    design: Design, predictors: np.ndarray, parents: np.ndarray, codes: np.ndarray, terms: np.ndarray, hubs: np.ndarray
) -> tuple[float, float]:
    """The same for a directed graph's tables, from as much of the (p, n) `codes` as can be compared quickly.

    The first of each of the (m, 3) `terms` is also predicted by the product of the other two.
    """
    terms = terms[np.argsort(terms[:, 0], kind="stable")]
    predicted = np.repeat(terms[:, 0], design.widths[terms[:, 1:]].prod(axis=1))
    products = as_rows(predicted, design.curve_first[-1] + np.arange(len(predicted)), design.p)
    predictors = as_sets(np.hstack([predictors, products]))
    rows, variables = _affordable(design, predictors)
    columns = np.vstack([design.columns[:, rows], *(design.term(a, b)[:, rows] for _, a, b in terms)])
    directed = by_tables(codes[:, rows], design.levels, parents)
    undirected = by_logistic_regressions(columns, codes[:, rows], design, predictors, variables[~hubs[variables]])
    return paired_difference(directed, undirected, codes.shape[1])


def by_regressions(design: Design, predictors: np.ndarray) -> np.ndarray:
    """(p,): each variable is regressed on its row of columns."""
    _, log_determinants = _whitened_residuals(design, predictors)
    return (design.n * log_determinants - count(predictors) * design.widths) / 2


def by_directed_regressions(design: Design, parents: np.ndarray) -> np.ndarray:
    """(p,): each variable is regressed on its parents, and is predicted by the normal distribution that results."""
    predictors = columns_of(parents, design.first)
    whitening, _ = _whitened_residuals(design, predictors)
    precision = csr_array(whitening.T @ whitening)
    errors = precision @ design.correlations.factor
    fits = np.zeros(design.p)
    for v, (low, high) in enumerate(pairwise(design.first)):
        own, spread = precision[low:high, low:high].toarray(), errors[low:high] @ errors[low:high].T
        fits[v] = np.linalg.slogdet(own)[1] - np.trace(np.linalg.solve(own, spread)) + high - low
    return design.n * fits / 4 - count(predictors) * design.widths


def _whitened_residuals(design: Design, predictors: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """The weights that make uncorrelated residuals of variance 1, and the log determinant of each variable's own."""
    own, sizes = columns_of(np.arange(design.p)[:, None], design.first), count(predictors)
    rows, columns, weights, log_determinants = [], [], [], np.zeros(design.p)
    length = design.correlations.factor.shape[1]
    for places, (size, width) in batches(sizes, design.widths, cells=(sizes + design.widths) * length):
        listed = np.c_[predictors[places, :size], own[places, :width]]
        root = np.linalg.cholesky(design.correlations_of(listed) + RIDGE * np.eye(size + width))
        last = np.linalg.inv(root)[:, size:]
        log_determinants[places] = np.log(np.diagonal(last[:, :, size:], axis1=1, axis2=2)).sum(axis=1)
        rows.append(np.broadcast_to(listed[:, size:, None], last.shape).ravel())
        columns.append(np.broadcast_to(listed[:, None], last.shape).ravel())
        weights.append(last.ravel())
    entries = np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))
    return csr_array(entries, shape=(design.first[-1], design.curve_first[-1])), log_determinants


def _affordable(design: Design, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows on which discrete data are compared, drawn with a fixed seed, and the variables, cheapest first."""
    n, work = design.values.shape[1], (design.levels + count(predictors) * design.widths) ** 2
    rows = min(int(np.clip(LOGISTIC_WORK / work.sum(), FEWEST_ROWS, MOST_ROWS)), n)
    cheapest = np.argsort(work, kind="stable")
    variables = cheapest[rows * np.cumsum(work[cheapest]) <= LOGISTIC_WORK]
    return np.sort(np.random.default_rng(0).choice(n, rows, replace=False)), variables


def by_logistic_regressions(
    columns: np.ndarray, codes: np.ndarray, design: Design, predictors: np.ndarray, variables: np.ndarray
) -> np.ndarray:
    """(p, rows): the log probability of each level of these `variables` under a logistic regression, and else NaN.

    `columns` are the design's and `codes` are the levels, with -1 for missing, on the same rows.
    """
    out = np.full(codes.shape, np.nan)
    for v, listed in zip(variables, predictors[variables], strict=True):
        seen = np.flatnonzero(codes[v] >= 0)
        features, levels = columns[listed[listed >= 0]][:, seen], codes[v, seen]
        model = fit_logistic(np.nan_to_num(features), levels, level_scores(design.levels[v], design.ordered[v]))
        # A slope that its prior alone holds finite has not been fitted to noise.
        held = SLOPE_PRECISION * model.covariance.diagonal()[design.levels[v] - 1 :].sum()
        fitted = model.probabilities(features)[levels, np.arange(len(seen))]
        out[v, seen] = np.log(fitted.clip(1e-12)) - (len(model.covariance) - held) / max(len(seen), 1)
    return out


def by_tables(codes: np.ndarray, levels: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """(p, rows): the log probability of each level under a directed graph's tables, with its own row left out."""
    rows = codes.shape[1]
    logs = [np.zeros((count, rows)) for count in levels]
    for child, listed in enumerate(parents):
        family = np.r_[child, listed[listed >= 0]]
        whole, held = (codes[family] >= 0).all(axis=0), codes[family].clip(0).astype(np.int64)
        size = int(min(levels[family[1:]].prod(dtype=float), MOST_CELLS // levels[child]))
        strides = np.array([math.prod(levels[family[1:place]].tolist()) % size for place in range(1, len(family))], int)
        stratum = strides @ held[1:] % size
        cells = np.bincount(stratum[whole] * levels[child] + held[0, whole], minlength=size * levels[child])
        totals = np.bincount(stratum[whole], minlength=size)
        shares = (np.bincount(held[0, whole], minlength=levels[child]) + 1) / (whole.sum() + levels[child])
        for place, v in enumerate(family):
            tried = np.arange(levels[v])[:, None]
            strata = (stratum + (tried - held[place]) * strides[place - 1]) % size if place else stratum
            level = held[0] if place else tried
            own = strata == stratum
            matches = cells[strata * levels[child] + level] - (own & (level == held[0]))
            logs[v] += np.log(np.where(whole, matches + shares[level], np.nan) / (totals[strata] - own + 1).clip(1))
    return np.array(
        [(each - logsumexp(each, axis=0))[code, np.arange(rows)] for each, code in zip(logs, codes, strict=True)]
    )


def paired_difference(one: np.ndarray, other: np.ndarray, n: float) -> tuple[float, float]:
    """Half the difference of two (p, rows) arrays summed over `n` rows, from the cells in both; and its error."""
    differences = one - other
    both = ~np.isnan(differences)
    cells = both.sum(axis=1, keepdims=True).clip(1)
    means = np.nansum(differences, axis=1, keepdims=True) / cells
    by_row = np.nansum((differences - means) / cells, axis=0)
    return float(n * means.sum() / 2), float(n * np.linalg.norm(by_row) / 2)
