"""Views whose content takes too long to work out on the page's thread."""

import threading
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from bfviz.result import Result
from bfviz.session.jobs import explained, in_background
from bfviz.session.workspace import Slot
from bfviz.views.base import View
from bfviz.views.store import Store
from bfviz.views.widgets.parts import escape

T = TypeVar("T")


class Answer(NamedTuple, Generic[T]):
    """With neither a value nor an error, it is still being worked out."""

    value: T | None = None
    error: str = ""


class AskingView(View, Generic[T]):
    """It watches "result" and "kept", and calls `answer` as it refreshes."""

    def __init__(self, store: Store) -> None:
        self._slot = Slot[tuple[tuple, Answer[T]]](f"answer of {type(self).__name__}")  # with its data and question
        self._asked: tuple = ()
        self._turn = threading.Lock()
        super().__init__(store)

    def answer(self, changed: set[str], work: Callable[..., T], result: Result, *question: Any) -> Answer[T]:
        """The latest `work(result, *question)` on these data. During a live run it may be of an earlier result."""
        # An answer's arrival asks nothing new, or a live run would keep the view busy.
        if "kept" not in changed or changed - {"kept", "result"} or self.store.state != "running":
            self._ask(work, result, question)
        about, answer = self.store.get(self._slot) or ((), Answer[T]())
        return answer if about == (result.data, result.settings, question) else Answer()

    @staticmethod
    def waiting(answer: Answer[T]) -> str:
        """What to show in place of an answer's value."""
        return f'<span class="{"warn" if answer.error else "muted"}">{escape(answer.error or "Working it out…")}</span>'

    def _ask(self, work: Callable[..., T], result: Result, question: tuple) -> None:
        if (asked := (result, question)) == self._asked:
            return
        self._asked = asked

        def find() -> None:
            with self._turn:
                if self._asked is asked:  # Only the latest question is worth the work.
                    try:
                        answer = Answer(work(result, *question))
                    except Exception as error:
                        answer = Answer(error=explained(error))
                    self.store.keep(self._slot, ((result.data, result.settings, question), answer))

        in_background(find)
