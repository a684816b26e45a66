import pandas as pd
import pytest

import bfviz
from bfviz.cli import main
from bfviz.examples import EXAMPLES, simulate
from bfviz.reproduce import published, tables

pytestmark = pytest.mark.slow

QUICK = ["--updates", "20000", "--runs", "1", "--cycles", "1"]


def test_exact_clusters_agree_with_the_sampler():
    data = tables.numbered(simulate.figure6().iloc[:, [0, 1, 2, 5, 6, 7]])
    exact = tables.exact_clusters(data, 5.0)
    sampled = tables.Effort(updates=400_000).cliques(data, model="cluster", theta=5.0)
    assert sum(0.05 < chance < 0.95 for chance in exact.values()) > 2
    assert {clique: sampled.get(clique, 0) for clique in exact} == pytest.approx(exact, abs=0.03)


def test_published_cliques_come_first_and_then_our_own():
    found = {frozenset(["10", "9"]): 0.9, frozenset(["1", "2"]): 0.5}
    table = tables.beside({"2 1": (0.4,), "3 4": (0.7,)}, {"A": found, "B": {}})
    assert list(table) == ["clique", "A: published", "A: bfviz", "B: bfviz"]
    assert table.fillna(-1).to_numpy().tolist() == [["2 1", 0.4, 0.5, 0], ["3 4", 0.7, 0, 0], ["9 10", -1, 0.9, 0]]


def test_the_command_writes_every_table_and_figure(tmp_path, capsys):
    assert main(["reproduce", "--out", str(tmp_path), *QUICK]) == 0
    figures = {f"figure{number}.{kind}" for number in (1, 2, 5) for kind in ("png", "svg")}
    assert {file.name for file in tmp_path.glob("[!.]*")} == figures | {f"table{k}.csv" for k in (3, 11, 12, 15)}
    assert pd.read_csv(tmp_path / "table12.csv", index_col=0).loc["2 5", "Graph: bfviz"] > 0.5
    assert "--west" in capsys.readouterr().out


@pytest.mark.parametrize("words", [["--west", "FILE"], ["--alarm", "FILE"], ["--runs", "0"]])
def test_bad_input_is_refused_before_any_work(tmp_path, words):
    words = [word.replace("FILE", str(EXAMPLES["figure6"].path)) for word in words]
    assert main(["reproduce", "--out", str(tmp_path / "out"), *words]) == 2
    assert not (tmp_path / "out").exists()


def test_the_breast_cancer_tables(shared):
    data = tables.west_data(bfviz.load(shared / "data/expression/west2001_intensity.csv.gz"))
    assert set(data.names) <= set(published.GENES)
    table = tables.table13(tables.Effort(updates=100_000), data)
    assert table.loc[table.clique.str.contains("ESR1 GATA3"), "Local: bfviz"].sum() > 0.5
