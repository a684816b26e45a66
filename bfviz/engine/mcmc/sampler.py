"""What every kind of run has in common: independent lanes of work, moved on together through one executor."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from bfviz.engine.mcmc.saving import Saving, State
from bfviz.engine.mcmc.soundness import check_layout
from bfviz.engine.mcmc.summary import Summary


def _advance(lane: Any, updates: int) -> Any:
    return lane.advance(updates)


class Sampler(Saving):
    """Each lane has `advance(updates)`, `clock`, `state()` and `restore(state)`."""

    lanes: list[Any]
    scale: float
    converged = False  # as last judged
    decision: Any = None  # A sampler that chooses among models sets this to a `models.base.Decision` when it has.
    stage = "Sampling"

    @property
    def updates(self) -> int:
        return sum(lane.clock for lane in self.lanes)

    @property
    def progress(self) -> float:
        """The share done, of work that ends."""
        return 0.0

    def advance(self, updates: int, executor: Executor) -> None:
        """Make about `updates` in each lane; fewer if there is something to decide first."""
        raise NotImplementedError

    def retune(self, prior: int, scale: float, auto: float) -> None:
        """Carry on under another prior on effects, with fresh estimates. Work that comes to an end need not."""
        raise NotImplementedError

    def summary(self) -> Summary:
        raise NotImplementedError

    def advance_lanes(self, updates: Sequence[int], executor: Executor) -> None:
        futures = [executor.submit(_advance, *task) for task in zip(self.lanes, updates, strict=True)]
        self.lanes = [future.result() for future in futures]

    def advance_to_check(self, updates: int, stretch: int, executor: Executor) -> bool:
        """Move lanes that share a `position` no further than a multiple of `stretch`, and say if they are at one.

        Convergence is judged only there, so that a run without a budget always stops at the same count of updates.
        """
        self.advance_lanes([min(updates, stretch - self.lanes[0].position % stretch)] * len(self.lanes), executor)
        return self.lanes[0].position % stretch == 0

    def state(self) -> State:
        state = super().state()
        for number, lane in enumerate(self.lanes):
            state |= {f"chain{number}/{name}": array for name, array in lane.state().items()}
        return state

    def restore(self, state: State) -> None:
        check_layout(state, self.state())
        self.restore_unchecked(state)

    def restore_unchecked(self, state: State) -> None:
        """For a sampler whose arrays change shape as it runs, and which therefore checks them itself."""
        super().restore(state)
        for number, lane in enumerate(self.lanes):
            prefix = f"chain{number}/"
            lane.restore({name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)})
