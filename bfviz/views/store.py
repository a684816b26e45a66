"""Everything that one tab shows. It holds no widgets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from bfviz.session.session import Session

if TYPE_CHECKING:
    from bfviz.result import Result
    from bfviz.session.library import KeptRun, Library


class Store(Session):
    """A session's data, settings and run, and what the user is looking at. Views share it, and never call one another.

    Parameters
    ----------
    result
        A result to show, which Start resumes.
    library
        Where long runs are kept. By default nothing is written to disk.

    Examples
    --------
    >>> Store().state
    'ready'
    """

    def __init__(self, result: Result | None = None, library: Library | None = None) -> None:
        self.selection: tuple[str, ...] = ()  # one variable, the ends of an edge, or the members of a clique
        self.focus: str | None = None  # the variable whose neighbourhood is drawn alone
        self.page = "Network"
        self.dark = False
        self.presenting = False
        super().__init__(result, library)

    @property
    def runs(self) -> tuple[KeptRun, ...]:
        """The library's list, for views to watch."""
        return self.library.runs

    @property
    def keeping(self) -> bool:
        """Whether the library writes to disk, for views to watch."""
        return self.library.keeping

    def reset(self) -> None:
        super().reset()
        self.selection, self.focus = (), None

    def copy(self) -> Self:
        twin = super().copy()
        twin.page, twin.dark, twin.selection, twin.focus = self.page, self.dark, self.selection, self.focus
        return twin
