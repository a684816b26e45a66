"""Saved runs open whole, resume exactly, and refuse damage."""

import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bfviz
from tests.runs.test_runs import assert_same, star
from tests.toy import fit_graph

pytestmark = pytest.mark.slow

KINDS = {
    "graph": {"scale": "auto", "required": [("v1", "v2")]},
    "cluster": {"model": "cluster", "prior": "mom"},
    "dag": {"model": "dag", "prior": "imom"},
    "published": {"published": True, "prior": "mom"},
    "runs": {"published": True, "runs": 6, "cycles": 3},
    "gaussian": {"data_type": "gaussian"},
    "hdbcs": {"model": "hdbcs"},
    "pairwise": {"model": "pairwise", "data_type": "auto", "scale": "auto", "known": [("v0", "v1")]},
    "auto": {"model": "auto", "data_type": "auto", "scale": "auto"},
    "adjusted": {"model": "dag", "data_type": "auto", "adjust_for": ["age"], "sample_weights": "w"},
    "joint": {"model": "pairwise", "data_type": "auto", "adjust_for": ["age", "dose"]},
    "hubs": {"model": "pairwise", "data_type": "auto"},
    "arcs": {"model": "dag", "data_type": "auto"},
    "visits": {"model": "pairwise", "data_type": "auto", "group": "id", "repeats": "both"},
}
POSITIONS = {"v0": (0.25, -1.0)}
SAMPLES = sorted((Path(__file__).parents[1] / "saved").glob("format*/*.bfviz"))


def table(kind):
    frame = star(10, 100, missing=0.03)
    if kind == "adjusted":
        return frame.assign(age=np.random.default_rng(0).normal(size=100), w=np.resize([1, 2.5, 1.5], 100))
    if kind == "joint":
        age, dose = np.random.default_rng(0).normal(size=(2, 100))
        return frame.add(age * np.sign(dose), axis=0).assign(age=age, dose=np.sign(dose))
    if kind in ("hubs", "arcs"):
        dose, *noise = np.random.default_rng(0).normal(size=(25, 300))
        return (
            pd.DataFrame(np.transpose(noise + dose + np.abs(dose))).add_prefix("v").assign(dose=pd.Series(dose[:-20]))
        )
    if kind == "visits":
        return frame.assign(id=np.arange(100) // 4, v9=np.arange(100) // 4 % 2)
    return frame + np.random.default_rng(0).normal(0, 0.3, frame.shape) if kind in ("gaussian", "hdbcs") else frame


def partway(kind):
    return fit_graph(table(kind), chains=2, updates=20_002 if kind == "hdbcs" else 90_002, **KINDS[kind])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """For each kind of run, a result part of the way and its file."""
    folder, runs = tmp_path_factory.mktemp("saved"), {}
    for kind in KINDS:
        result = replace(partway(kind), positions=POSITIONS)
        result.save(folder / kind)
        runs[kind] = result, folder / kind
    return runs


@pytest.mark.parametrize("kind", KINDS)
def test_saving_changes_nothing(saved, kind):
    result, path = saved[kind]
    opened = bfviz.open_run(path)
    assert_same(result, opened)
    assert (opened.settings, opened.positions, opened.notes) == (result.settings, result.positions, result.notes)
    assert_same(result.resume(updates=70_000), opened.resume(updates=70_000))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_format_open_whole_and_resume(path, tmp_path):
    """These files stay as they are for good: a later format needs a migration, not new files."""
    kind, result, expected = path.stem, bfviz.open_run(path), pd.read_csv(path.with_name("edges.csv"))
    expected = expected[expected.pop("kind") == kind].reset_index(drop=True)
    pd.testing.assert_frame_equal(result.edges[expected.columns].head(12), expected, check_dtype=False)
    assert (result.data.n, result.data.p) == ((300, 25) if kind in ("hubs", "arcs") else (100, 10))
    assert result.positions == POSITIONS
    assert all(getattr(result.settings, name) == getattr(bfviz.Settings(**KINDS[kind]), name) for name in KINDS[kind])
    result.save(tmp_path / "again")
    longer = result.resume(updates=1000)
    assert longer.updates > result.updates
    assert_same(longer, bfviz.open_run(tmp_path / "again").resume(updates=1000))


def test_the_samples_hold_joint_terms_the_curve_and_gaps_of_a_hub_and_a_variable_of_the_subject(saved):
    for kind, part in (("hubs", "pilot"), ("arcs", "scout")):
        state = bfviz.open_run(saved[kind][1]).state
        assert len(state[f"{part}/hub_terms"])
        assert len(state[f"{part}/hub_cells"]) == 20
    assert bfviz.open_run(saved["joint"][1]).data.adjustments[-1].joint
    assert bfviz.open_run(saved["visits"][1]).data.one_sided == ["v9"]


def test_what_format_1_did_not_record_keeps_its_old_meaning():
    data = bfviz.open_run(Path(__file__).parents[1] / "saved" / "format1" / "graph.bfviz").data
    assert (data.edge_weight, data.merged, data.study) == (1, False, {})
    assert not any(coding.unanswered for coding in data.codings)


def test_a_run_on_few_rows_keeps_its_prior(tmp_path):
    result = fit_graph(pd.DataFrame(np.random.default_rng(0).normal(size=(10, 40))), updates=50_000)
    result.save(tmp_path / "run")
    assert result.data.edge_weight < 1
    assert_same(result.resume(updates=50_000), bfviz.open_run(tmp_path / "run").resume(updates=50_000))


def test_a_process_killed_while_saving_leaves_the_earlier_file(saved, tmp_path):
    path = tmp_path / "run.bfviz"
    path.write_bytes(before := saved["graph"][1].read_bytes())
    code = "import bfviz, numpy, os, sys; r = bfviz.open_run(sys.argv[1]); numpy.save = lambda *a, **k: os._exit(9); "
    assert subprocess.run([sys.executable, "-c", code + "r.save(sys.argv[1])", path], check=False).returncode == 9
    assert path.read_bytes() == before


def test_a_full_disk_names_the_file_and_leaves_the_earlier_one(saved, tmp_path, monkeypatch):
    def full(*_args, **_options):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "run.bfviz").write_text("earlier")
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match=r"No space.*run\.bfviz"):
        saved["graph"][0].save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def rewritten(path, member, change):
    target = path.with_name("changed")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(target, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, change(source.read(name)) if name == member else source.read(name))
    return target


def test_files_that_are_not_runs_get_a_message(saved, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    newer = rewritten(saved["graph"][1], "run.json", lambda text: json.dumps(json.loads(text) | {"format": 99}))
    for path, message in ((tmp_path / "table.csv", "not a saved"), (tmp_path / "no", "Cannot read"), (newer, "newer")):
        with pytest.raises(bfviz.InputError, match=message):
            bfviz.open_run(path)


def test_an_array_with_a_garbled_header_is_refused(saved):
    with pytest.raises(bfviz.InputError, match="damaged"):
        bfviz.open_run(rewritten(saved["graph"][1], "values.npy", lambda content: content.replace(b"}", b"(", 1)))


def test_pickles_are_refused(saved):
    def pickled(_):
        np.save(buffer := io.BytesIO(), np.array([print], object), allow_pickle=True)
        return buffer.getvalue()

    with pytest.raises(bfviz.InputError, match="damaged"):
        bfviz.open_run(rewritten(saved["graph"][1], "values.npy", pickled))


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(saved, where, flip, cut):
    result, path = saved["graph"]
    content = bytearray(path.read_bytes())
    place = int(where * len(content))
    content[place] ^= flip
    (damaged := path.with_name("damaged")).write_bytes(content[:place] if cut else content)
    try:
        opened = bfviz.open_run(damaged)
    except bfviz.InputError as error:
        assert "damaged" in str(error)
    else:
        assert_same(result, opened)


@settings(max_examples=250)
@given(st.sampled_from(list(KINDS)), st.integers(0, 10**9))
def test_an_edited_array_is_refused_or_runs(saved, kind, seed):
    """A sound archive can still hold an index that would send a kernel outside its arrays."""
    path, rng = saved[kind][1], np.random.default_rng(seed)

    def edit(content):
        array = np.load(io.BytesIO(content))
        target = array[rng.choice(array.dtype.names)] if array.dtype.names else array
        if array.ndim and rng.random() < 0.2:
            array = array[:-1]
        elif array.size:
            target.flat[rng.integers(target.size)] = rng.choice([-(10**6), -1, 0, 1, 9, 100, 10**6]).astype(
                target.dtype
            )
        np.save(buffer := io.BytesIO(), array)
        return buffer.getvalue()

    with zipfile.ZipFile(path) as archive:
        member = rng.choice(archive.namelist()[1:])
    try:
        opened = bfviz.open_run(rewritten(path, member, edit))
    except bfviz.InputError as error:
        assert "damaged" in str(error)
    else:
        assert opened.resume(updates=2000).updates >= opened.updates
