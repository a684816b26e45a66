"""The rules of the picture, on made-up edges."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bfviz.errors import InputError
from bfviz.plots import labels, palette
from bfviz.plots.codebook import read_codebook
from bfviz.plots.colouring import OTHER, by_group
from bfviz.plots.folding import Folding
from bfviz.plots.layout import place
from bfviz.plots.page import on_page, reach
from bfviz.plots.scene import Look, compose


def edges_of(pairs, effect=0.2, probability=1.0, stem="v"):
    table = pd.DataFrame([(f"{stem}{a}", f"{stem}{b}") for a, b in pairs], columns=["source", "target"])
    table = table.assign(probability=probability, effect=effect, arrow=0)
    return table.assign(sign=np.sign(table["effect"]).astype(int))


def scene_of(edges, **look):
    positions = place(edges, {})
    return compose(edges, positions, Look(**look), always=list(positions))


def five_groups(seed):
    """150 edges on 25 variables: strong ones within groups of five, and weak ones between."""
    rng, pairs = np.random.default_rng(seed), list(combinations(range(25), 2))
    within, between = ([(a, b) for a, b in pairs if (a // 5 == b // 5) == same] for same in (True, False))
    effects = np.r_[rng.uniform(0.1, 0.35, 50), rng.uniform(-0.1, 0.1, 100)]
    return edges_of(within + rng.permutation(between)[:100].tolist(), effects)


@pytest.mark.parametrize("seed", range(4))
def test_strong_edges_gather_their_groups_and_no_edge_crosses_a_node(seed):
    scene = scene_of(five_groups(seed))
    names, at = scene.nodes["name"].to_numpy(), (scene.nodes["x"] + 1j * scene.nodes["y"]).to_numpy()
    group, apart = np.array([int(name[1:]) // 5 for name in names]), np.abs(at[:, None] - at)
    assert apart[group[:, None] == group].mean() < 0.5 * apart[group[:, None] != group].mean()
    assert np.sort(apart)[:, 1].min() > 3 * scene.nodes["radius"].max()

    edges = scene.shown_edges
    distance = np.abs(scene.paths(np.linspace(0, 1, 300))[:, :, None] - at).min(axis=1)
    own = (edges[["source"]].to_numpy() == names) | (edges[["target"]].to_numpy() == names)
    assert (distance > scene.nodes["radius"].to_numpy())[~own].all()


def test_an_edge_with_nothing_in_its_way_is_straight():
    at = {"v0": (0, 0), "v1": (1, 0), "v2": (2, 0)}
    edges = compose(edges_of([(0, 1), (0, 2)]), at, Look(), always=list(at)).edges.set_index("target")
    assert edges.loc["v1", "bend_source"] == 0 and edges.loc["v2", "bend_source"] != 0


def test_width_follows_the_effect_and_the_filter_moves_nothing():
    edges = edges_of([(0, 1), (1, 2), (2, 3)], effect=[0.5, -0.3, 0.05])
    whole, strong = scene_of(edges), scene_of(edges, min_effect=0.1)
    assert list(whole.edges["effect"]) == [0.05, -0.3, 0.5] and whole.edges["width"].is_monotonic_increasing
    assert list(strong.shown_edges["colour"]) == [palette.LIGHT.signs[-1], palette.LIGHT.signs[1]]
    assert strong.positions == whole.positions


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("stem", ["gene", "How often did you feel tired last week "])
def test_no_label_sits_on_a_node_or_on_another_label(seed, stem):
    scene = scene_of(edges_of(nx.gnm_random_graph(30, 45, seed).edges, stem=stem))
    box = reach(scene)
    page = on_page(scene, box, 60 * (box[1] - box[0]), most_scale=60, fonts=(3, 10))
    centres = page.labels[["x", "y"]].to_numpy(copy=True)
    halves = page.font * np.array([labels.extent(label) for label in page.labels["label"]]) / 2
    centres[:, 0] += halves[:, 0] * page.labels["align"].map({"left": 1, "center": 0, "right": -1})
    assert len(page.labels) == len(page.nodes)
    clear = (np.abs(centres[:, None] - centres) >= halves[:, None] + halves - 1e-3).any(axis=2)
    assert clear[~np.eye(len(centres), dtype=bool)].all()
    to_nodes = np.maximum(np.abs(centres[:, None] - page.nodes[["x", "y"]].to_numpy()) - halves[:, None], 0)
    assert (np.linalg.norm(to_nodes, axis=2) >= page.nodes["diameter"].to_numpy() / 2 - 1e-3).all()


@given(st.text(st.sampled_from("ab_ -é"), max_size=120))
def test_wrapping_loses_no_letter(name):
    text = labels.wrapped(name)
    assert "".join(text.split()) == "".join(name.split())
    assert max(map(len, text.split("\n"))) <= 30 and (len(name) > 14 or text == name)


def test_groups_get_colours_and_colours_are_taken_as_given():
    assert by_group({"a": "red", "b": "#0f0"}).colours == {"a": "#ff0000", "b": "#00ff00"}
    assert list(by_group({"a": "red", "b": "white blood cell"}).key) == ["red", "white blood cell"]
    many = by_group({f"v{i}": f"g{min(i, 12)}" for i in range(20)})
    assert many.key["other"] == OTHER != many.colours["v19"] and len(set(many.key.values())) == 11


def test_a_fold_holds_each_linked_variable_once_and_counts_the_edges_between():
    graph = nx.ring_of_cliques(4, 10)
    edges = edges_of([*graph.edges, (50, 51)])
    folding = Folding.of(edges, pd.Series({f"v{i}": i // 10 + 1 for i in [*range(40), 50, 51]}))
    assert sorted(map(len, folding.members.values())) == [2, 10, 10, 10, 10]
    overview = folding.overview(edges, Look())
    assert len(overview.shown_nodes) == 5 and list(overview.shown_edges["note"]) == ["Edges between them: 1"] * 4


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_a_codebook_is_read_with_any_usual_separator(tmp_path, separator):
    path = tmp_path / "groups.csv"
    pd.DataFrame({"item": ["a", "q"], "text": ["x, y; z", "w"]}).to_csv(
        path, sep=separator, index=False, encoding="utf-8-sig"
    )
    assert read_codebook(path, ["a", "b"]) == {"a": "x, y; z"}
    with pytest.raises(InputError, match="none of the variables"):
        read_codebook(path, ["c"])
