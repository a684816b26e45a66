"""The state of a sampler, or of one of its lanes, as named arrays."""

import numpy as np

State = dict[str, np.ndarray]


class Saving:
    """A subclass lists its numbers and arrays in `SAVED`, and extends both methods for anything else."""

    SAVED: tuple[str, ...] = ()
    PREFIX = ""

    def state(self) -> State:
        """A copy of all that decides what happens next, and of what has been counted."""
        return {self.PREFIX + name: np.array(getattr(self, name)) for name in self.SAVED}

    def restore(self, state: State) -> None:
        for name in self.SAVED:
            value = state[self.PREFIX + name]
            setattr(self, name, np.array(value) if value.ndim else value.item())
