"""The order of a scale's labels, from their wording. An order gives edges a sign, and spares degrees of freedom."""

import math
import re
from collections.abc import Callable, Iterator, Sequence

from bfviz.data import wordings

MOST_LEVELS = 30  # More labels than this are names, and not the steps of a scale.

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_LEADING_NUMBER = re.compile(
    rf"(?:(?P<below><=?|≤|under|below|(?:less|fewer) than|up to)|(?P<above>>=?|≥|over|above|more than))?"
    rf" ?[(\[]?[$€£]?(?P<number>{_NUMBER})(?![a-z]*\d|[-/.]\w+[-/.]\d).*"
)
_BRACKETED_NUMBER = re.compile(rf".*[(\[](?P<number>{_NUMBER})[)\]]")
_LABELLED_POINT = re.compile(r"\D*[^\W\d](?: [-=:] | ?[=:] ?| )(?P<number>-?\d+)")
_ANSWER_CODE = re.compile(r"[(\[]?-?\d+(?: ?[-=:.,)\]–] ?|$)(?!\d)")
_LETTERED = re.compile(r"\(?[a-z][).] ")
_UNIT = re.compile(r"(?<![a-z])(min(?:ute)?|hour|day|week|month|year|[mk]?g|m?l|[ck]?m)s?\b")
_RATE = re.compile(r"\b(?:an?|per|each) (?:day|week|month|year)\b")
_NOTHING = ("none", "never", "no", "not at all")


def order_of(labels: Sequence[str]) -> list[int] | None:
    """The places of these lower-case labels from lowest to highest, or None if their wording shows no order.

    Examples
    --------
    >>> order_of(["very satisfied", "somewhat dissatisfied", "neither"])
    [1, 2, 0]
    """
    if not 2 <= len(labels) <= MOST_LEVELS or all(re.fullmatch(_NUMBER, label) for label in labels):
        return None  # Bare numbers that were kept as text are the names of categories.
    orders = (_sorted_by(form, _by_ladder, _by_number, _by_degree, _by_end_points) for form in _forms(labels))
    return next(filter(None, orders), None)


def is_whole_scale(labels: Sequence[str]) -> bool:
    """Whether these labels leave no room for one more: they mirror each other about a middle, or run to "always"."""
    degrees = sorted(_by_degree(labels) or ())
    if 0 in degrees and len(degrees) >= 5:
        return degrees == [-degree for degree in reversed(degrees)]
    return len(labels) >= 5 and {"never", "always"} <= set(labels) and bool(_by_ladder(labels))


def _forms(labels: Sequence[str]) -> Iterator[Sequence[str]]:
    """The labels, then with plain spaces and no remarks after them, then without the words that they all share."""
    yield labels
    yield (labels := [re.sub(r"(?<=[a-z])[-_.](?=[a-z])|(?<=\d)_", " ", label) for label in labels])
    yield [re.sub(r".*\((.*\d.*)\)", r"\1", label) for label in labels]
    yield (labels := [re.sub(r" \(.*\)$| ?[-–:] .*|\?$", "", label) for label in labels])
    words = [label.split() for label in labels]
    shared = set.intersection(*map(set, words)) - {"not", "no"}
    rest = [" ".join(word for word in label if word not in shared).removesuffix(" of") for label in words]
    if shared & {"stage", "grade", "level", "class", "tier"} or not any(map(str.isdigit, "".join(rest))):
        yield rest  # Site 1 and Site 2 are names.


def _sorted_by(labels: Sequence[str], *rules: Callable[[Sequence[str]], Sequence[float] | None]) -> list[int] | None:
    """The order under the first rule that gives each label a height of its own."""
    for rule in rules:
        if (heights := rule(labels)) and len(set(heights)) == len(labels):
            return sorted(range(len(labels)), key=heights.__getitem__)
    return None


def _by_number(labels: Sequence[str]) -> list[float] | None:
    """Numbered labels, bands and rates: "2 - a little", "Agree (4)", "under 18", "6-12 months", "twice a week"."""
    if all(map(_LETTERED.match, labels)):
        return [ord(label.lstrip("(")[0]) for label in labels]
    sizes = [1.0] * len(labels)
    if not all(map(_ANSWER_CODE.match, labels)):
        for wording, rate in wordings.RATES.items():
            labels = [re.sub(wording, rate, label) for label in labels]
        units = [next(iter(_UNIT.findall(label)), "") for label in labels]
        if len(set(units) - {""}) > 1:
            are_rates = {bool(_RATE.search(label)) for label, unit in zip(labels, units, strict=True) if unit}
            if len(are_rates) > 1 or not set(units) <= {"", *wordings.DAYS}:
                return None
            power = -1 if True in are_rates else 1
            sizes = [wordings.DAYS.get(unit, 1) ** power for unit in units]
    some_bare = any(label.isdecimal() for label in labels)
    heights = []
    for label, size in zip(labels, sizes, strict=True):
        match = _BRACKETED_NUMBER.fullmatch(label) or _LEADING_NUMBER.fullmatch(label)
        if match := match or (_LABELLED_POINT.fullmatch(label) if some_bare else None):
            number, sides = size * float(match["number"].replace(",", "")), match.groupdict()
            towards = -math.inf if sides.get("below") else math.inf if sides.get("above") else number
            heights.append(math.nextafter(number, towards))
        elif label in _NOTHING:
            heights.append(-math.inf)
        else:
            return None
    return heights


def _by_ladder(labels: Sequence[str]) -> list[int] | None:
    ladder = next((ladder for ladder in wordings.LADDERS if set(labels) <= set(ladder)), None)
    return [ladder.index(label) for label in labels] if ladder else None


def _by_degree(labels: Sequence[str]) -> list[int] | None:
    """Degrees of one stem and perhaps its opposite: "very unlikely", "neither", "somewhat likely"."""
    parts = []
    for label in labels:
        if wordings.MIDDLE.fullmatch(label):
            parts.append((0, ""))
        elif match := wordings.GRADED.fullmatch(re.sub(r"^(?:do )?not (.+) at all$", r"not at all \1", label)):
            parts.append((wordings.DEGREES.get(match[1] or match[3], wordings.PLAIN), match[2]))
    stems = {stem for _, stem in parts if stem}
    negative = {low for low in stems for high in stems if _opposes(low, high)}
    if len(parts) < len(labels) or len(stems - negative) > 1:
        return None
    negative |= stems & {"disagree", "dissatisfied", "unlikely"}  # Nobody may have given the opposite answer.
    return [-degree if stem in negative else degree for degree, stem in parts]


def _opposes(low: str, high: str) -> bool:
    return f"{low}/{high}" in wordings.OPPOSITES or any(low == prefix + high for prefix in wordings.NEGATING)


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
