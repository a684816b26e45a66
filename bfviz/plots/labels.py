"""The names beside the nodes: wrapped, and each on a side where it covers no node and no other name.

A picture can be shown at any size, so a label is not simply placed or left out. It gets a `room`: the largest font,
in units of the layout, at which it is clear of everything. It is drawn whenever the font is no larger than that.
"""

import math
import re
import textwrap
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
from scipy.spatial import KDTree

LINE_HEIGHT = 1.15  # in font sizes
AMPLE_FONT = 0.3  # in units of the layout. Any side with this much room will do, and edges then decide among them.
_SHORTEST_LINE, _LONGEST_WORD = 14, 22  # characters
_GAP = 0.03  # between a node and its label, in units of the layout
_WIDE_EDGE = 0.1  # One edge this wide takes up half of a side.
_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_TOWARDS = _SIDES / np.linalg.norm(_SIDES, axis=1, keepdims=True)
_NEIGHBOURS = 48  # Only this many of the nearest nodes are checked, and a label is kept too small to reach the rest.


class Placed(NamedTuple):
    """The centre of label i is at its node + anchor[i] + font * shift[i]."""

    anchor: np.ndarray  # (nodes, 2), in units of the layout
    shift: np.ndarray  # (nodes, 2), in font sizes
    room: np.ndarray


def wrapped(name: str) -> str:
    """A name on lines of similar length, broken at spaces, hyphens and underscores where it has them."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(text) <= _SHORTEST_LINE:
        return text
    width = max(_SHORTEST_LINE, round(math.sqrt(7 * len(text))))  # A block about three times as wide as it is tall.
    lines = [""]
    for word in re.split(r"(?<=[ _/-])", text):
        for piece in textwrap.wrap(word, max(width, _LONGEST_WORD), drop_whitespace=False):
            if lines[-1] and len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def extent(label: str) -> tuple[float, float]:
    """The width and height of a label in font sizes, erring on the large side so as to hold for any usual font."""
    lines = label.split("\n")
    return max(sum(map(_letter_width, line)) for line in lines), LINE_HEIGHT * len(lines)


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%" or east_asian_width(letter) in "WF":
        return 1.0
    if letter in " .,:;'|!()-/Iijlftr":
        return 0.4
    return 0.75 if letter.isupper() else 0.64


def place_labels(
    at: np.ndarray,
    radius: np.ndarray,
    sizes: np.ndarray,
    ends: np.ndarray,
    widths: np.ndarray,
    settled: Placed | None = None,
) -> Placed:
    """Choose a side for each label in turn, so that earlier nodes have the first choice.

    Parameters
    ----------
    at, radius
        (nodes, 2) centres, and the size of each node.
    sizes
        (nodes, 2) from `extent`.
    ends, widths
        (edges, 2) indices of nodes, and each edge's width. A label keeps off its own node's wider edges where it can.
    settled
        The labels of the first nodes, if these have been placed already.
    """
    count, done = len(at), len(settled.room) if settled else 0
    if not count:
        return Placed(anchor=at, shift=at, room=np.zeros(0))
    # Each array is (nodes, sides, 2). At font f, a label's box runs from anchor + f * low to anchor + f * high.
    anchors = at[:, None] + _TOWARDS * (radius[:, None, None] + _GAP)
    lows, highs = ((_SIDES + end) * sizes[:, None] / 2 for end in (-1, 1))
    near, limit = _nearest(at, radius, sizes)
    rim = radius[near][:, None, :, None]
    to_nodes = _largest_clear_font(
        after=at[near][:, None] - rim - anchors[:, :, None],
        before=anchors[:, :, None] - at[near][:, None] - rim,
        growth_after=highs[:, :, None],
        growth_before=-lows[:, :, None],
    )
    rooms = np.minimum(to_nodes.min(axis=2, initial=np.inf), limit[:, None])
    appeal = 1 / (1 + 0.5 * _edges_on_each_side(at, ends, widths) + 0.005 * np.arange(len(_SIDES)))

    side, room = np.zeros(count, int), np.zeros(count)
    if settled:
        side[:done], room[:done] = (settled.anchor @ _TOWARDS.T).argmax(axis=1), settled.room
    for i in range(done, count):
        earlier = near[i][near[i] < i]
        chosen = earlier, side[earlier]
        gap = anchors[chosen] - anchors[i][:, None]
        clear = _largest_clear_font(gap, -gap, highs[i][:, None] - lows[chosen], highs[chosen] - lows[i][:, None])
        # A label that is hidden before the two would meet is not in the way.
        allowed = np.minimum(rooms[i], clear.min(axis=1, where=clear < room[earlier], initial=np.inf))
        side[i] = (np.minimum(allowed, AMPLE_FONT) * appeal[i]).argmax()
        room[i] = allowed[side[i]]
    chosen = np.arange(count), side
    return Placed(anchor=anchors[chosen] - at, shift=(lows[chosen] + highs[chosen]) / 2, room=room)


def _nearest(at: np.ndarray, radius: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other nodes that each label is checked against, and the font at which it might meet any further one."""
    count = min(_NEIGHBOURS + 1, len(at))
    distance, near = KDTree(at).query(at, k=list(range(1, count + 1)))
    if count == len(at):
        return near[:, 1:], np.full(len(at), 10 * AMPLE_FONT)
    halfway = distance[:, -1] / 2 - radius.max() - _GAP
    return near[:, 1:], np.maximum(halfway, 0) / np.linalg.norm(sizes, axis=1).clip(min=1)


def _largest_clear_font(
    after: np.ndarray, before: np.ndarray, growth_after: np.ndarray, growth_before: np.ndarray
) -> np.ndarray:
    """The font at which a label meets a box that lies `after` or `before` it on each axis (the last dimension).

    Each gap closes by its growth for every unit of font. The two are clear for as long as any one gap is open.
    """
    tiny = 1e-9  # A gap that does not close then lasts to a huge font, and one that was never open stays negative.
    fonts = np.maximum(after / (growth_after + tiny), before / (growth_before + tiny))
    return np.maximum(fonts[..., 0], fonts[..., 1]).clip(min=0)


def _edges_on_each_side(at: np.ndarray, ends: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """(nodes, sides) how much of each side the node's own edges take up, from 0 to 1."""
    node, other = np.r_[ends[:, 0], ends[:, 1]], np.r_[ends[:, 1], ends[:, 0]]
    direction = at[other] - at[node]
    direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-9
    taken = np.zeros((len(at), len(_SIDES)))
    np.add.at(taken, node, (direction @ _TOWARDS.T).clip(min=0) ** 2 * np.tile(widths, 2)[:, None] / _WIDE_EDGE)
    return taken / (1 + taken)
