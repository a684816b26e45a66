"""Bringing the record and arrays of an older saved run up to the present format, one format at a time."""

from typing import Any

import numpy as np

from bfviz.engine.interactions import Interactions
from bfviz.engine.nonlinear import Nonlinear
from bfviz.engine.pairwise.hub_terms import HubTerms
from bfviz.engine.problem import no_pairs
from bfviz.models import MODELS
from bfviz.notes import Note

FORMAT = 5
Record = dict[str, Any]
Arrays = dict[str, np.ndarray]


def migrate(record: Record, arrays: Arrays) -> None:
    """Change both in place."""
    steps = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3, 4: _from_format_4}
    for version in range(record["format"], FORMAT):
        steps[version](record, arrays)


def _from_format_1(record: Record, arrays: Arrays) -> None:
    record["data"] |= {"edge_weight": 1.0, "merged": False, "study": {}}
    for coding in record["data"]["codings"]:
        coding["unanswered"] = []


def _from_format_2(record: Record, arrays: Arrays) -> None:
    settings = record["settings"]
    model = MODELS[settings["model"]]
    # The options that came later get the values that say how things were done before.
    settings |= {"correct_thin_tables": False, "repeats": "merge", "series": False, "outliers": "keep"}
    settings["data_type"] = "gaussian" if arrays["values"].dtype.kind == "f" else "categorical"
    # Other models' options were saved at the defaults of the day, which must not now look like choices.
    for name in {name for other in MODELS.values() for name in other.options} - set(model.options):
        settings.pop(name, None)
    record["history"] = {"model": model.name, "retuned": bool(record.pop("retuned")), "legacy": True}
    arrays["known"] = no_pairs()
    record["data"]["notes"] = [_as_note(sentence).record() for sentence in record["data"]["notes"]]


def _from_format_3(record: Record, arrays: Arrays) -> None:
    """The directed sampler had one list of partners, and neither learnt blocks nor leads."""
    if "state/guide_first" in arrays:
        no_rows = np.zeros((0, 9), np.int64)
        arrays["state/guide_first"] = np.resize(arrays["state/guide_first"], (2, len(arrays["values"]) + 1))
        arrays |= {"state/guide_spans": no_pairs(), "state/guide_rows": no_rows}
        arrays |= {name.removesuffix("ladder") + "leads": no_rows for name in arrays if name.endswith("/ladder")}


def _from_format_4(record: Record, arrays: Arrays) -> None:
    """No pilot sought interactions or hubs. Directed tables had no rules, and had shifts however thin they were."""
    hub_terms = HubTerms.none(arrays["values"].shape[1]).state()
    if "state/pilot_finished" in arrays:
        arrays |= {"state/pilot_ruled": np.array(0.0), "state/pilot_shift_rows": np.array(0.0)}
    if "state/pilot/curves" in arrays:
        pilot = Interactions.none().state() | hub_terms | {"hubs": np.zeros(len(arrays["values"]), bool)}
        arrays |= {f"state/pilot/{name}": array for name, array in pilot.items()}
    if "state/guide_first" in arrays:
        scout = Nonlinear.none().state() | {"finished": np.array(True)}
        scout |= {"following": np.zeros((0, 2), np.int64)} | hub_terms
        arrays |= {f"state/scout/{name}": array for name, array in scout.items()}


def _as_note(sentence: str) -> Note:
    """Notes were plain sentences, which ended with any cells or samples' names that must not be shared."""
    fact, _, examples = sentence.partition(" For instance: ")
    return Note("earlier_release", fact, examples=examples.removesuffix("."))
