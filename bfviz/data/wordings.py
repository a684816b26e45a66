"""The words that answers are given in, all in lower case. The rules that use them are in scales.py and answers.py."""

import re

_NUMBERING = r"(?:[(\[]?-?\d+[-=:.,)\]– ]+)?"
_NOT = r"(?:i )?(?:would )?(?:do|does|did|can?|prefer|rather|choose) ?(?:not|n['’]?t)"
_WAYS_NOT_TO_ANSWER = (
    r"\?+|\.[a-z]?|d/?k(?:/\w+)?|n[/.]?[akr]|unk(?:nown)?|missing|blank|skipped|no (?:answer|response|data|idea)",
    r"(?:refus(?:ed|al|e)|declined?)(?: to \w+)?",
    rf"{_NOT}(?: wish| want)?(?: to)? (?:know|remember|recall|answer|say|disclose|respond|apply)(?: ?/.*| or .*)?",
    r"not (?:applicable|relevant|answered|asked|available|known|stated|reported|recorded)(?: ?/.*| or .*)?",
    r"weiss nicht|keine angabe|k\. ?a|unbekannt|weet (?:ik )?niet|geen antwoord|onbekend",
    r"(?:je )?ne sai[st] pas|nsp|sans réponse|no sabe|no sé|no contesta|ns/nc|non so|non risponde|não sei|não sabe",
)
NO_ANSWER = re.compile(rf"{_NUMBERING}[(\[<]?(?:{'|'.join(_WAYS_NOT_TO_ANSWER)})[)\]>]?(?: \(-?\d+\))?")
# These are no answer only beside a scale that has no place for them.
NO_OPINION = re.compile(
    _NUMBERING + r"(?:i am |i['’]m )?(?:not sure|unsure|undecided|no opinion|can(?:not|['’]t) choose)"
)

# Each ladder runs from lowest to highest. A scale may use any of one ladder's words.
LADDERS = [
    ladder.split(", ")
    for ladder in (
        "zero, none, very low, low, medium, intermediate, moderate, normal, high, very high",
        "no, none, absent, minimal, very mild, slight, mild, moderate, moderately severe, marked, severe, very severe,"
        " extreme, present",
        "never, not at all, none of the time, almost never, hardly ever, very rarely, rarely, seldom,"
        " infrequently, not often, a little of the time, once in a while, occasionally, several days, sometimes,"
        " some of the time, half the time, half of the time, about half the time, a good bit of the time,"
        " more than half the days, over half the days, fairly often, quite often, regularly, often,"
        " frequently, very often, very frequently, usually, most of the time, nearly every day, almost always,"
        " nearly always, always, all of the time, all the time, constantly",
        "nie, fast nie, selten, gelegentlich, manchmal, oft, häufig, sehr oft, meistens, fast immer, immer",
        "nunca, casi nunca, raramente, rara vez, a veces, às vezes, a menudo, casi siempre, siempre, sempre",
        "jamais, presque jamais, rarement, parfois, souvent, très souvent, presque toujours, toujours",
        "none, none at all, not at all, very little, not much, a little, some, somewhat, a moderate amount,"
        " a fair amount, quite a bit, quite a lot, much, a lot, very much, a great deal",
        "terrible, very poor, very bad, poor, bad, below average, fair, acceptable, average, above average, good,"
        " very good, excellent",
        "definitely not, definitely no, probably not, probably no, no, maybe, might or might not, yes, probably,"
        " probably yes, definitely, definitely yes",
        "underweight, normal, normal weight, overweight, obese",
        "none, primary, secondary, tertiary",
        "less than high school, some high school, high school, some college, associate degree, bachelor's degree,"
        " master's degree, graduate degree, doctorate",
        "never, former, current",
        "nein, nee, nej, nei, ja",
        "before, pre, baseline, after, post, follow up",
        "small, medium, large",
        "controls, cases",
        "-, +, ++, +++",
        "0, i, ia, ib, ic, ii, iia, iib, iic, iii, iiia, iiib, iiic, iv, iva, ivb",
    )
]

# How strongly a label holds its stem, as in "slightly agree". The bare stem has `PLAIN`.
PLAIN = 5
DEGREES = {
    word: degree
    for degree, words in {
        -9: "not at all",
        -5: "not, non, do not, don't",
        -2: "not very, not much, not so, not too, not really",
        1: "slightly, a little, a little bit, a bit, mildly",
        2: "somewhat, some, tend to, partly, partially",
        3: "moderately, fairly, rather",
        4: "mostly, mainly, quite, quite a bit",
        6: "very, much, very much, a lot, strongly, highly, definitely, certainly",
        7: "extremely, very strongly",
        8: "completely, fully, totally, entirely, absolutely",
    }.items()
    for word in words.split(", ")
}
_DEGREE = "|".join(sorted(DEGREES, key=len, reverse=True))
GRADED = re.compile(rf"(?:i )?(?:({_DEGREE})[ -]?)?(.*?)(?: ({_DEGREE}))?")
MIDDLE = re.compile(  # the middle of a scale, or the group that another is compared with
    r"(neither|neutral)\b.*|undecided|uncertain|not sure|unsure|average|(about )?the same|no change"
    r"|normal|control|placebo|healthy|wt|wild[ -]?type"
)
NEGATION = re.compile(
    r"\b(?:no[nt]?|never|nie\w*|nicht|kein\w*|pas|nada|nunca|não|mai|nooit|inte|ikke|di?e?s\w+|не\w*)\b"
)
NEGATING = ("dis", "un", "in", "im", "non")
OPPOSITES = {
    *("bad/good", "poor/good", "low/high", "worse/better", "false/true", "difficult/easy", "negative/positive"),
    *("less/more", "lower/higher", "oppose/support", "oppose/favor", "oppose/favour", "liberal/conservative"),
}

DAYS = {"minute": 1 / 1440, "min": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
# Wordings of a rate, rewritten with a number that is only there to sort them.
RATES = {
    r"^once or twice$": "0.5 a year",
    r"^(?:most days|(?:daily or )?(?:almost|nearly) (?:daily|every day))$": "6 a week",
    r"\bdaily|every ?day": "1 a day",
    r"\bannually": "1 a year",
    r"\b(?:(week|month|year)ly|every (week|month|year))": r"1 a \1\2",
    r"\bonce or twice": "1.5",
    r"\bonce": "1",
    r"\btwice": "2",
    r"\ba few": "2.5",
    r"\bseveral": "3",
}
