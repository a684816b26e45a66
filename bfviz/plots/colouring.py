"""The colours of the nodes: by groups that the user gives, by colours that the user gives, or by community."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from bokeh.colors import RGB, named

from bfviz.plots import palette

OTHER = "#B4BCC7"  # for the groups that the palette has no colour left for
_HEX = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")
_DARK_FILL = 0.52  # the brightness under which white text reads better than black


@dataclass(frozen=True)
class Colouring:
    """A colour for some variables, and the key that says what each colour stands for."""

    colours: Mapping[str, str] = field(default_factory=dict)
    key: Mapping[str, str] = field(default_factory=dict)  # from a group's name to its colour


def by_group(groups: Mapping[str, Any]) -> Colouring:
    """Colours for variables that are each mapped to a group. Groups that are all names of colours get those colours."""
    groups = {name: str(group) for name, group in groups.items()}
    sizes = Counter(groups.values())
    if all(map(_as_hex, sizes)):
        return Colouring({name: _as_hex(group) for name, group in groups.items()})
    # The largest groups get a colour, but in order of appearance, so that colours hold still while sizes change.
    largest = dict(sizes.most_common(len(palette.NODE_GROUPS)))
    key = dict(zip((group for group in sizes if group in largest), palette.NODE_GROUPS, strict=False))
    colours = {name: key.get(group, OTHER) for name, group in groups.items()}
    return Colouring(colours, key | ({"other": OTHER} if len(sizes) > len(key) else {}))


def each_variables_group(given: Mapping[str, Any]) -> dict[str, Any]:
    """A mapping from variables to groups, from that or from a mapping of each group to its variables."""
    groups: dict[str, Any] = {}
    for key, value in given.items():
        if isinstance(value, Collection) and not isinstance(value, str):
            groups |= dict.fromkeys(value, key)
        elif value is not None and value == value:  # A blank cell of a table is NaN, which differs from itself.
            groups[key] = value
    return groups


def ink_on(fill: str) -> str:
    """The colour of text that is written on `fill`."""
    return "#FFFFFF" if RGB.from_hex_string(fill).brightness < _DARK_FILL else "#10161D"


def _as_hex(text: str) -> str:
    """The colour that `text` names, or nothing."""
    if _HEX.fullmatch(text):
        return RGB.from_hex_string(text).to_hex()
    return getattr(named, text.lower()).to_hex() if text.lower() in named.__all__ else ""
