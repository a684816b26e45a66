"""The Python and the shell command that repeat a run. Both look for its files in the current folder."""

import shlex
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bfviz.data import Prepared, load, prepare
from bfviz.errors import InputError
from bfviz.examples import EXAMPLES
from bfviz.runs.snapshot import Snapshot
from bfviz.spelling import words_for

_RETUNED = "# The prior changed during this run, so this repeats it only to within Monte Carlo error."
_EXAMPLE_OF: WeakKeyDictionary[Prepared, str | None] = WeakKeyDictionary()  # Finding out takes reading the example.


def run_options(result: Snapshot) -> dict[str, Any]:
    """The options of `fit` that repeat the run, with the work it did in place of any time limit."""
    options = result.settings.changed() | {"seed": result.settings.seed, "updates": max(result.updates, 1)}
    options.pop("seconds", None)
    if isinstance(known := options.get("known"), str):
        options["known"] = Path(known).name
    if "scale" in options and options["scale"] is None:  # A command has no word for the prior's own.
        options["scale"] = result.settings.effect_prior.scale
    return options


def as_python(result: Snapshot) -> str:
    """A script that repeats the run."""
    data, example = result.data, example_of(result)
    lines = [_RETUNED] * result.retuned + ["import bfviz", *["from bfviz.examples import EXAMPLES"] * bool(example), ""]
    file = f"EXAMPLES[{example!r}].path" if example else repr(_file(data))
    if data.study:
        return "\n".join([*lines, f"analysis = bfviz.analyse_snps({file}{_keywords(data.study['options'])})", ""])
    if data.source:
        lines.append(f"data = bfviz.load({file}{_keywords(data.load_options)})")
    else:
        lines.append("# `data` is the table that this run was given.")
    options = [f"    {name}={value!r}," for name, value in run_options(result).items()]
    return "\n".join([*lines, "result = bfviz.fit(", "    data,", *options, ")", ""])


def as_command(result: Snapshot) -> str:
    """A command for a POSIX shell that repeats the run."""
    data, example = result.data, example_of(result)
    verb, options = ("snp", data.study["options"]) if data.study else ("fit", data.load_options | run_options(result))
    if example:  # Its path differs from one computer to the next.
        file = f"""\"$(python -c 'from bfviz.examples import EXAMPLES; print(EXAMPLES["{example}"].path)')\""""
    else:
        file = shlex.quote("./" * _file(data).startswith("-") + _file(data))
    command = f"bfviz {verb} {file} {shlex.join([*words_for(options), '--out', 'results'])}"
    return f"{command}  {_RETUNED}" if result.retuned else command


def example_of(result: Snapshot) -> str | None:
    """The key of the built-in example that the data came from, if they did."""
    if result.data not in _EXAMPLE_OF:
        named = (key for key, example in EXAMPLES.items() if example.path.name == _file(result.data))
        _EXAMPLE_OF[result.data] = next((key for key in named if _came_from(EXAMPLES[key].path, result)), None)
    return _EXAMPLE_OF[result.data]


def _came_from(path: Path, result: Snapshot) -> bool:
    """A run records only its file's name, and a user's own file may share that with an example."""
    data = result.data
    try:
        table = load(path, **data.load_options)
        if data.study:
            return bool(data.alleles) and data.alleles.keys() <= table.alleles.keys()
        again = prepare(table, result.settings)
    except (InputError, OSError):
        return False
    again = again.as_tables() if again.discrete and not data.gaussian else again
    return again.names == data.names and np.array_equal(again.values, data.values, equal_nan=True)


def _file(data: Prepared) -> str:
    return (data.study["file"] if data.study else data.source) or "DATA.csv"


def _keywords(options: dict[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in options.items())
