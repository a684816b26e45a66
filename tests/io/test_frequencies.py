import pytest

from bfviz import InputError, load


def test_frequencies(saved):
    path = saved("a,b,count\nx,u,3\nx,v,0\ny,u,1\ny,v,2\n")
    assert load(path).frame.value_counts().to_dict() == {("x", "u"): 3, ("y", "v"): 2, ("y", "u"): 1}
    assert load(path, counts="none").frame.shape == (4, 3)
    assert len(load(saved("a,b,w\nx,u,3\nx,u,2\n"), counts="w").frame) == 5
    assert load(saved("a,b,count\nx,u,3\nx,u,0\ny,u,1\ny,v,2\n")).frame.shape == (4, 3)
    assert len(load(saved("a,b,count\n" + "".join(f"{i / 7},{i % 2},{i % 5}\n" for i in range(40)))).frame) == 40
    with pytest.raises(InputError, match="whole numbers"):
        load(saved("a,b,w\nx,u,0.5\nx,v,2\n"), counts="w")


def test_a_count_beside_replicates_is_a_measurement(saved):
    rows = "".join(f"{dose},{other},{5 * other + len(dose)}\n" for dose in ("low", "high") for other in (1, 2, 3))
    assert load(saved("dose,replicate,count\n" + rows)).frame.shape == (6, 3)
    assert load(saved("dose,grade,count\n" + rows)).frame.shape == (81, 2)
