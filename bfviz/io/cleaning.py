"""Names and cells, made to mean the same however they were typed or stored."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from bfviz.io.dataset import counted, listed
from bfviz.io.decimals import SURE_LISTS, Decimal, are_lists, marks_of
from bfviz.notes import Level, Note

FEW_VALUES = 4  # numbers with no more distinct values keep them as levels
MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A")
# In a column of numbers these can only stand for a missing number. Among words, "-" or "?" may be an answer.
NO_NUMBER = re.compile(r"[-–—.?*]+|n\.?/?[ad]\.?|<na>|nan|null|missing|\\n|#\S+|\[[a-z ]+\]", re.I)
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.I)
_DRESSED = re.compile(r"([-+(<>]?)[$€£¥]? ?(-?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?[%$€£]?\)?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE_NAME = re.compile(rf"\d\d?-({_MONTH})(-\d+)?|({_MONTH})-\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d+", re.I)
_DATE = re.compile(r"\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}([ T]\d+:.*)?")
_QUARTER = re.compile(r"(\d{4})[ :/-]?Q([1-4])|Q([1-4])[ /-]?(\d{4})", re.I)
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/M](\d\d)")
_TIME = re.compile(r"(\d+):(\d+)(?::(\d+(?:\.\d+)?))? ?(?:([ap])m)?", re.I)
DAY = 1 / 366  # in the years that dates are held as
_DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y")
_POINT = Decimal()
_FLOATS = (float, np.floating)
_INVISIBLE = re.compile("[\u200b\u200e\u200f\ufeff\u2060]")


def text_of(value: object) -> str:
    """A cell or a name as text: one form for accents and spaces, and 1.0 as 1."""
    if isinstance(value, _FLOATS):
        whole = value.is_integer() and abs(float(value)) < 1e16
        return "" if math.isnan(value) else str(int(value)) if whole else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    text = str(value)
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFC", text))).split())


def number_of(text: str, decimal: str = ".") -> float:
    """The number that `text` spells, also as 1,200.50, $3, 40% or <0.1; otherwise NaN."""
    if text[:1].isalpha() and text[0] not in "iI":
        return math.nan
    if decimal == ",":
        text = (
            text.translate({ord(","): ".", ord("."): ","}) if re.search(r",|^[1-9]\d{0,2}(\.\d{3})+$", text) else text
        )
    if _NUMBER.fullmatch(text):
        return float(text)
    if len(text) > 40 or not (match := _DRESSED.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-"))):
        return math.nan
    mark, digits = match.groups()
    digits = re.sub("[,' ]", "", digits) if _GROUPED.fullmatch(digits) else digits.replace(",", ".")
    if not _NUMBER.fullmatch(digits):
        return math.nan
    value = -float(digits) if mark in ("-", "(") else float(digits)
    return math.nextafter(value, {"<": -math.inf, ">": math.inf}.get(mark, value))


def years_of(texts: list[str]) -> np.ndarray | None:
    """Dates as fractional years; None unless exactly one way of writing dates fits all the texts."""
    if not texts or not all(_DATE.fullmatch(_first_day(text)) for text in texts):
        return None
    plain = [re.sub(r"(?<=\d)(st|nd|rd|th)|[ T]\d+:.*", "", _first_day(text)) for text in texts]
    plain = [" ".join(part if part.isdigit() else part[:3] for part in re.findall(r"\w+", text)) for text in plain]
    readings = [pd.to_datetime(plain, format=order, errors="coerce") for order in _DATE_ORDERS]
    fitting = [dates for dates in readings if not dates.hasnans]
    if len(fitting) != 1:
        return None
    days = fitting[0].day_of_year.to_numpy() - 1 + np.array([_time_of_day(text) for text in texts])
    return fitting[0].year.to_numpy() + days * DAY


def _first_day(text: str) -> str:
    """The date on which a quarter or a month begins. Any other text stays as it is."""
    if quarter := _QUARTER.fullmatch(text):
        return f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}-01"
    return f"{month[1]}-{month[2]}-01" if (month := _YEAR_AND_MONTH.fullmatch(text)) else text


def _time_of_day(text: str) -> float:
    """The share of the day that has passed, or 0 if no time is given."""
    if not (time := _TIME.search(text)):
        return 0.0
    hours = int(time[1]) % 12 + 12 * (time[4] in "pP") if time[4] else int(time[1])
    return (hours + int(time[2]) / 60 + float(time[3] or 0) / 3600) / 24


def unique_names(names: Iterable[object], notes: list[Note], what: str = "variable") -> list[str]:
    """Names as text, with blank ones filled in and repeats numbered: TP53, TP53.2."""
    given = [" ".join(map(text_of, name)).strip() if isinstance(name, tuple) else text_of(name) for name in names]
    taken, uses = set(given), dict[str, int]()
    result, repeats = [], []
    for place, name in enumerate(given, 1):
        new = name
        if not name or name in uses:
            stem = name or f"unnamed_{place}"
            new = stem
            while new in taken:
                uses[stem] = uses.get(stem, 1) + 1
                new = f"{stem}.{uses[stem]}"
            taken.add(new)
            if name:
                repeats.append(new)
        uses.setdefault(name, 1)
        result.append(new)
    if blank := given.count(""):
        fact = f"Named {counted(blank, f'blank {what} name')} by position, as in {result[given.index('')]}."
        notes.append(Note("blank_names", fact, [new for new, name in zip(result, given, strict=True) if not name]))
    if repeats:
        fact = f"Renamed {counted(len(repeats), f'repeated {what} name')} to be unique: {listed(repeats)}."
        notes.append(Note("repeated_names", fact, repeats))
    dates = [name for name in given if _DATE_NAME.fullmatch(name)]
    if what == "variable" and 0 < len(dates) < len(given):
        fact = (
            f"These names look like dates: {listed(dates)}. A spreadsheet may have made them from gene symbols "
            "such as SEPT2 or MARCH1; they were left as they are."
        )
        notes.append(Note("names_like_dates", fact, dates))
    return result


def is_number(frame: pd.DataFrame) -> np.ndarray:
    """Which columns hold numbers."""
    return np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)


def clean(frame: pd.DataFrame, missing: Collection[str], notes: list[Note], decimal: Decimal = _POINT) -> pd.DataFrame:
    """`frame` with every column as numbers, text or ordered categories, and every missing cell as NaN."""
    numeric = is_number(frame)
    tidy = _are_tidy(frame, np.flatnonzero(numeric), missing)
    if numeric.all():
        return frame if tidy else _numbers(frame, missing, notes)
    names, frame = frame.columns, titled(frame, range(frame.shape[1]))
    ordered = np.array([getattr(dtype, "ordered", False) for dtype in frame.dtypes], bool)
    changed = {} if tidy else dict(_numbers(frame.loc[:, numeric], missing, notes).items())
    others = {place: frame[place] for place in frame.columns[~numeric & ~ordered]}
    changed |= _texts(others, names, missing, notes, decimal)
    for place, cells in changed.items():
        frame.isetitem(place, getattr(cells, "array", cells))  # so that no index is aligned
    return titled(frame, names)


def titled(frame: pd.DataFrame, names: Iterable[object]) -> pd.DataFrame:
    """`frame` under other column names, without the copy that `set_axis` makes before pandas 3."""
    frame = frame.copy(deep=False)
    frame.columns = names
    return frame


def are_absent(values: np.ndarray, missing: Collection[str]) -> np.ndarray:
    """Which numbers are infinite, or stand for a missing one."""
    absent = np.isinf(values)
    for code in map(number_of, missing):
        if not math.isnan(code):
            absent |= values == code
    return absent


def _are_plain(dtypes: pd.Series) -> bool:
    return all(isinstance(dtype, np.dtype) for dtype in set(dtypes))


def _are_tidy(frame: pd.DataFrame, places: np.ndarray, missing: Collection[str]) -> bool:
    """Whether these columns of numbers can stay as they are. They are looked at in parts, to spare a copy of all."""
    parts = np.array_split(places, 1 + min(len(places), len(places) * len(frame) // 500_000))
    plain = _are_plain(frame.dtypes.iloc[places])
    return plain and not any(are_absent(frame.iloc[:, part].to_numpy(), missing).any() for part in parts if len(part))


def _numbers(frame: pd.DataFrame, missing: Collection[str], notes: list[Note]) -> pd.DataFrame:
    values = frame.to_numpy() if _are_plain(frame.dtypes) else frame.to_numpy(float, na_value=np.nan)
    if infinite := int(np.isinf(values).sum()):
        notes.append(Note("infinite", f"{counted(infinite, 'infinite value')} counted as missing."))
    return pd.DataFrame(np.where(are_absent(values, missing), np.nan, values), frame.index, frame.columns, copy=False)


def _texts(
    given: dict[int, pd.Series], names: pd.Index, missing: Collection[str], notes: list[Note], decimal: Decimal
) -> dict[int, np.ndarray | pd.Series]:
    """New cells for those of these columns that need them."""
    columns, strays, missing = {}, dict[str, str](), {"", *missing}
    lists = {}  # the number of distinct lists in each column that has them
    missing_numbers = [number_of(code) for code in missing]
    for place, cells in given.items():
        if cells.dtype.kind == "m":
            columns[place] = cells.dt.total_seconds().to_numpy()
            continue
        try:
            codes, distinct = factorized(cells)
        except TypeError:  # lists, dicts and arrays in cells
            columns[place] = cells = cells.map(text_of)
            codes, distinct = factorized(cells)
        texts = np.array([*map(text_of, distinct), ""], object)  # factorize gives -1, the last, to a missing cell
        absent = np.array([text in missing for text in texts])
        # Cells that were read as numbers are spelled with a point, whatever the file had.
        written = [text if isinstance(cell, str) else "" for text, cell in zip(texts, (*distinct, ""), strict=True)]
        marks = [mark if text else "." for text, mark in zip(written, marks_of(written, decimal), strict=True)]
        numbers = np.array([*map(number_of, texts, marks)])
        absent |= np.isin(numbers, missing_numbers)
        words = np.isnan(numbers) & ~absent
        found = ~words & ~absent
        bands = found.sum() <= 10 and any(text[0] in "<>" for text in texts[found])  # under and over 65
        declared = isinstance(cells.dtype, pd.CategoricalDtype) and found.sum() > FEW_VALUES
        if are_lists(texts[~absent], decimal):
            lists[text_of(names[place])] = sum("," in text for text in texts)
        elif found.any() and not bands and not declared:
            unread = words & np.array([not NO_NUMBER.fullmatch(text) for text in texts])
            # A few words among many numbers are slips or remarks. Beside a few codes, a word is a level.
            if not unread.any() or (found.sum() > max(10, 2 * unread.sum()) and unread[codes].mean() < 0.5):
                columns[place] = np.where(found & np.isfinite(numbers), numbers, np.nan)[codes]
                strays |= {text_of(names[place]): repr(texts[words][0])} if words.any() else {}
                continue
        levels = np.where(absent, np.nan, texts)
        if cells.dtype.name not in ("object", "str") or codes.min(initial=0) < 0 or levels[:-1].tolist() != distinct:
            columns[place] = levels[codes]
    if strays:
        fact = f"Text among the numbers of {listed(strays)} counts as missing."
        notes.append(Note("text_among_numbers", fact, strays, examples=listed(strays.values(), 3)))
    if lists and not decimal.stated:
        fact = f"In {listed(lists)}, cells such as 1,4 are read as lists of options."
        level = Level.FINDING if min(lists.values()) < SURE_LISTS else Level.ROUTINE
        notes.append(Note("lists", fact, lists, level, "To read them as decimals", {"decimal": ","}))
    return columns


def factorized(cells: pd.Series) -> tuple[np.ndarray, list]:
    """Each cell's code, -1 if it is missing, and the distinct cells."""
    codes, distinct = pd.factorize(cells.to_numpy()) if cells.dtype == object else cells.array.factorize()
    return codes, distinct.tolist()
