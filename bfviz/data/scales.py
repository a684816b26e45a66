"""The order of a scale's labels, from their wording. An order gives edges a sign, and spares degrees of freedom."""

import math
import re
from collections.abc import Callable, Sequence

MOST_LEVELS = 30  # More labels than this are names, and not the steps of a scale.

# Each ladder runs from lowest to highest. A scale may use any of one ladder's words.
_LADDERS = [
    ladder.split(", ")
    for ladder in (
        "zero, none, very low, low, medium, intermediate, moderate, normal, high, very high",
        "no, none, absent, minimal, very mild, slight, mild, moderate, moderately severe, marked, severe, very severe,"
        " extreme, present",
        "never, not at all, none of the time, almost never, hardly ever, very rarely, rarely, seldom,"
        " a little of the time, once in a while, occasionally, several days, sometimes, some of the time,"
        " about half the time, a good bit of the time, more than half the days, fairly often, quite often, often,"
        " frequently, very often, very frequently, usually, most of the time, nearly every day, almost always,"
        " nearly always, always, all of the time, all the time",
        "never, yearly, once a year, a few times a year, several times a year, less than monthly,"
        " less than once a month, monthly, once a month, a few times a month, several times a month,"
        " less than once a week, weekly, once a week, a few times a week, several times a week, most days,"
        " almost daily, daily or almost daily, daily, every day, once a day, several times a day",
        "none, none at all, not at all, very little, not much, a little, some, somewhat, a moderate amount,"
        " a fair amount, quite a bit, quite a lot, much, a lot, very much, a great deal",
        "terrible, very poor, very bad, poor, bad, below average, fair, average, above average, good, very good,"
        " excellent",
        "definitely not, definitely no, probably not, probably no, no, maybe, might or might not, yes, probably,"
        " probably yes, definitely, definitely yes",
        "underweight, normal, normal weight, overweight, obese",
        "none, primary, secondary, tertiary",
        "never, former, current",
        "small, medium, large",
        "controls, cases",
        "-, +, ++, +++",
        "0, i, ia, ib, ic, ii, iia, iib, iic, iii, iiia, iiib, iiic, iv, iva, ivb",
    )
]

# How strongly a label holds its stem, as in "slightly agree". The bare stem has `_PLAIN`.
_PLAIN = 5
_DEGREES = {
    word: degree
    for degree, words in {
        -9: "not at all",
        -5: "not, non",
        -2: "not very, not so, not too, not really",
        1: "slightly, a little, a little bit, a bit, mildly",
        2: "somewhat, tend to, partly, partially",
        3: "moderately, fairly, rather",
        4: "mostly, mainly, quite, quite a bit",
        6: "very, much, very much, a lot, strongly, highly, definitely",
        7: "extremely, very strongly",
        8: "completely, totally, entirely, absolutely",
    }.items()
    for word in words.split(", ")
}
_DEGREE = "|".join(sorted(_DEGREES, key=len, reverse=True))
_GRADED = re.compile(rf"(?:i )?(?:({_DEGREE})(?:[ -]|$))?(.*?)(?: ({_DEGREE}))?")
_MIDDLE = re.compile(  # the middle of a scale, or the group that another is compared with
    r"(neither|neutral)\b.*|undecided|not sure|unsure|average|(about )?the same|no change"
    r"|normal|control|placebo|healthy"
)
_NEGATING = ("dis", "un", "in", "im", "non")
_OPPOSITES = {
    *("bad/good", "poor/good", "low/high", "worse/better", "false/true", "difficult/easy", "negative/positive"),
    *("less/more", "lower/higher", "oppose/support", "oppose/favor", "oppose/favour", "liberal/conservative"),
}

_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_LEADING_NUMBER = re.compile(
    rf"(?:(?P<below><=?|≤|under|below|(?:less|fewer) than|up to)|(?P<above>>=?|≥|over|above|more than))?"
    rf" ?[(\[]?[$€£]?(?P<number>{_NUMBER})(?![a-z]*\d|[-/.]\w+[-/.]\d).*"
)
_TRAILING_NUMBER = re.compile(rf".*[(\[](?P<number>{_NUMBER})[)\]]")
_ANSWER_CODE = re.compile(r"[(\[]?-?\d+(?: ?[-=:.)\]–] ?|$)(?!\d)")
_UNIT = re.compile(r"(?<![a-z])(min(?:ute)?|hour|day|week|month|year|[mk]?g|m?l|[ck]?m)s?\b")
_NOTHING = ("none", "never", "no", "not at all")
_RANK_WORD = re.compile(r"(stage|grade|level|class|tier) ?")


def order_of(labels: Sequence[str]) -> list[int] | None:
    """The places of these lower-case labels from lowest to highest, or None if their wording shows no order.

    Examples
    --------
    >>> order_of(["very satisfied", "somewhat dissatisfied", "neither"])
    [1, 2, 0]
    """
    if not 2 <= len(labels) <= MOST_LEVELS or all(re.fullmatch(_NUMBER, label) for label in labels):
        return None  # Bare numbers that were kept as text are the names of categories.
    if all(_RANK_WORD.match(label) for label in labels):
        labels = [_RANK_WORD.sub("", label, count=1) for label in labels]
    return _sorted_by(labels, _by_number, _by_ladder, _by_degree, _by_end_points)


def _sorted_by(labels: Sequence[str], *rules: Callable[[Sequence[str]], Sequence[float] | None]) -> list[int] | None:
    """The order under the first rule that gives each label a height of its own."""
    for rule in rules:
        if (heights := rule(labels)) and len(set(heights)) == len(labels):
            return sorted(range(len(labels)), key=heights.__getitem__)
    return None


def _by_number(labels: Sequence[str]) -> list[float] | None:
    """Numbered labels and bands: "2 - a little", "Agree (4)", "under 18", "18-24"."""
    units = {unit for label in labels for unit in _UNIT.findall(label)}
    if len(units) > 1 and not all(map(_ANSWER_CODE.match, labels)):
        return None  # "6 months" comes before "1 year".
    heights = []
    for label in labels:
        if match := _TRAILING_NUMBER.fullmatch(label) or _LEADING_NUMBER.fullmatch(label):
            number, sides = float(match["number"].replace(",", "")), match.groupdict()
            towards = -math.inf if sides.get("below") else math.inf if sides.get("above") else number
            heights.append(math.nextafter(number, towards))
        elif label in _NOTHING:
            heights.append(-math.inf)
        else:
            return None
    return heights


def _by_ladder(labels: Sequence[str]) -> list[int] | None:
    ladder = next((ladder for ladder in _LADDERS if set(labels) <= set(ladder)), None)
    return [ladder.index(label) for label in labels] if ladder else None


def _by_degree(labels: Sequence[str]) -> list[int] | None:
    """Degrees of one stem and perhaps its opposite: "very unlikely", "neither", "somewhat likely"."""
    parts = []
    for label in labels:
        if _MIDDLE.fullmatch(label):
            parts.append((0, ""))
        elif match := _GRADED.fullmatch(label):
            parts.append((_DEGREES.get(match[1] or match[3], _PLAIN), match[2]))
    stems = {stem for _, stem in parts if stem}
    negative = {low for low in stems for high in stems if _opposes(low, high)}
    if len(parts) < len(labels) or len(stems - negative) > 1:
        return None
    negative |= stems & {"disagree", "dissatisfied", "unlikely"}  # Nobody may have given the opposite answer.
    return [-degree if stem in negative else degree for degree, stem in parts]


def _opposes(low: str, high: str) -> bool:
    return f"{low}/{high}" in _OPPOSITES or any(low == prefix + high for prefix in _NEGATING)


def _by_end_points(labels: Sequence[str]) -> list[int] | None:
    """Numbers between labelled points: "not at all", "2", "3", "4", "extremely"."""
    heights = {label: int(label) for label in labels if re.fullmatch(r"\d{1,2}", label)}
    words = [label for label in labels if label not in heights]
    if not heights or not (order := _sorted_by(words, _by_ladder, _by_degree)):
        return None
    low, high = min(heights.values()) - 1, max(heights.values()) + 1
    vacant = sorted(set(range(low, high + 1)) - set(heights.values()))
    points = [low, high] if len(words) == 2 else vacant
    if len(points) != len(words):
        return None
    heights |= {words[place]: point for place, point in zip(order, points, strict=True)}
    return [heights[label] for label in labels]
