"""A row of buttons, of which one is pressed."""

from pathlib import Path

import param
from panel.custom import JSComponent

from bfviz.views.widgets.parts import CSS, on_message


class Choice(JSComponent):
    """Only the server sets `value`, in the order of the clicks, so what shows as pressed is what is in force.

    Material's RadioButtonGroup is set from both ends, and quick clicks can leave the two ends different.
    """

    labels = param.Dict({}, doc="By key.")
    value = param.String(doc="The key that is pressed.")

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _stylesheets = [CSS]

    def __init__(self, labels: dict[str, str], **params: object) -> None:
        super().__init__(labels=labels, value=next(iter(labels)), margin=0, **params)
        on_message(self, lambda key: setattr(self, "value", key))
