"""Notes: what bfviz noticed or did, as data that each door words in its own way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import Any

Spelling = Callable[[str, Any], str]  # how a door writes an option with a value, such as `--group none`


class Level(IntEnum):
    """How much a note matters. Anything above `ROUTINE` is a finding, which every door shows first."""

    ROUTINE = 0  # worth keeping on record
    FINDING = 1  # could change how the network is read
    SERIOUS = 2  # the network may mislead until the user has looked into it


def as_keyword(option: str, value: Any) -> str:
    """Python's spelling of an option."""
    return f"{option}={value!r}"


class Note(str):
    """A remark on the data or the run. As a string it is the wording for Python; code reads its attributes alone.

    Parameters
    ----------
    kind
        A short name for the rule that made the note, such as ``"sum_score"``.
    fact
        Whole sentences for any reader. They name no option or control, and no single sample.
    columns
        The variables concerned.
    level
        How much it matters.
    purpose, options
        What the user might want instead, as in ``"To keep it"``, and the options that bring that about. An option
        that is a mapping, such as ``columns``, is to be merged into the one in force.
    examples
        Cells or samples' names that show the matter. They are left out of anything that is shared.

    Examples
    --------
    >>> note = Note("merged", "Merged 6 rows into 3.", purpose="To keep every row", options={"group": "none"})
    >>> print(note)
    Merged 6 rows into 3. To keep every row, set group='none'.
    >>> note.fact
    'Merged 6 rows into 3.'
    """

    kind: str
    fact: str
    columns: tuple[str, ...]
    level: Level
    purpose: str
    options: dict[str, Any]
    examples: str

    def __new__(
        cls,
        kind: str,
        fact: str,
        columns: Iterable[str] = (),
        level: int = Level.ROUTINE,
        purpose: str = "",
        options: Mapping[str, Any] | None = None,
        examples: str = "",
    ) -> Note:
        options = dict(options or {})
        note = super().__new__(cls, _worded(fact, examples, purpose, options, as_keyword))
        note.kind, note.fact, note.columns, note.level = kind, fact, tuple(columns), Level(level)
        note.purpose, note.options, note.examples = purpose, options, examples
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), self.record()

    def worded(self, spelling: Spelling) -> str:
        """The whole note, with its options as one door spells them."""
        return _worded(self.fact, self.examples, self.purpose, self.options, spelling)

    def record(self) -> dict[str, Any]:
        """Plain JSON values from which ``Note(**record)`` makes this note again."""
        return vars(self) | {"columns": list(self.columns), "level": int(self.level)}


def findings(notes: Iterable[Note]) -> list[Note]:
    """The notes that could change how the network is read, most serious first."""
    return sorted((note for note in notes if note.level > Level.ROUTINE), key=lambda note: -note.level)


def _worded(fact: str, examples: str, purpose: str, options: Mapping[str, Any], spelling: Spelling) -> str:
    shown = f" For instance: {examples}." if examples else ""
    settings = " and ".join(spelling(option, value) for option, value in options.items())
    return fact + shown + (f" {purpose}, set {settings}." if options else "")
