"""Colour-blind-safe colours, shared by the dashboard and the exports. Most are Okabe and Ito's or Paul Tol's."""

from dataclasses import dataclass

GROUPS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#882255", "#44AA99", "#8C6BD9")
# Lighter tints for nodes, on which a name can be read and which are not mistaken for the colours of edges.
NODE_GROUPS = (
    *("#F2B134", "#7CC4F0", "#45B893", "#E39BC4", "#F3EA6B"),
    *("#9B87E0", "#E8744F", "#A9B84A", "#2F6FAF", "#8F5540"),
)
# From strong evidence against an edge to strong evidence for it, in hues that no sign has (ColorBrewer's PRGn).
EVIDENCE = ("#762A83", "#AF8DC3", "#E7D4E8", "#D9F0D3", "#7FBF7B", "#1B7837")
SIGN_NAMES = {1: "positive", -1: "negative", 0: "no sign"}


@dataclass(frozen=True)
class Theme:
    background: str
    text: str
    muted: str
    grid: str
    node: str
    accent: str
    priors: dict[str, str]
    signs: dict[int, str]


LIGHT = Theme(
    background="#FFFFFF",
    text="#1C2530",
    muted="#5F6B7A",
    grid="#E4E8EE",
    node="#44546A",
    accent="#E69F00",
    priors={"local": "#2F8FDD", "mom": "#009E60", "imom": "#7B2D8E"},
    signs={1: "#0072B2", -1: "#D55E00", 0: "#76818F"},
)
DARK = Theme(
    background="#161B22",
    text="#E6EAF0",
    muted="#9AA6B5",
    grid="#2C3440",
    node="#B8C4D6",
    accent="#F0C442",
    priors={"local": "#56B4E9", "mom": "#35C48B", "imom": "#C567D6"},
    signs={1: "#56B4E9", -1: "#F08A4B", 0: "#98A3B2"},
)


def theme(dark: bool = False) -> Theme:
    return DARK if dark else LIGHT
