import argparse
import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bfviz
from bfviz import spelling
from bfviz.cli import COMMANDS, main, options
from bfviz.settings import Settings
from tests.toy import chain, linked

QUICK = ["--updates", "100000"]
names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=6)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chain(names=list("abcde")).assign(flat=1).to_csv("t.csv", index=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*") if path.is_file()}


@pytest.mark.slow
def test_fit_writes_what_the_api_gives(capsys):
    assert main(["fit", "t.csv", "--out", "a/b", "--prior", "MoM", "--figures", "--graphml", *QUICK]) == 0
    figures = {"network.svg", "network.png", "network.graphml", "effects.svg", "evidence.svg", "centrality.svg"}
    assert (
        set(contents("a/b"))
        == {"edges.csv", "pairs.csv", "nodes.csv", "cliques.csv", "run.bfviz", "report.html"} | figures
    )
    result, edges = bfviz.fit("t.csv", prior="mom", updates=100_000), pd.read_csv("a/b/edges.csv")
    assert edges["probability"].tolist() == pytest.approx(result.edges["probability"].tolist())
    printed = capsys.readouterr().out
    assert printed.count("flat") == 1 and result.diagnostics.verdict in printed and "contains the data" in printed


def test_resume_and_export_carry_on_from_the_saved_run():
    main(["fit", "t.csv", "--out", "out", *QUICK])
    expected = bfviz.open_run("out/run.bfviz").resume(updates=100_000)
    assert main(["resume", "out/run.bfviz", *QUICK]) == 0
    pd.testing.assert_frame_equal(bfviz.open_run("out/run.bfviz").edges, expected.edges)
    assert main(["export", "out/run.bfviz", "--out", "again"]) == 0
    assert contents("again")["edges.csv"] == contents("out")["edges.csv"]


def test_resume_replaces_the_run_that_it_names_and_no_other():
    bfviz.fit("t.csv", updates=1000).save("mine.bfviz")
    Path("run.bfviz").write_text("another")
    assert main(["resume", "mine.bfviz", *QUICK]) == 0
    assert bfviz.open_run("mine.bfviz").updates == 101_000 and Path("run.bfviz").read_text() == "another"


@pytest.mark.slow
def test_a_closed_pipe_loses_nothing():
    command = [sys.executable, "-m", "bfviz", "fit", "t.csv", "--out", "out", *QUICK]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and {"run.bfviz", "report.html"} <= set(contents("out"))


def test_predict_writes_what_the_api_gives(capsys):
    main(["fit", "t.csv", "--out", "out", *QUICK])
    assert main(["predict", "out/run.bfviz", "t.csv", "--target", "b", "--out", "out"]) == 0
    expected = bfviz.open_run("out/run.bfviz").predict_proba("t.csv", "b")
    assert pd.read_csv("out/predictions.csv")[["P(0)", "P(1)"]].to_numpy() == pytest.approx(expected.to_numpy())
    assert "of 400 samples are misclassified" in capsys.readouterr().out


@pytest.mark.slow
def test_compare_and_sweep(capsys):
    assert main(["compare", "t.csv", "--out", "priors", "--figures", *QUICK]) == 0
    assert linked(pd.read_csv("priors/edges.csv"), column="iMoM") == {frozenset("ab"), frozenset("bc")}
    assert main(["sweep", "t.csv", "--out", "swept", "--scales", "0.5,2", "--figures", *QUICK]) == 0
    assert list(pd.read_csv("swept/sweep.csv").columns[-2:]) == ["0.5", "2"]
    assert {"comparison.svg", "sweep.png"} <= {*contents("priors"), *contents("swept")}
    main(["fit", "t.csv", "--out", "one", *QUICK])
    main(["fit", "t.csv", "--out", "two", "--required", "d,e", *QUICK])
    assert main(["compare", "one/run.bfviz", "two/run.bfviz", "--out", "both"]) == 0
    assert "differ on 1 edge (1 gained)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --out out", "absent.csv"),
        ("fit t.csv", "--out"),
        ("fit t.csv --out t.csv", "it is a file"),
        ("fit t.csv --out t.csv/below --seconds 1000", "Cannot write to"),
        ("fit t.csv --out out --prior flat", "'local' or 'mom'"),
        ("fit t.csv --out out --max-clique two", "whole number"),
        ("fit t.csv --out out --required a", "two names"),
        ("fit t.csv --out out --required a,nobody", "nobody"),
        ("fit t.csv --out out --threshold 2", "from 0 to 1"),
        ("resume t.csv", "t.csv"),
        ("sweep t.csv --out out --scales 1,x", "scale cannot be 'x'"),
        ("compare a b --out out --prior mom", "Leave out --prior"),
        ("fit run.bfviz --out out", "is a saved run"),
        ("draw", "invalid choice"),
    ],
)
def test_bad_input_gives_one_message(line, cause, capsys):
    assert main(line.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_an_input_is_never_overwritten():
    Path("t.csv").rename("edges.csv")
    before = contents(".")
    assert main(["fit", "edges.csv", "--out", ".", *QUICK]) == 2
    assert contents(".") == before


def test_a_full_disk_leaves_the_earlier_files(monkeypatch, capsys):
    main(["fit", "t.csv", "--out", "out", *QUICK])
    main(["fit", "t.csv", "--out", "other", "--scale", "0.01", *QUICK])
    before, write = contents("out"), Path.write_bytes

    def limited(path, content):
        if write(path, content[:100_000]) < len(content):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", limited)
    assert main(["export", "other/run.bfviz", "--out", "out"]) == 2
    assert f"report.html: {os.strerror(errno.ENOSPC)}" in capsys.readouterr().err
    assert contents("out") == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
@pytest.mark.slow
def test_a_long_run_checkpoints_and_a_signal_saves(name):
    script = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL); "  # also if the tests run under nohup
    script += "from bfviz.cli import main, output; output.CHECKPOINT_SECONDS = 0; raise SystemExit(main())"
    command = [sys.executable, "-c", script, "fit", "t.csv", "--out", "out", "--seconds", "200"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while process.poll() is None and not Path("out/run.bfviz").exists():
            time.sleep(0.05)
        checkpoint = bfviz.open_run("out/run.bfviz")
        process.send_signal(getattr(signal, name))
        printed = process.communicate()[0]
    assert process.returncode == 130 and "bfviz resume out/run.bfviz" in printed and "Traceback" not in printed
    assert bfviz.open_run("out/run.bfviz").updates >= checkpoint.updates and "report.html" in contents("out")


@pytest.mark.parametrize("command", ["", *COMMANDS])
@pytest.mark.slow
def test_help_imports_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", "bfviz", *command.split(), "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "usage: bfviz" in done.stdout and "numpy" not in done.stderr


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "required": st.lists(st.tuples(names, names), max_size=2),
            "variables": st.lists(names, min_size=1, max_size=3) | st.integers(2, 500),
            "columns": st.dictionaries(names, st.just("ignore") | st.integers(2, 9), min_size=1, max_size=2),
            "group": names,
            "adjust_for": st.lists(names, min_size=1, max_size=2),
            "tiers": st.lists(st.lists(names, min_size=1, max_size=2), min_size=2, max_size=3),
            "known": st.lists(st.tuples(names, names), max_size=2),
            "where": st.dictionaries(names, st.lists(names, min_size=1, max_size=2), min_size=1, max_size=2),
            "correct_thin_tables": st.booleans(),
            "rank_samples": st.booleans(),
            "published": st.booleans(),
            "scale": st.floats(1e-9, 1e6),
            "seed": st.integers(0, 2**63),
        },
    )
)
def test_any_settings_survive_the_command_line(given_options):
    settings, parser = Settings.of(given_options), argparse.ArgumentParser()
    options.add_settings(parser)
    assert Settings.of(options.settings_options(parser.parse_args(spelling.words_for(settings.changed())))) == settings


def test_names_are_read_as_people_type_and_save_them():
    assert options.names('\ufeffa , b c\r\n\r\nd\te,"f, ""g"" ",') == ["a", "b c", "d", "e", 'f, "g" ']


@pytest.mark.slow
def test_a_damaged_compile_cache_is_a_miss(tmp_path):
    """One kernel's files are cut short in a copy of the cache. Only that kernel has to be compiled again."""
    from bfviz.engine.compile_cache import cache_folder

    assert main(["fit", "t.csv", "--out", "out", "--model", "graph", *QUICK]) == 0
    (cache := tmp_path / "cache").mkdir()
    for path in cache_folder().glob("*.nbc"):
        if path.name.startswith("fill_log_bf"):
            (cache / path.name).write_bytes(path.read_bytes()[:100])
        else:
            (cache / path.name).symlink_to(path)
    command = [sys.executable, "-m", "bfviz", "export", "out/run.bfviz", "--out", "again"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert contents("again")["edges.csv"] == contents("out")["edges.csv"]
    assert max(path.stat().st_size for path in cache.glob("fill_log_bf*")) > 100


def test_findings_are_printed_with_the_commands_own_flags(capsys):
    frame = chain(names=list("abcde"), continuous=True)
    frame.assign(total=frame.sum(axis=1)).to_csv("t.csv", index=False)
    assert main(["fit", "t.csv", "--out", "out", "--updates", "2000"]) == 0
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "total" in line]
    assert "--columns total=" in line and "columns={" not in line
