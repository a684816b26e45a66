"""Matplotlib figures as the bytes of image files."""

import base64
import html
import io
import re
from collections.abc import Sequence
from functools import cache

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from bfviz.errors import InputError

FORMATS = ("svg", "png", "pdf")
_DPI, _MOST_PIXELS = 300, 5000  # Journals ask for the first. The second bounds a side of a very large figure.
_INCHES = (1.5, 100)  # the least and most for a side
_JOURNAL_FONTS = ("Arial", "Helvetica", "Liberation Sans")
# For Chinese, Japanese and Korean names, which Matplotlib's own font lacks.
_WIDE_FONTS = re.compile(
    r"Noto Sans CJK \w+|WenQuanYi \w+ Hei|Arial Unicode MS|PingFang SC|Microsoft YaHei|Yu Gothic|Malgun Gothic"
)


def image(figure: Figure, kind: str) -> bytes:
    """`figure` in one of FORMATS. Text stays editable."""
    if kind not in FORMATS:
        raise InputError("The file's name gives no kind of figure. End it in .svg, .png or .pdf.")
    out = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bfviz", "pdf.fonttype": 42}):
        figure.savefig(out, format=kind, dpi=min(_DPI, _MOST_PIXELS / figure.get_size_inches().max()))
    return out.getvalue()


def images(stem: str, figure: Figure) -> dict[str, bytes]:
    """`figure` as SVG and PNG, by file name."""
    return {f"{stem}.{kind}": image(figure, kind) for kind in ("svg", "png")}


def image_tag(figure: Figure, description: str, style: str = "max-width: 100%") -> str:
    """`figure` as an HTML image that holds its own SVG."""
    content = base64.b64encode(image(figure, "svg")).decode()
    return f'<img alt="{html.escape(description)}" style="{style}" src="data:image/svg+xml;base64,{content}">'


def checked_size(size: Sequence[float]) -> tuple[float, float]:
    """A user's width and height of a figure, in inches."""
    try:
        width, height = size
        if _INCHES[0] <= width <= _INCHES[1] and _INCHES[0] <= height <= _INCHES[1]:
            return float(width), float(height)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"size cannot be {size!r}. Give a width and a height in inches, "
        f"each from {_INCHES[0]} to {_INCHES[1]}, such as (7, 5)."
    )


@cache
def font_families() -> list[str]:
    """The installed fonts to write in, each filling in the letters that those before it lack."""
    installed = set(fontManager.get_font_names())
    usual = [name for name in _JOURNAL_FONTS if name in installed]
    return [*usual[:1], "sans-serif", *sorted(filter(_WIDE_FONTS.fullmatch, installed))]
