"""A network of thousands of variables, folded into one node for each community."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bfviz.plots.colouring import Colouring
from bfviz.plots.layout import Positions, place
from bfviz.plots.scene import Look, Scene, compose

MOST_UNFOLDED = 500  # linked variables
_LEAST_SIZE, _MOST_COMMUNITIES = 8, 120  # Smaller communities, and any past the limit, are pooled.
_POOL_SIZE = 200
_LEAST_RADIUS, _MOST_RADIUS = 0.08, 0.26
_WIDEST_BUNDLE = 0.4  # The two communities with most edges between them are joined as if by an effect of this size.


@dataclass(frozen=True, eq=False)
class Folding:
    """The folds of a network, each of which is a community or a pool of small ones."""

    members: dict[str, list[str]]  # of each fold, the best connected first
    pools: frozenset[str]

    @classmethod
    def of(cls, edges: pd.DataFrame, communities: pd.Series) -> "Folding":
        """Fold the variables of `edges`, given the community of each."""
        linked = pd.concat([edges["source"], edges["target"]]).value_counts(sort=False)
        names = linked.sort_values(ascending=False, kind="stable").index
        groups: dict[float, list[str]] = {}
        for name, community in zip(names.tolist(), communities.reindex(names).fillna(np.inf).tolist(), strict=True):
            groups.setdefault(community, []).append(name)
        members: dict[str, list[str]] = {}
        pools: list[list[str]] = []
        for community, group in sorted(groups.items(), key=lambda each: (-len(each[1]), each[0])):
            if len(group) >= _LEAST_SIZE and len(members) < _MOST_COMMUNITIES and community < np.inf:
                members[f"Community {community:.0f}"] = list(group)
            elif pools and len(pools[-1]) + len(group) <= _POOL_SIZE:
                pools[-1] += list(group)
            else:
                pools.append(list(group))
        pooled = {f"Small groups {number}": pool for number, pool in enumerate(pools, start=1)}
        return cls(members | pooled, frozenset(pooled))

    def overview(self, edges: pd.DataFrame, look: Look, fixed: Positions | None = None) -> Scene:
        """A node for each fold, sized by its variables, and a line for all the edges between two folds."""
        fold_of = {name: fold for fold, names in self.members.items() for name in names}
        edges = edges[look.passes(edges)]
        ends = pd.DataFrame({end: edges[end].map(fold_of) for end in ("source", "target")}).dropna()
        ends = ends[ends["source"] != ends["target"]]
        ordered = pd.DataFrame(np.sort(ends.to_numpy(object), axis=1), columns=ends.columns)
        between = ordered.assign(probability=edges.loc[ends.index, "probability"].to_numpy())
        bundles = between.groupby(["source", "target"], as_index=False)["probability"].agg(["max", "size"])
        bundles = bundles.assign(
            probability=bundles["max"],
            effect=_WIDEST_BUNDLE * (bundles["size"] / max(bundles["size"].max(), 2)) ** 1.5,
            sign=0,
            arrow=0,
            note=[f"Edges between them: {size:,}" for size in bundles["size"]],
        )
        largest = max((len(names) for fold, names in self.members.items() if fold not in self.pools), default=1)
        radii, labels, notes, colours = {}, {}, {}, {}
        for fold, names in self.members.items():
            notes[fold] = f"{len(names):,} variables, such as {', '.join(names[:3])}"
            if fold in self.pools:
                radii[fold], labels[fold] = _LEAST_RADIUS, f"{len(names):,} in small groups"
                continue
            radii[fold] = max(_LEAST_RADIUS, _MOST_RADIUS * (len(names) / largest) ** 0.5)
            labels[fold] = f"{look.label(names[0])} +{len(names) - 1}"
            if inside := [look.colouring.colours[name] for name in names if name in look.colouring.colours]:
                colours[fold] = max(dict.fromkeys(inside), key=inside.count)
        look = replace(look, min_effect=0.0, labels=labels, colouring=Colouring(colours, look.colouring.key))
        positions = place(bundles.drop(columns="probability"), fixed or {}, also=self.members)
        return replace(compose(bundles, positions, look, always=self.members, notes=notes, radii=radii), folded=True)


def is_crowded(edges: pd.DataFrame) -> bool:
    """Whether these edges link too many variables to be read in one picture."""
    return len({*edges["source"], *edges["target"]}) > MOST_UNFOLDED
