"""From a result to its scene: which edges and variables are drawn, where, and in which colours."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bfviz.analysis.analysed import Analysed
from bfviz.errors import InputError
from bfviz.io.dataset import listed
from bfviz.plots.codebook import read_codebook
from bfviz.plots.colouring import Colouring, by_group, each_variables_group
from bfviz.plots.folding import Folding, is_crowded
from bfviz.plots.layout import LIKELY, Positions, place, unit_spaced
from bfviz.plots.scene import FEW_VARIABLES, LEAST_THRESHOLD, SLACK, Look, Scene, compose

ByVariable: TypeAlias = Mapping[str, Any] | pd.Series | str | Path  # or a file that holds such a mapping

SURE_ARC = 0.9
MOST_EDGES = 5_000  # in one picture, the most probable first


def drawable_edges(result: Analysed, threshold: float = LEAST_THRESHOLD) -> pd.DataFrame:
    """The edges at `threshold` or more that may be drawn, which split ones may not, with an `arrow` column."""
    effects = result.effects  # These are quicker than all of `result.edges`, which a live picture would wait for.
    sign = np.sign(np.nan_to_num(effects.effect)).astype(int) * (effects.signed > 0)
    edges = result.sampled_edges[["source", "target", "probability"]]
    edges = edges.assign(effect=effects.effect, effect_low=effects.low, effect_high=effects.high, sign=sign)
    edges = edges[result.counted(threshold - SLACK)]
    sure = set()
    # A search that ends on one model gives all its directions a weight of 1, which does not make them sure.
    if result.measure == "probability":
        arcs = result.arcs[result.arcs["probability"] >= SURE_ARC]
        sure = set(zip(arcs["source"], arcs["target"], strict=True))
    pairs = zip(edges["source"], edges["target"], strict=True)
    return edges.assign(arrow=np.array([((a, b) in sure) - ((b, a) in sure) for a, b in pairs], np.int8))


def always_drawn(result: Analysed) -> list[str]:
    """In a small network, a variable with no edge is a finding too. In a large one it would be clutter."""
    return result.data.names if result.data.p <= FEW_VARIABLES else []


def shaping_edges(result: Analysed, threshold: float) -> pd.DataFrame:
    """The edges that a layout is made for. A threshold above `LIKELY` hides some of them, and moves nothing."""
    return drawable_edges(result, min(threshold, LIKELY)).head(MOST_EDGES)


def layout_of(results: Iterable[Analysed], threshold: float, fixed: Positions | None = None) -> Positions:
    """One layout for some results. It keeps the `fixed` positions, or by default those that the first result holds."""
    results = list(results)
    edges = pd.concat([shaping_edges(result, threshold) for result in results])
    also = [name for result in results for name in always_drawn(result)]
    return place(edges, results[0].positions if fixed is None else fixed, also)


def communities_of(result: Analysed) -> pd.Series:
    """The number of each variable's community, for those that share one with another."""
    communities = result.communities
    return communities[communities.duplicated(keep=False)]


def colouring_of(result: Analysed, colours: ByVariable | None) -> Colouring:
    """The colours that the `colours` option of a figure asks for."""
    if colours is None:
        return Colouring()
    if isinstance(colours, str) and colours == "community":
        found = by_group({name: f"Community {number}" for name, number in communities_of(result).items()})
        in_order = sorted(found.key, key=lambda group: (group == "other", len(group), group))
        return Colouring(found.colours, {group: found.key[group] for group in in_order})
    groups = each_variables_group(_mapping("colours", colours, result, 'Use "community", or map variables to groups'))
    return by_group(_of_known_variables("colours", groups, result))


def look_of(
    result: Analysed,
    threshold: float = 0.5,
    min_effect: float = 0.0,
    colours: ByVariable | None = None,
    labels: ByVariable | None = None,
    dark: bool = False,
) -> Look:
    """Check a user's options for a picture. `Result.figure` describes them."""
    for option, value in (("threshold", threshold), ("min_effect", min_effect)):
        if not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
            raise InputError(f"{option} cannot be {value!r}. Use a number from 0 to 1.")
    given = {} if labels is None else _mapping("labels", labels, result, "Map variables to the text to show")
    return Look(
        threshold=float(threshold),
        min_effect=float(min_effect),
        colouring=colouring_of(result, colours),
        labels={name: str(text) for name, text in _of_known_variables("labels", given, result).items()},
        dark=dark,
    )


def borrowed_layout(result: Analysed, layout: Any, threshold: float) -> Positions:
    """The positions that the `layout` option of a figure asks for: another result's, or a mapping in any units."""
    if hasattr(layout, "positions"):
        return _of_known_variables("layout", layout_of([layout], threshold), result)
    given = _mapping("layout", layout, result, "Give another result, or map variables to (x, y)")
    try:
        positions = {name: (float(x), float(y)) for name, (x, y) in given.items()}
        return unit_spaced(_of_known_variables("layout", positions, result))
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("layout must give each variable two finite numbers, its x and y.") from None


def folding_of(result: Analysed, threshold: float) -> Folding | None:
    """How a network is folded by community, if it is too large to be drawn whole."""
    edges = drawable_edges(result, threshold)
    return Folding.of(edges, communities_of(result)) if is_crowded(edges) else None


def scene_of(
    result: Analysed,
    look: Look,
    positions: Positions | None = None,
    variables: Collection[str] | None = None,
    spare: bool = False,
) -> Scene:
    """The scene that the dashboard, the figures and the report all paint.

    Parameters
    ----------
    result, look
        What to draw, and how.
    positions
        Those to keep. By default, the ones that the result holds, or none if `variables` are given.
    variables
        Draw only these, linked or not, and the edges among them.
    spare
        Whether to include edges under the threshold, for a slider to bring in.
    """
    edges = drawable_edges(result, min(look.threshold, LEAST_THRESHOLD))
    if variables is None:
        always: Collection[str] = always_drawn(result)
        positions = layout_of([result], look.threshold, positions)
    else:
        always = variables
        edges = edges[edges["source"].isin(variables) & edges["target"].isin(variables)]
        likely = edges["probability"] >= min(look.threshold, LIKELY) - SLACK
        positions = place(edges[likely], positions or {}, also=variables)
    passing = int((edges["probability"] >= look.threshold - SLACK).sum())
    edges = edges.head(MOST_EDGES if spare else min(passing, MOST_EDGES))
    notes = {name: f"Higher means {level}" for name, level in higher_levels(result).items()}
    return compose(edges, place(edges, positions), look, always=always, notes=notes)


def still_scene(
    result: Analysed, look: Look, layout: Any = None, variables: Collection[str] | None = None, fold: bool = True
) -> Scene:
    """The scene for a picture that cannot be clicked. `Result.figure` describes the options."""
    positions = None if layout is None else borrowed_layout(result, layout, look.threshold)
    if variables is not None:
        variables = known_variables(result, variables)
    elif fold and layout is None and (folding := folding_of(result, look.threshold)):
        return folding.overview(drawable_edges(result), look)
    return scene_of(result, look, positions, variables)


def known_variables(result: Analysed, variables: Collection[str]) -> list[str]:
    """The `variables` option of a figure, checked."""
    variables = [variables] if isinstance(variables, str) else list(dict.fromkeys(variables))
    if unknown := sorted(set(variables) - set(result.data.names), key=str):
        raise InputError(f"The network has no variable named {listed(unknown)}. Check the spelling.")
    return variables


def higher_levels(result: Analysed) -> dict[str, str]:
    """The highest level of each variable whose levels are words, without which a sign cannot be read."""
    return {name: level for name, level in zip(result.data.names, result.data.higher, strict=True) if level}


def _mapping(option: str, value: Any, result: Analysed, remedy: str) -> dict[str, Any]:
    if isinstance(value, str | Path) and option != "layout":
        if not os.path.isfile(value):
            raise InputError(f"{option} cannot be {str(value)!r:.200}, as there is no such file. {remedy}.")
        return read_codebook(Path(value), result.data.names)
    if not isinstance(value, Mapping | pd.Series):
        raise InputError(f"{option} cannot be {value!r:.60}. {remedy}.")
    return dict(value.items())


def _of_known_variables(option: str, given: Mapping[str, Any], result: Analysed) -> dict[str, Any]:
    """A codebook may name more variables than the network has, but one that names none of them is a mistake."""
    names = set(result.data.names)
    known = {str(name): value for name, value in given.items() if str(name) in names}
    if given and not known:
        raise InputError(f"{option} names none of the network's variables, which are {listed(result.data.names)}.")
    return known
