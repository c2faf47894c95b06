"""What is done to a command line before it is parsed."""

import glob
import os
from collections.abc import Sequence
from itertools import pairwise
from typing import get_args

from impasto.masks.options import MaskOptions, Method


def with_subject_method(arguments: Sequence[str]) -> list[str]:
    """Give a bare --subject its default, since cyclopts has no option with an optional value."""

    def is_method(word: str) -> bool:
        """A mistyped method counts too, so that the parser lists the right ones."""
        return word in (*get_args(Method), "none") or (word.isalpha() and not os.path.lexists(word))

    return [
        f"--subject={MaskOptions.method}" if word == "--subject" and not is_method(after) else word
        for word, after in pairwise([*arguments, ""])
    ]


def with_wildcards_expanded(arguments: Sequence[str]) -> list[str]:
    """Expand * and ? where the shell has not, as on Windows. An output's name is left alone."""
    expanded = []
    for before, word in pairwise(["", *arguments]):
        is_pattern = ("*" in word or "?" in word) and not os.path.lexists(word)
        if is_pattern and before not in ("-o", "--output"):
            # Brackets are common in names, and no wildcard on Windows.
            expanded += sorted(glob.glob(word.replace("[", "[[]"))) or [word]  # noqa: PTH207
        else:
            expanded.append(word)
    return expanded
