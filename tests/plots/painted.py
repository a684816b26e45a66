"""What the different painters of a scene have drawn, read back in one form."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

SVG = "{http://www.w3.org/2000/svg}"


def traits(n=500, groups=3, size=4, seed=0):
    """Items in groups, each with a common cause. The last of each group is reversed, and the groups are related."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(groups, n)) + 0.7 * rng.normal(size=n)
    signs = [1] * (size - 1) + [-1]
    items = {
        f"{'abcdefg'[g]}{i}": signs[i] * causes[g] + rng.normal(size=n) for g in range(groups) for i in range(size)
    }
    return pd.DataFrame(items)


def svg_marks(content, group):
    """The points, colour and opacity of each mark among the "edges", "arrows" or "nodes" of a figure."""
    marks = []
    for path in ElementTree.fromstring(content).iterfind(f".//{SVG}g[@id='{group}']/{SVG}path"):
        style = dict(re.findall(r"([\w-]+): ([^;]+)", path.get("style")))
        ink = "stroke" if group == "edges" else "fill"
        points = np.array(re.findall(r"-?[\d.]+", path.get("d")), float).reshape(-1, 2)
        marks.append((points, style[ink].upper(), float(style.get(f"{ink}-opacity", 1))))
    return marks


def svg_text(content):
    return [text.text for text in ElementTree.fromstring(content).iter(f"{SVG}text")]


def assert_figure_shows(content, dots, lines, arrows):
    """The figure has these `dots` (x, y, colour), `lines` (points, colour, alpha) and `arrows` (x, y), in order.

    The page may differ in its scale along each axis, and in nothing else.
    """
    nodes, edges, heads = (svg_marks(content, group) for group in ("nodes", "edges", "arrows"))
    assert [colour for _, colour, _ in nodes] == [colour.upper() for *_, colour in dots]
    centres = np.array([(points.min(axis=0) + points.max(axis=0)) / 2 for points, *_ in nodes])
    at = np.array([(x, y) for x, y, _ in dots])
    scale = np.ptp(centres, axis=0) / np.ptp(at, axis=0) * (1, -1)

    def in_layout(points):
        return (points - centres[0]) / scale + at[0]

    np.testing.assert_allclose(in_layout(centres), at, atol=1e-3)
    for (drawn, colour, alpha), (points, wanted_colour, wanted_alpha) in zip(edges, lines, strict=True):
        assert colour == wanted_colour.upper() and abs(alpha - wanted_alpha) < 1e-3
        points = np.linspace(*points, len(drawn)) if len(points) == 2 else points
        np.testing.assert_allclose(in_layout(drawn), points, atol=1e-3)
    for (triangle, *_), spot in zip(heads, arrows, strict=True):
        np.testing.assert_allclose(in_layout(triangle[:3].mean(axis=0)), spot, atol=1e-3)
