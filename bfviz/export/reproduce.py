"""The Python and the shell command that repeat a run. Both look for its files in the current folder."""

import shlex
from typing import Any

from bfviz.examples import EXAMPLES
from bfviz.runs.snapshot import Snapshot
from bfviz.spelling import words_for

_RETUNED = "# The prior changed during this run, so this repeats it only to within Monte Carlo error."


def run_options(result: Snapshot) -> dict[str, Any]:
    """The options of `fit` that repeat the run, with the work it did in place of any time limit."""
    options = result.settings.changed() | {"seed": result.settings.seed, "updates": max(result.updates, 1)}
    options.pop("seconds", None)
    if "scale" in options and options["scale"] is None:  # A command has no word for the prior's own.
        options["scale"] = result.settings.effect_prior.scale
    return options


def as_python(result: Snapshot, example: str | None = None) -> str:
    """`example` is the key of the example that the data came from, if they did."""
    lines = [_RETUNED] * result.retuned + ["import bfviz"]
    if study := result.data.study:
        given = "".join(f", {name}={value!r}" for name, value in study["options"].items())
        return f"import bfviz\n\nanalysis = bfviz.analyse_snps({study['file'] or 'STUDY.csv'!r}{given})\n"
    if example:
        lines += ["from bfviz.examples import EXAMPLES", "", f"data = EXAMPLES[{example!r}].load()"]
    elif result.data.source:
        given = "".join(f", {name}={value!r}" for name, value in result.data.load_options.items())
        lines += ["", f"data = bfviz.load({result.data.source!r}{given})"]
    else:
        lines += ["", "# `data` is the table that this run was given."]
    options = [f"    {name}={value!r}," for name, value in run_options(result).items()]
    return "\n".join([*lines, "result = bfviz.fit(", "    data,", *options, ")", ""])


def as_command(result: Snapshot, example: str | None = None) -> str:
    """For a POSIX shell."""
    file = str(EXAMPLES[example].path) if example else result.data.source or "DATA.csv"
    verb, options = "fit", result.data.load_options | run_options(result)
    if study := result.data.study:
        verb, file, options = "snp", study["file"] or "STUDY.csv", study["options"]
    command = shlex.join(["bfviz", verb, "./" * file.startswith("-") + file, *words_for(options), "--out", "results"])
    return f"{command}  {_RETUNED}" if result.retuned else command
