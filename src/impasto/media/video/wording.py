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
"""Matches five digits, two decimal places, two decimals, degrees with minutes, or what3words."""
_CODE = re.compile(r"(?=[a-z\d+]{5})[a-z\d+]*(\d[a-z+]+\d|[a-z]\d+[a-z])", re.IGNORECASE)
"""Matches a word of five or more characters that mixes letters and digits, as a geohash does."""
MAX_LENGTH = 1000
"""Text of more characters than this is taken for data, as no subtitle or title is so long."""


def is_plain_wording(text: str) -> bool:
    """Whether `text` is free of numbers and codes that could give a position."""
    if len(text) > MAX_LENGTH:
        return False
    rest = _EVERYDAY_NUMBER.sub("", text)
    if sum(map(str.isdigit, rest)) > MAX_DIGITS:
        return False
    if _PRECISE_NUMBER.search(rest):
        return False
    words = re.split(r"[^\w+]", rest)
    return not any(_CODE.match(word) for word in words)
