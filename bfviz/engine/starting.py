"""A starting graph that holds some given edges."""

from itertools import combinations

import networkx as nx


def eliminated(graph: nx.Graph, forbidden: nx.Graph, directed: bool) -> tuple[list[tuple[int, int]], int]:
    """The edges as (parent, child), and the size of the largest family. This empties `graph`.

    Variables are taken out one at a time, with their remaining neighbours as their parents. Those must not be a
    forbidden pair, and in an undirected graph they are joined, so the variable that needs the fewest joins goes first.
    A variable with a "tier" attribute waits for its neighbours in later tiers.
    """

    def cost(v: int) -> tuple[int, int, int]:
        absent = [pair for pair in combinations(graph[v], 2) if not graph.has_edge(*pair)]
        return sum(forbidden.has_edge(*pair) for pair in absent), 0 if directed else len(absent), graph.degree[v]

    def is_last(v: int) -> bool:
        tier = graph.nodes[v].get("tier")
        return tier is None or all(graph.nodes[u].get("tier", tier) <= tier for u in graph[v])

    edges, size = [], 0
    while graph:
        leaves = [v for v, degree in graph.degree if degree < 2 and is_last(v)]
        for v in leaves or [min(filter(is_last, graph), key=cost)]:
            edges += [(u, v) for u in graph[v]]
            size = max(size, graph.degree[v] + 1)
            if not directed:
                graph.add_edges_from(combinations(list(graph[v]), 2))
            graph.remove_node(v)
    return edges, size
