"""Small pieces that give every page the same look, and that keep users' text as text."""

import html
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from typing import Any

import panel as pn
import panel_material_ui as pmui
from bokeh.models.layouts import Column
from bokeh.models.ui.panes import Pane
from panel.custom import JSComponent
from panel.viewable import Viewable

CSS = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
GAP = 10
_NO_SCROLL_BUTTON = ".scroll-button { display: none !important }"  # Panel's, unseen but given a gap
SLIM = {"& .MuiInputBase-root": {"height": 28, "py": "0 !important"}}  # for an input beside a title
LOW = {"py": "2px", "minHeight": 30, "whiteSpace": "nowrap"}  # for a button
FLAT = LOW | {"py": 0, "minHeight": 24}  # for a button in a line of text
HINTED = {"& .MuiFormHelperText-root, & ~ .MuiFormHelperText-root": {"m": "2px 2px 4px", "lineHeight": 1.3}}
MEASURES = {"probability": "Probability", "frequency": "Frequency over runs", "weight": "Search weight"}


def escape(text: Any) -> str:
    """Any value as HTML that shows it as typed."""
    return html.escape(str(text))


def text(markup: str = "", kind: str = "", **params: Any) -> pn.pane.HTML:
    """A pane of HTML in the house style. `kind` is a class in style.css, such as "muted", "heading" or "empty"."""
    params = {"margin": 0, "sizing_mode": None if "width" in params else "stretch_width"} | params
    return pn.pane.HTML(markup, css_classes=["text", *kind.split()], stylesheets=[CSS], disable_math=True, **params)


def empty(markup: str) -> pn.pane.HTML:
    """What a view shows in place of content that it does not have yet."""
    return text(markup, "empty", sizing_mode="stretch_both", min_height=60)


def hinted(content: Viewable, hint: pn.pane.HTML) -> pn.Column:
    """`content`, under a `text` that shows whenever it is not blank. Hiding would cost the browser a layout."""
    hint.css_classes = ["text", "empty", "overlay"]
    return column(content, hint, sizing_mode="stretch_both", styles={"position": "relative", "gap": "0"})


def bullets(lines: Iterable[Any]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def figures(values: Mapping[str, str]) -> str:
    """A row of large numbers, each over its caption."""
    items = (
        f'<div><b>{escape(value)}</b><span class="muted">{escape(name)}</span></div>' for name, value in values.items()
    )
    return f'<div class="figures">{"".join(items)}</div>'


def swatch(colour: str, label: str, shape: str = "line") -> str:
    """An entry of a legend. `shape` is "line", "dashed" or "dot"."""
    return f'<span class="key"><i class="{shape}" style="color:{colour}"></i>{escape(label)}</span>'


def row(*objects: Any, **params: Any) -> pn.Row:
    """Things side by side, evenly spaced."""
    styles = {"gap": f"{GAP}px", "min-width": "0"} | params.pop("styles", {})
    if params.get("sizing_mode") == "stretch_both":
        styles["min-height"] = "0"
    else:
        for each in objects:
            each.align = "center" if each.align == "start" else each.align
    return pn.Row(*objects, styles=styles, **{"margin": 0, "sizing_mode": "stretch_width"} | params)


def column(*objects: Any, grow: float = 1, **params: Any) -> pn.Column:
    """Things above one another, evenly spaced. If it stretches, it takes `grow` times the room of its neighbours."""
    styles = {"gap": f"{GAP}px", "min-width": "0", "min-height": "0"} | params.pop("styles", {})
    sheets = [_NO_SCROLL_BUTTON, *params.pop("stylesheets", [])]
    sheets += [f":host {{ flex-grow: {grow} !important }}"] * (grow != 1)
    return pn.Column(
        *objects, styles=styles, stylesheets=sheets, **{"margin": 0, "sizing_mode": "stretch_width"} | params
    )


def card(title: str | Viewable, *objects: Any, tools: Iterable[Viewable] = (), **params: Any) -> pn.Column:
    """A titled box, which fills its place unless given another sizing_mode. `tools` sit beside the title."""
    heading = text(escape(title), "title") if isinstance(title, str) else title
    head = row(heading, *tools, min_height=30, styles={"gap": "6px"})
    params = {"sizing_mode": "stretch_both"} | params | {"styles": {"gap": "4px"} | params.get("styles", {})}
    return column(head, *objects, css_classes=["box"], stylesheets=[CSS], **params)


def notice(kind: str, *objects: Viewable, **params: Any) -> pn.Row:
    """A coloured strip. `kind` is "info", "warn" or "error"."""
    return row(*objects, css_classes=["notice", kind], stylesheets=[CSS], **params)


def button(label: str, action: Callable[[], Any], **params: Any) -> pmui.Button:
    params = {"margin": 0, "variant": "outlined", "size": "small", "disable_elevation": True} | params
    if params["size"] == "small":
        params = {"sx": LOW, "height": 30} | params
    return pmui.Button(label=label, on_click=lambda _: action(), **params)


def field(kind: type, label: str, **params: Any) -> Any:
    """A Material input, such as `pmui.Select`, at the dashboard's compact size."""
    sizing = None if "width" in params else "stretch_width"
    style = {"& .MuiInputBase-root:not(.MuiInputBase-multiline)": {"height": 32, "py": "0 !important"}}
    return kind(label=label, **{"margin": 0, "size": "small", "sizing_mode": sizing, "sx": style | HINTED} | params)


def on_message(component: JSComponent, action: Callable[[Any], Any]) -> None:
    """Pass on what a component's script sends, once the page has loaded: Panel would drop an earlier answer."""
    component.on_msg(lambda event: pn.state.onload(lambda: action(event.data)))


def plot_pane(figure: Any) -> pn.pane.Bokeh:
    """A Bokeh figure that fills its place.

    Bokeh measures every plot of a layout again whenever any part of that layout changes. Inside a `Pane`, a figure is a
    layout of its own.
    """
    figure.update(sizing_mode="stretch_both", styles={"width": "100%", "height": "100%"} | dict(figure.styles))
    alone = Pane(elements=[figure], styles={"position": "absolute", "inset": "0"})
    holder = Column(children=[alone], sizing_mode="stretch_both", styles={"position": "relative"})
    return pn.pane.Bokeh(holder, margin=0, sizing_mode="stretch_both")
