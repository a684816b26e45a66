"""Which data and settings made a result, and so whether it is out of date."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from bfviz.session import words

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Origin:
    """Everything that a result depends on.

    Parameters
    ----------
    data
        Any object that stands for the data. Other data are another object.
    name
        What the user calls the data.
    options
        The values of the options that matter, by keyword. One that is left out has its default.
    """

    data: object
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def changes(self, now: "Origin") -> list[str]:
        """What has changed since, by the names of the controls."""
        if now.data is not self.data:
            return ["the data"]
        options = {**self.options, **now.options}
        return [words.label(option) for option in options if self.options.get(option) != now.options.get(option)]

    def settings_in_words(self) -> str:
        return " · ".join(
            f"{words.label(option)}: {words.value_in_words(option, value)}"
            for option, value in self.options.items()
            if value is not None
        )


@dataclass(frozen=True, eq=False)
class Outcome(Generic[T]):
    """What a job worked out, and from what."""

    value: T
    origin: Origin
