"""A folder's files belong to one run, and nothing that was in it is lost."""

import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import bfviz
from bfviz.cli import main, output
from bfviz.cli.folder import INDEX
from bfviz.tuning import comparison, sweeping
from tests.cli.test_cli import contents
from tests.toy import chain

pytestmark = pytest.mark.slow
FIT = "fit t.csv --out out --updates 20000"


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chain(names=list("abcde")).to_csv("t.csv", index=False)
    chain(names=list("abcde"), seed=1).to_csv("other.csv", index=False)


def run(line):
    assert main(line.split()) == 0


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("later", ["fit other.csv", "fit t.csv --seed 2", "compare t.csv", "sweep t.csv --points 2"])
def test_an_earlier_run_is_moved_aside_whole_and_named(later, indexed, capsys):
    run(f"{FIT} --graphml")
    earlier = contents("out")
    if not indexed:  # as bfviz 0.2 left its folders
        Path("out", INDEX).unlink()
    Path("out/notes.txt").write_text("mine")
    run(f"{later} --out out --updates 20000")
    assert contents("out/earlier-1") == earlier and str(Path("out/earlier-1")) in capsys.readouterr().out
    assert "network.graphml" not in contents("out") and contents("out")["notes.txt"] == b"mine"


def test_the_first_checkpoint_moves_the_earlier_run_and_later_ones_nothing(monkeypatch):
    run(FIT)
    earlier = contents("out")
    monkeypatch.setattr(output, "CHECKPOINT_SECONDS", -1)
    run("fit other.csv --out out --seconds 0.5")
    assert contents("out/earlier-1") == earlier and not Path("out/earlier-2").exists()


def test_more_work_on_the_same_run_moves_only_what_it_outdates():
    run(FIT)
    run(FIT)
    run("export out/run.bfviz --out out --graphml")
    run("predict out/run.bfviz other.csv --target b --out out")
    assert not Path("out/earlier-1").exists()
    run("resume out/run.bfviz --updates 20000")
    assert set(contents("out/earlier-1")) == {"network.graphml", "predictions.csv"}
    run(FIT)
    assert bfviz.open_run("out/earlier-2/run.bfviz").updates == 40_000


def test_a_folder_with_no_index_stays_with_its_own_run():
    run(FIT)
    Path("out", INDEX).unlink()
    run("predict out/run.bfviz other.csv --target b --out out")
    assert not Path("out/earlier-1").exists()


def test_a_file_that_was_edited_or_copied_in_is_never_replaced():
    run(FIT)
    bfviz.fit("other.csv", updates=1000).save("theirs.bfviz")
    shutil.copy("theirs.bfviz", "out/run.bfviz")
    Path("out/edges.csv").write_text("edited")
    run(FIT)
    assert contents("out/earlier-1") == {"edges.csv": b"edited", "run.bfviz": Path("theirs.bfviz").read_bytes()}


def test_a_refused_command_moves_nothing():
    run(FIT)
    earlier = contents("out")
    assert main(["fit", "other.csv", "--out", "out", "--required", "a,nobody"]) == 2
    assert contents("out") == earlier


@pytest.mark.parametrize(
    ("module", "line", "file", "last"),
    [(comparison, "compare", "edges.csv", "MoM"), (sweeping, "sweep --scales 0.5,1,2", "sweep.csv", "1")],
)
def test_an_interrupted_command_writes_what_it_finished(module, line, file, last, monkeypatch, capsys):
    finish, done = module.finish, []

    def finish_then_interrupt(*args, **options):
        done.append(finish(*args, **options))
        if len(done) == 2 + (module is sweeping):  # A sweep begins with a run at the automatic scale.
            os.kill(os.getpid(), signal.SIGINT)
        return done[-1]

    monkeypatch.setattr(module, "finish", finish_then_interrupt)
    assert main(f"{line} t.csv --out out --updates 20000".split()) == 130
    assert pd.read_csv(f"out/{file}").columns[-1] == last and "after 2 of 3 runs" in capsys.readouterr().out
