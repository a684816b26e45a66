"""The network as GraphML, for Cytoscape, Gephi and networkx."""

import io
import re

import networkx as nx

from bfviz.export.scene import positions, visible
from bfviz.result import Result

_PIXELS = 100  # to a unit of the layout
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def graphml(result: Result, threshold: float = 0.5) -> bytes:
    """Every variable, and the edges at `threshold` or more. Linked variables have x and y, with y running down."""
    graph = nx.Graph(measure=result.measure, model=result.model, threshold=float(threshold))
    names = {name: _NOT_XML.sub(lambda found: repr(found[0])[1:-1], name) for name in result.data.names}
    graph.add_nodes_from((name, {"name": name}) for name in names.values())
    for name, (x, y) in positions([result], threshold).items():
        if name in names:
            graph.add_node(names[name], x=float(_PIXELS * x), y=float(-_PIXELS * y))
    arcs = {
        (source, target): value for source, target, value in result.arcs[["source", "target", "probability"]].values
    }
    for edge in visible(result, threshold).itertuples():
        values = {key: float(getattr(edge, key)) for key in ("probability", "z", "df", "log_bf")}
        graph.add_edge(names[edge.source], names[edge.target], sign=int(edge.sign), **values)
        share, tail = max(
            (arcs.get(pair, 0), pair[0]) for pair in [(edge.source, edge.target), (edge.target, edge.source)]
        )
        if share:
            graph.add_edge(names[edge.source], names[edge.target], arc_from=names[tail], arc_probability=float(share))
    out = io.BytesIO()
    nx.write_graphml(graph, out, named_key_ids=True)
    return out.getvalue()
