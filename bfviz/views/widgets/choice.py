"""Rows of buttons whose clicks all reach the server, in order.

Material's buttons drop a click while they are disabled, which they still are for a moment after the server has moved
on. Its RadioButtonGroup is set from both ends, and quick clicks can leave the two ends different.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import param
from panel.custom import JSComponent

from bfviz.views.widgets.parts import CSS, on_message


class _ButtonRow(JSComponent):
    title = param.String(doc="What a screen reader calls the row.")
    look = param.String("segments", doc="A class in style.css.")
    labels = param.Dict({}, doc="By key.")
    value = param.String(doc="The key that is pressed, if any is.")
    idle = param.List([], doc="The keys that would do nothing now, and so look disabled.")

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _stylesheets = [CSS]


class Choice(_ButtonRow):
    """One of its buttons is pressed. Only the server sets `value`, so what shows as pressed is what is in force."""

    def __init__(self, labels: Mapping[str, str], **params: object) -> None:
        super().__init__(labels=dict(labels), value=next(iter(labels)), margin=0, **params)
        on_message(self, lambda key: setattr(self, "value", key))


class Actions(_ButtonRow):
    """Each button calls its action, which must be harmless while the button is `idle`. The first stands out."""

    def __init__(self, actions: Mapping[str, Callable[[], object]], **params: object) -> None:
        super().__init__(labels={label: label for label in actions}, look="commands", margin=0, **params)
        on_message(self, lambda label: actions[label]())
