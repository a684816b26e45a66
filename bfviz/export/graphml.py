"""The network as GraphML, for Cytoscape, Gephi and networkx."""

import io
import re

import networkx as nx
import pandas as pd

from bfviz.analysis.analysed import Analysed
from bfviz.plots.picture import communities_of, drawable_edges, layout_of

_PIXELS = 100  # to a unit of the layout
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_EDGE_COLUMNS = (
    *("probability", "effect", "effect_low", "effect_high", "odds_ratio", "odds_ratio_low", "odds_ratio_high"),
    *("sign", "log_inclusion_bf", "verdict", "z", "df", "log_bf"),
)


def graphml(result: Analysed, threshold: float = 0.5) -> bytes:
    """Every variable, and the edges at `threshold` or more. Those that are drawn have x and y, with y running down."""
    graph = nx.Graph(measure=result.measure, model=result.model, threshold=float(threshold))
    names = {name: _NOT_XML.sub(lambda found: repr(found[0])[1:-1], name) for name in result.data.names}
    graph.add_nodes_from((name, {"name": name}) for name in names.values())
    for name, (x, y) in layout_of([result], threshold).items():
        if name in names:
            graph.add_node(names[name], x=float(_PIXELS * x), y=float(-_PIXELS * y))
    for name, community in communities_of(result).items():
        graph.add_node(names[str(name)], community=int(community))
    arcs = {(arc.source, arc.target): arc.probability for arc in result.arcs.itertuples()}
    drawn = drawable_edges(result, threshold)
    for edge in result.edges.loc[drawn.index].assign(sign=drawn["sign"]).astype({"df": float}).to_dict("records"):
        ends = edge["source"], edge["target"]
        values = {column: edge[column] for column in _EDGE_COLUMNS if pd.notna(edge.get(column))}
        share, tail = max((arcs.get(pair, 0), pair[0]) for pair in (ends, ends[::-1]))
        if share:
            values |= {"arc_from": names[tail], "arc_probability": float(share)}
        graph.add_edge(names[ends[0]], names[ends[1]], **values)
    out = io.BytesIO()
    nx.write_graphml(graph, out, named_key_ids=True)
    return out.getvalue()
