"""Ways to look at part of a network: node colours by cluster or annotation, and one variable's neighbourhood."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.io.files import read_lines
from bfviz.plots import palette
from bfviz.views.options import pasted_names

OTHER = "#9AA3AF"


def read_annotation(path: Path, variables: Sequence[str]) -> dict[str, str]:
    """Each variable's group, from a text table whose first two columns are variables and their groups."""
    known = set(variables)
    rows = [pasted_names(line.replace(";", ",") if "," not in line else line) for line in read_lines(path)]
    groups = {row[0]: row[1] for row in rows if len(row) > 1 and row[0] in known}
    if not groups:
        raise InputError(
            f"{path.name} names none of the variables. Give a CSV or TSV file with variables, such as "
            f"{listed(variables, 2)}, in its first column, and their groups in its second."
        )
    return groups


class Clusters:
    """Colours for the communities of a changing network. A community keeps the colour that most of it had."""

    def __init__(self) -> None:
        self._pairs: set[tuple[str, str]] = set()
        self._colours: dict[str, str] = {}

    def colours(self, edges: pd.DataFrame) -> dict[str, str]:
        import networkx as nx

        pairs = set(zip(edges.source, edges.target, strict=True))
        if len(pairs ^ self._pairs) > len(pairs) // 20:
            found = nx.community.louvain_communities(nx.Graph(sorted(pairs)), seed=1) if pairs else []
            uses, colours = dict.fromkeys(palette.GROUPS, 0), dict[str, str]()
            for names in sorted(found, key=lambda names: (-len(names), min(names))):
                earlier = Counter(self._colours.get(name) for name in names)
                colour = min(uses, key=lambda colour: (uses[colour], -earlier[colour]))
                uses[colour] += 1
                colours |= dict.fromkeys(names, colour)
            self._pairs, self._colours = pairs, colours
        return self._colours


def by_group(groups: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """A colour for each variable, and the legend. Groups past the palette's length share a grey."""
    common = [group for group, _ in Counter(groups.values()).most_common()]
    legend = dict(zip(common, palette.GROUPS, strict=False))
    found = {name: legend.get(group, OTHER) for name, group in groups.items()}
    return found, legend | ({"other": OTHER} if len(common) > len(legend) else {})


def neighbourhood(
    edges: pd.DataFrame, name: str, positions: Mapping[str, tuple[float, float]]
) -> tuple[pd.DataFrame, dict[str, tuple[float, float]]]:
    """The edges among a variable and its neighbours, and where to draw them."""
    own = edges[(edges.source == name) | (edges.target == name)]
    near = sorted({name, *own.source, *own.target})
    x, y = positions.get(name, (0.0, 0.0))
    ring = {
        v: (x + math.cos(2 * math.pi * i / len(near)), y + math.sin(2 * math.pi * i / len(near)))
        for i, v in enumerate(near)
    }
    places = {v: positions.get(v, (x, y) if v == name else ring[v]) for v in near}
    return edges[edges.source.isin(near) & edges.target.isin(near)], places
