"""What the commands print."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from bfviz.executors import Progress
from bfviz.notes import Level, Note
from bfviz.spelling import as_flags

_HEADINGS = {Level.ROUTINE: "Note", Level.FINDING: "Check", Level.SERIOUS: "Warning"}


def say(text: str) -> None:
    """Print a line. Control characters in users' names stay text, and so does what the terminal cannot encode."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError:  # The terminal or the pipe has closed, which is no reason to lose a run.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def worded(note: str) -> str:
    """A note with any options that it names written as flags."""
    return note.worded(as_flags) if isinstance(note, Note) else note


def print_notes(notes: Iterable[str]) -> None:
    """The findings come first, most serious first."""
    for note in sorted(notes, key=lambda note: -getattr(note, "level", Level.ROUTINE)):
        say(f"{_HEADINGS[getattr(note, 'level', Level.ROUTINE)]}: {worded(note)}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shown on a terminal only."""
    with tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar:24}| {elapsed} {desc}", leave=False, disable=None) as bar:

        def show(share: float, text: str) -> None:
            bar.n = min(share, 1.0)
            bar.set_description_str(text)

        yield show
