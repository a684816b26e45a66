"""Curved links between groups."""

import numpy as np
import pandas as pd
import pytest

import bfviz
from benchmarks.simulated import in_groups

QUICK = {"model": "pairwise", "updates": 30_000}


def compared(*groups, rated=False):
    """Each group is the size of a U of y and z in x, and the mean of x."""
    rng, frames = np.random.default_rng(0), []
    for size, mean in groups:
        x, w, y, z = rng.normal(size=(4, 600))
        x += mean
        frame = pd.DataFrame({"x": x, "w": w + x / 2, "y": y + size * (x**2 - 1), "z": z + size * (x**2 - 1)})
        frames.append(frame.apply(np.digitize, bins=[-1.2, -0.4, 0.4, 1.2]) if rated else frame)
    return bfviz.compare_groups(in_groups(*frames), "arm", **QUICK)


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("other", [0, -0.6])
def test_a_u_differs_from_no_link_and_from_its_mirror_image(other, rated):
    groups = compared((0.6, 0), (other, 0), rated=rated)
    found = groups.differences().set_index(["source", "target"])
    assert set(found.index) == {("x", "y"), ("x", "z")} and found.probability.min() > 0.99
    assert set(found.scale) == {"curve"} and "curved" in groups.sentence()
    assert found.low_a.min() > 0.25 and (found.high_b.max() < 0.25) == (other == 0)


@pytest.mark.parametrize("mean", [0, 1])
def test_a_shared_u_is_no_difference_wherever_the_groups_lie_on_it(mean):
    assert compared((0.6, 0), (0.6, mean)).differences().empty


def test_straight_links_are_left_alone():
    assert set(compared((0, 0), (0, 1)).edges.scale) == {"correlation"}


def rated_at(floor, link, size, rng):
    """Ratings in which y follows a category, or is a U of x, with `floor` taken off every one."""
    x, y, z = rng.normal(size=(3, 3000))
    kind = rng.integers(3, size=3000)
    y += size * (np.array([0, -1.2, 1.2])[kind] if link == "kind" else 0.7 * (x**2 - 1))
    frame = pd.DataFrame({"x": x, "y": y, "z": z + y / 2})
    return (frame / frame.std() - floor).apply(np.digitize, bins=[-0.9, 0, 0.9]).assign(kind=np.array([*"pqr"])[kind])


@pytest.mark.parametrize("link", ["kind", "x"])
@pytest.mark.parametrize("size", [0, 1])
def test_a_floor_changes_no_curve_nor_link_with_a_category_but_its_loss_shows(link, size):
    rng = np.random.default_rng(0)
    table = in_groups(rated_at(0, link, 1, rng), rated_at(1.6, link, size, rng))
    found = bfviz.compare_groups(table, "arm", **QUICK).differences()
    assert found.empty if size else {"y", link} in [{*pair} for pair in zip(found.source, found.target, strict=True)]
