"""Names as people type them."""

import re
import unicodedata


def slug(name: str) -> str:
    """A name without case, accents or punctuation: fit to compare, and for a file's name."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[\W_]+", "-", plain).strip("-")
