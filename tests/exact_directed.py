"""The directed model written out slowly and plainly, with its exact posterior. It shares no code with the engine."""

from collections import Counter, defaultdict
from functools import cache
from itertools import combinations
from math import comb, log, sqrt

import networkx as nx
import numpy as np
from scipy.special import gammaln, logsumexp, softmax, xlogy

from tests import exact

MULTIPLES = (1 / 9, 1 / 3, 1, 3, 9)
LOCAL_MULTIPLE = {"local": 1, "mom": 2 / 0.348, "imom": 2 / 0.133}


def pools_of(codes, child, kept, added):
    """For each combination of `kept`, the child's counts in each combination of `added` that occurs with it."""
    pools = defaultdict(lambda: defaultdict(lambda: np.zeros(codes[child].max() + 1)))
    for row in codes.T:
        pools[tuple(row[kept])][tuple(row[added])][row[child]] += 1
    tables = [np.array(list(strata.values())) for strata in pools.values()]
    return [table[:, table.any(axis=0)] for table in tables]


def g_squared(pools):
    z = freedom = 0
    for table in pools:
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        z += 2 * (table * np.log(table.clip(1) / expected)).sum()
        freedom += (table.shape[0] - 1) * (table.shape[1] - 1)
    return z, freedom


def dirichlet_log_bf(pools, prior_rows):
    totals = np.zeros(len(MULTIPLES))
    for m, weight in enumerate(prior_rows * np.array(MULTIPLES)):
        for table in pools:
            sizes, shares = table.sum(axis=1), table.sum(axis=0) / table.sum()
            if len(table) > 1:
                totals[m] += (gammaln(weight * shares + table) - gammaln(weight * shares)).sum()
                totals[m] -= (gammaln(weight + sizes) - gammaln(weight)).sum() + (table * np.log(shares)).sum()
                totals[m] += (len(shares) - 1) / 2 * log((sizes @ sizes / sizes.sum() + weight) / (1 + weight))
    return logsumexp(totals) - log(len(MULTIPLES))


def rule_log_bf(table, prior_rows):
    """Each stratum either slips from one usual level at a shared rate, or has Dirichlet shares."""
    sizes, shares = table.sum(axis=1), table.sum(axis=0) / table.sum()
    null = (table * np.log(shares)).sum()
    if xlogy(table, table / sizes[:, None]).sum() <= 0.6 * null or len(shares) == 1:
        return -np.inf
    own = (gammaln(prior_rows * shares + table) - gammaln(prior_rows * shares)).sum(axis=1)
    own -= gammaln(prior_rows + sizes) - gammaln(prior_rows)
    fits = []
    for slip in (0.005, 0.02, 0.06):
        usual = table * log(1 - slip) + (sizes[:, None] - table) * log(slip / (len(shares) - 1))
        fits.append(np.logaddexp(log(0.7) + logsumexp(usual, b=shares, axis=1), log(0.3) + own).sum())
    spread = (sizes @ sizes / sizes.sum() + prior_rows / 3) / (1 + prior_rows / 3)
    return max(fits) - null + (len(shares) - 1) / 2 * log(spread) - 2


def local_on_tables(codes, child, parents, scale):
    (table,) = pools_of(codes, child, [], parents)
    whole = max(dirichlet_log_bf([table], 1 / scale), rule_log_bf(table, 1 / scale))
    if table.sum() < 10 * len(table):
        return whole
    pools = {u: pools_of(codes, child, [w for w in parents if w != u], [u]) for u in parents}
    tests = {u: g_squared(pools[u]) for u in parents}
    if len(parents) == 1 or any(z - d <= 2 * sqrt(2 * d) + 1e-6 for z, d in tests.values()):
        return whole
    weakest = min(parents, key=lambda u: tests[u][0] - tests[u][1])
    rest = local_on_tables(codes, child, [u for u in parents if u != weakest], scale)
    return max(whole, rest + dirichlet_log_bf(pools[weakest], 16 / scale) - 2)


def wilks(values, child, parents):
    design = np.c_[np.ones(values.shape[1]), values[parents].T]
    residuals = values[child] - design @ np.linalg.lstsq(design, values[child])[0]
    return -(values.shape[1] - 2 - (len(parents) + 1) / 2) * log(residuals.var() / values[child].var()), len(parents)


def family_score(values, child, parents, prior, scale):
    """For (p, n) integer codes, or floats. It leaves out the pairs' own log priors."""
    n, on_tables = values.shape[1], values.dtype.kind == "i"
    if not parents:
        return 0.0

    def test(some):
        return g_squared(pools_of(values, child, [], some)) if on_tables else wilks(values, child, some)

    z, d = test(parents)
    if on_tables:
        total = local_on_tables(values, child, parents, scale * LOCAL_MULTIPLE[prior])
    else:
        total = exact.log_bf(z, d, n, "local", scale)
    for u in parents if prior != "local" else ():
        other_z, other_d = test([w for w in parents if w != u])
        own = max(z - other_z, 0), max(d - other_d, 1)
        if on_tables:
            rows = n / (1 + other_d / values[child].max())
            total += min(exact.log_bf(*own, rows, prior, scale) - exact.log_bf(*own, rows, "local", scale * own[1]), 0)
        else:
            total += exact.log_bf(*own, n, prior, scale) - exact.log_bf(*own, n, "local", scale)
    return total


def equivalence_class(graph):
    """Its links and its colliders."""
    links = frozenset(map(frozenset, graph.edges))
    parents = ((frozenset(pair), v) for v in graph for pair in combinations(graph.pred[v], 2))
    return links, frozenset(collider for collider in parents if collider[0] not in links)


def open_arcs(graphs):
    """For each of all the graphs that are allowed, its arcs that an equivalent one turns."""
    arcs = defaultdict(set)
    for graph in graphs:
        arcs[equivalence_class(graph)].update(graph.edges)
    return [{(a, b) for a, b in graph.edges if (b, a) in arcs[equivalence_class(graph)]} for graph in graphs]


def in_tiers(graph, tiers):
    return not any(tiers[a] > tiers[b] >= 0 for a, b in graph.edges)


def posterior(values, names, prior="local", scale=2.0, max_parents=12, pair_terms=None, **options):
    """The probabilities of edges and cliques by sets of names, those of arcs, and the best log posterior."""
    p = len(values)
    score = cache(lambda child, parents: family_score(values, child, list(parents), prior, scale))
    required, forbidden = (
        [frozenset(map(names.index, pair)) for pair in options.get(option, ())] for option in ("required", "forbidden")
    )
    tiers = [next((t for t, tier in enumerate(options.get("tiers", ())) if name in tier), -1) for name in names]
    structures = [each for each in exact.structures(p, True) if in_tiers(each[0], tiers)]
    models, logs = [], []
    for (graph, cliques, _), turning in zip(structures, open_arcs([each[0] for each in structures]), strict=True):
        shown = {frozenset(pair) for clique in cliques for pair in combinations(clique, 2)}
        links = set(map(frozenset, graph.edges))
        if max(map(len, cliques)) <= max_parents + 1 and shown.isdisjoint(forbidden) and links.issuperset(required):
            log_prior = 0 if options.get("graph_prior") == "uniform" else -log(comb(p * (p - 1), len(links)))
            log_prior += 0 if pair_terms is None else sum(pair_terms[arc] for arc in graph.edges)
            logs.append(log_prior + sum(score(v, tuple(sorted(graph.pred[v]))) for v in graph))
            models.append((graph, shown, cliques, turning))
    edges, cliques, arcs = Counter(), Counter(), Counter()
    for weight, (graph, shown, maximal, turning) in zip(softmax(logs), models, strict=True):
        edges.update({frozenset(names[v] for v in pair): weight for pair in shown})
        cliques.update({frozenset(names[v] for v in clique): weight for clique in maximal if len(clique) > 1})
        for a, b in graph.edges:
            arcs[names[a], names[b]] += weight / 2 if (a, b) in turning else weight
            arcs[names[b], names[a]] += weight / 2 if (a, b) in turning else 0
    return edges, cliques, arcs, max(logs)


def random_dag(p, density, rng):
    order = rng.permutation(p).tolist()
    graph = nx.empty_graph(p, nx.DiGraph)
    graph.add_edges_from(pair for pair in combinations(order, 2) if rng.random() < density)
    return graph
