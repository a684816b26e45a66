import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from bfviz.plots.layout import follow, place

pairs = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).filter(lambda pair: pair[0] < pair[1]), unique=True)


def table(links, probability=1.0):
    rows = [(f"v{a}", f"v{b}", probability) for a, b in links]
    return pd.DataFrame(rows, columns=["source", "target", "probability"])


def lengths(edges, at):
    return np.array([np.hypot(*np.subtract(at[a], at[b])) for a, b in zip(edges.source, edges.target, strict=True)])


@given(pairs, st.integers(0, 20))
def test_fixed_variables_stay_and_new_ones_get_their_own_place(links, cut):
    before = place(table(links[:cut]), {})
    after = place(table(links), before)
    assert after.items() >= before.items()
    assert set(after) == {f"v{i}" for pair in links for i in pair}
    assert not links or pdist(list(after.values())).min() > 0.1


@given(pairs)
def test_the_order_of_the_edges_does_not_matter(links):
    assert place(table(links), {}) == place(table([(b, a) for a, b in reversed(links)]), {})


def test_a_grid_is_unfolded():
    edges = table(nx.convert_node_labels_to_integers(nx.grid_2d_graph(20, 15)).edges)
    at = place(edges, {})
    assert lengths(edges, at).max() < 2 * np.median(lengths(edges, at))
    assert pdist(list(at.values())).min() > 0.5


def test_small_components_keep_out_of_the_large_one():
    tree = nx.random_labeled_tree(2000, seed=1)
    at = place(table([*tree.edges, *((i, i + 1) for i in range(2000, 2400, 2))]), {})
    large, small = (np.array([at[f"v{i}"] for i in span]) for span in (range(2000), range(2000, 2400)))
    assert not ((small > large.min(axis=0)) & (small < large.max(axis=0))).all(axis=1).any()
    assert np.ptp(np.vstack([large, small]), axis=0).prod() < 1.5 * np.ptp(large, axis=0).prod()


def test_a_new_variable_lands_beside_its_neighbour_even_one_dragged_far_away():
    at = place(table([(0, 1), (1, 2), (2, 3), (8, 9)]), {"v0": (0, 0), "v1": (1, 0), "v2": (5000.0, 30.0)})
    assert lengths(table([(2, 3), (8, 9)]), at).max() < 2


def test_unlikely_edges_do_not_move_the_likely_ones():
    likely = table([(0, 1), (1, 2), (2, 3)])
    assert place(pd.concat([likely, table([(0, 3), (3, 4)], 0.1)]), {}).items() >= place(likely, {}).items()


def test_a_growing_network_is_tidied_around_dragged_variables_and_then_holds_still():
    edges = table(nx.random_labeled_tree(60, seed=2).edges).sample(frac=1, random_state=0)
    at, grown, dragged = {}, {}, {"v3": (0.5, 0.5)}
    for count in range(4, len(edges) + 5, 5):
        at, grown = follow(edges[:count], at, dragged), place(edges[:count], grown)
    assert at["v3"] == (0.5, 0.5)
    assert lengths(edges, at).mean() < 1.5 < lengths(edges, grown).mean()
    assert follow(edges, at, dragged) == at
