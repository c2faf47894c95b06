"""Telling words from data, so that no position travels with a clip's subtitles or titles.

Drones and dashboard cameras spell a position in too many ways to list. But each way needs more
digits than speech uses, or a code that mixes them with letters. So only text without those is kept.
"""

import re

MAX_DIGITS = 5
_EVERYDAY_NUMBER = re.compile(
    r"""(?<![\w.,:°+]) (
        (1[5-9]|20)\d\d s?            # a year
        | ([01]?\d|2[0-3]):[0-5]\d    # a time of day
        | \d{1,3} ([,. ]000)+         # a round sum
        | (?<=[$€£]) \d{1,3} [.,]\d\d  # a price
    ) (?![\w°'"]|[.,:]\d)""",
    re.VERBOSE,
)
_PRECISE_NUMBER = re.compile(
    r"\d{5} | \d[.,]\d\d | \d[.,]\d .* \d[.,]\d | \d\s*°\s*\d | ///", re.VERBOSE | re.DOTALL
)
"""Also a pair of decimals, degrees with minutes, and the mark of a three-word address."""
_CODE = re.compile(r"(?=[a-z\d+]{5})[a-z\d+]*(\d[a-z+]+\d|[a-z]\d+[a-z])", re.IGNORECASE)
MAX_LENGTH = 1000
"""No subtitle or title is longer."""


def is_plain_wording(text: str) -> bool:
    if len(text) > MAX_LENGTH:
        return False
    rest = _EVERYDAY_NUMBER.sub("", text)
    if sum(map(str.isdigit, rest)) > MAX_DIGITS:
        return False
    return not (_PRECISE_NUMBER.search(rest) or any(map(_CODE.match, re.split(r"[^\w+]", rest))))
