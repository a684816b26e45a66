"""The model written out slowly and plainly, and exact posteriors by enumeration. Shares no code with the engine."""

from collections import Counter
from functools import cache
from itertools import combinations, product
from math import comb, factorial, log

import networkx as nx
import numpy as np
import pandas as pd
from scipy import integrate, special


def log_bf(z, d, n, prior, scale):
    if prior == "local":
        g = scale * n
        return -d / 2 * log(1 + g) + g / (1 + g) * z / 2
    if prior == "mom":
        g = n * scale * d
        return log(1 + g / (1 + g) * z / d) - (1 + d / 2) * log(1 + g) + g / (1 + g) * z / 2
    g = n * scale * d * (d + 1) / 2
    u = np.linspace(log(g) / 2 - 12, max(log(g) / 2, log(z + 1)) + 6, 12001)
    lam, x = np.exp(u), np.sqrt(np.exp(u) * max(z, 1e-9))
    with np.errstate(divide="ignore"):
        log_0f1 = special.gammaln(d / 2) + (1 - d / 2) * np.log(x / 2) + np.log(special.ive(d / 2 - 1, x)) + x
    logs = log(g / np.pi) / 2 - u / 2 - g / lam - lam / 2 + log_0f1
    return logs.max() + log(integrate.trapezoid(np.exp(logs - logs.max()), u))


def statistic(values, a, b, given):
    """Z and d of a against b, for (p, n) values: integer codes, or floats for the Gaussian test."""
    n, given = values.shape[1], list(given)
    if values.dtype.kind == "f":
        matrix = np.corrcoef(values) + 1e-11 * np.eye(len(values))
        logs = [
            np.linalg.slogdet(matrix[np.ix_(s, s)])[1] if s else 0
            for s in ([*given, a, b], given, [*given, a], [*given, b])
        ]
        return max(-(n - len(given) - 2.5) * (logs[0] + logs[1] - logs[2] - logs[3]), 0), 1

    def h(members):
        return sum(count * log(count) for count in Counter(map(tuple, values[members].T)).values())

    levels = [len(set(row)) for row in values]
    d = (levels[a] - 1) * (levels[b] - 1) * int(np.prod([levels[s] for s in given]))
    return max(2 * (h([*given, a, b]) + h(given) - h([*given, a]) - h([*given, b])), 0), d


def scorer(values, prior, scale):
    @cache
    def f(members):
        if len(members) < 2:
            return 0.0
        return min(
            f(members - {a})
            + f(members - {b})
            - f(members - {a, b})
            + log_bf(*statistic(values, a, b, members - {a, b}), values.shape[1], prior, scale)
            for a, b in combinations(members, 2)
        )

    return f


@cache
def structures(p, directed):
    """Every DAG, or every chordal graph, as (graph, maximal cliques, sets with the sign of their score)."""
    pairs, found = list(combinations(range(p), 2)), []
    for states in product((0, 1, -1) if directed else (0, 1), repeat=len(pairs)):
        graph = nx.empty_graph(p, nx.DiGraph if directed else nx.Graph)
        graph.add_edges_from(pair[::state] for pair, state in zip(pairs, states, strict=True) if state)
        if directed and nx.is_directed_acyclic_graph(graph):
            families = [frozenset({v, *graph.pred[v]}) for v in graph]
            terms = [(1, family) for family in families] + [(-1, frozenset(graph.pred[v])) for v in graph]
            found.append((graph, [c for c in families if not any(c < other for other in families)], terms))
        elif not directed and nx.is_chordal(graph):
            cliques = list(map(frozenset, nx.find_cliques(graph)))
            links = nx.Graph((a, b, {"weight": len(a & b)}) for a, b in combinations(cliques, 2))
            separators = [a & b for a, b in nx.maximum_spanning_edges(links, data=False)]
            found.append((graph, cliques, [(1, c) for c in cliques] + [(-1, s) for s in separators]))
    return found


def is_restricted(cliques):
    """The three rules of the dissertation's section 4.5.1, as worded there."""
    sharing = {c: [other for other in cliques if other != c and len(c & other) > 1] for c in cliques}
    return all(len(c) <= 4 and len(others) <= (len(c) == 3) for c, others in sharing.items())


def posterior(values, names, model="graph", prior="local", scale=2.0, max_clique=4, max_parents=6, **options):
    """{frozenset of names: probability} for edges and for cliques, and the best log posterior."""
    p, f = len(values), scorer(values, prior, scale)
    required, forbidden = (
        [{names.index(a), names.index(b)} for a, b in options.get(option, ())] for option in ("required", "forbidden")
    )
    models = []
    for graph, cliques, terms in structures(p, model == "dag"):
        shown = {frozenset(pair) for clique in cliques for pair in combinations(clique, 2)}
        edges, size = graph.number_of_edges(), max(map(len, cliques))
        if size > (max_parents + 1 if model == "dag" else max_clique) or any(pair in shown for pair in forbidden):
            continue
        if not all(graph.to_undirected().has_edge(*pair) for pair in required):
            continue
        if options.get("space") == "restricted" and not is_restricted(cliques):
            continue
        if model == "cluster":
            if sum(map(len, cliques)) > p:
                continue
            log_prior = sum(log(options["theta"] * factorial(len(c) - 1)) for c in cliques) - p * log(options["theta"])
        elif options.get("graph_prior") == "uniform":
            log_prior = 0
        elif model == "dag":
            log_prior = -log(comb(p * (p - 1), edges))
        else:
            rank = p - nx.number_connected_components(graph)
            log_prior = -log(comb(comb(p, 2), rank)) + (edges - rank) * log(0.1)
        models.append((log_prior + sum(sign * f(members) for sign, members in terms), shown, cliques))
    logs = np.array([entry[0] for entry in models])
    edges, cliques = Counter(), Counter()
    for weight, (_, shown, maximal) in zip(special.softmax(logs), models, strict=True):
        edges.update({frozenset(names[v] for v in pair): weight for pair in shown})
        cliques.update({frozenset(names[v] for v in clique): weight for clique in maximal if len(clique) > 1})
    return edges, cliques, logs.max()


def largest_error(result, edges, cliques):
    found_edges = {frozenset((row.source, row.target)): row.probability for row in result.edges.itertuples()}
    found_cliques = {frozenset(row.members): row.probability for row in result.cliques.itertuples()}
    return max(
        abs(found.get(key, 0) - exact.get(key, 0))
        for found, exact in ((found_edges, edges), (found_cliques, cliques))
        for key in {*found, *exact}
    )


def loose_table(p=5, n=40, seed=0, gaussian=False):
    """Weakly dependent columns, whose posterior is spread over many graphs."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + 0.9 * rng.normal(size=(n, 1))
    frame = pd.DataFrame(x, columns=list("abcdefgh")[:p])
    return frame if gaussian else frame.apply(lambda column: pd.qcut(column, 2 + (column.name == "b"), labels=False))
