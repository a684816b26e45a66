"""What the user has set stays set, and results know what made them."""

import numpy as np
import pandas as pd
import pytest

from bfviz.errors import InputError
from bfviz.notes import Note
from bfviz.session import columns, words
from bfviz.session.sources import Source
from bfviz.session.workspace import Entry
from tests.session.helpers import chain, idle, paused, running, until


def test_an_example_keeps_the_user_s_model_and_takes_its_own_settings_away_again(opened):
    store = opened(options={"model": "cluster", "prior": "mom"})
    store.open(Source.of_example("figure6")).thread.join()
    settings = store.settings
    assert (settings.model, settings.prior, settings.scale, settings.graph_prior) == ("cluster", "mom", None, "uniform")
    assert "“Kind of network” to Decomposable graph" in store.message.text
    store.open(Source.of_example("alarm")).thread.join()
    assert store.settings.changed() == {"model": "cluster", "prior": "mom"}


def test_reading_the_file_again_keeps_the_choices_of_columns(opened):
    store = opened(chain().assign(person=np.arange(200) // 2))
    store.configure(group="person", columns={"d": "ignore"})
    idle(store).reread(missing_values=["?"])
    store.reread(samples="rows")
    assert idle(store).source.options == {"missing_values": ["?"], "samples": "rows"}
    assert (store.data.n, store.data.names) == (100, ["a", "b", "c"])


def test_only_a_column_that_could_name_subjects_is_offered_for_them(opened):
    store = opened(chain().assign(person=np.arange(200) // 2, gender=[1, 2] * 100))
    assert columns.possible_subjects(store.dataset) == ["person"]


def test_annotations_that_come_after_their_matrix_join_it(opened, tmp_path):
    store, samples = opened(), [f"s{i}" for i in range(200)]
    chain().set_axis(samples).to_csv(tmp_path / "matrix.csv", index_label="sample")
    pd.DataFrame({"sample": samples, "class": ["ill", "well"] * 100}).to_csv(tmp_path / "about.csv", index=False)
    for name in ("matrix.csv", "about.csv"):
        store.open(Source.of_upload([tmp_path / name])).thread.join()
    assert set(store.data.names) == {*"abcd", "class"} and "joined" in store.message.text


def test_advice_adds_to_the_choices_in_force_and_runs_again(opened):
    store = opened(options={"model": "graph", "columns": {"a": "ignore"}})
    paused(running(store))
    store.follow(Note("test", "", purpose="To leave it out", options={"columns": {"b": "ignore"}}))
    until(lambda: store.result and store.result.data.names == ["c", "d"])
    assert store.state == "running"


def test_a_paused_result_is_out_of_date_under_another_prior_until_it_has_run(opened):
    store = paused(running(opened()))
    made = store.origin()
    store.configure(prior="imom")
    assert store.outdated and made.changes(store.origin()) == ["Prior"]
    store.start()
    until(lambda: not store.outdated)
    store.open(Source.of_example("figure6")).thread.join()
    assert made.changes(store.origin()) == ["the data"]


def test_a_refused_entry_blocks_start_in_the_control_s_words(opened):
    store = opened()
    with store.entering(Entry("max_clique", words.label("max_clique"), "99")):
        store.configure(max_clique=99)
    with pytest.raises(InputError, match="Largest clique cannot be 99"):
        store.start()


def test_an_error_calls_its_option_by_the_label_and_leaves_the_user_s_text_alone(opened):
    with pytest.raises(InputError, match="forbidden names 'max_clique'") as refused:
        opened().configure(forbidden=[("a", "max_clique")])
    assert words.refusal(refused.value).startswith("Forbidden edges names 'max_clique'")


def test_a_file_that_was_refused_can_be_read_again_with_other_options(opened, tmp_path):
    store = opened()
    chain("wxyz").to_csv(tmp_path / "new.csv", index=False)
    store.open(Source(tmp_path / "new.csv", {"counts": "typo"})).thread.join()
    assert store.unread and store.data.names == list("abcd")
    store.reread(counts=None)
    assert (idle(store).data.names, store.unread) == (list("wxyz"), None)
