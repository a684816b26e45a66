"""What has happened to a run that its settings do not say."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bfviz.engine.problem import no_pairs
from bfviz.notes import Note


class Stretch(NamedTuple):
    """A part of a run under a prior that has since been changed. Its samples are not in the estimates."""

    prior: str
    scale: float
    updates: int  # the run's count when the stretch ended


@dataclass(frozen=True, eq=False)
class History:
    """It is saved with the run."""

    model: str  # the model in use
    choice: str = ""  # if that was chosen automatically, a sentence on why
    choosing: bool = False  # whether other models are still being tried
    choosing_updates: int = 0  # made while choosing, beyond those that the sampler in use has counted
    earlier: tuple[Stretch, ...] = ()
    retuned: bool = False  # whether the prior changed on the way, so that a count of updates will not repeat it exactly
    legacy: bool = False  # whether the run began in bfviz 0.2 or before
    known: np.ndarray = field(default_factory=no_pairs)  # the known pairs as places, since their file may be gone
    notes: tuple[Note, ...] = ()  # on reading those

    def after(self, stretch: Stretch) -> "History":
        """With one more stretch, unless no update was made in it."""
        if stretch.updates <= (self.earlier[-1].updates if self.earlier else 0):
            return self
        return replace(self, earlier=(*self.earlier, stretch), retuned=True)

    def record(self) -> dict[str, Any]:
        """Everything but `known`, as plain JSON values."""
        record = asdict(replace(self, notes=())) | {"notes": [note.record() for note in self.notes]}
        del record["known"]
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any], known: np.ndarray) -> "History":
        earlier = tuple(Stretch(str(prior), float(scale), int(end)) for prior, scale, end in record.get("earlier", ()))
        notes = tuple(Note(**note) for note in record.get("notes", ()))
        return replace(cls(**record), earlier=earlier, notes=notes, known=known)
