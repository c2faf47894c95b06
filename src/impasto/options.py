"""The bases of every set of options. They check names and types against the annotations."""

import difflib
import math
import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from types import NoneType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from impasto.errors import ImpastoError

DEFAULT_VGG = "vgg16.tv_in1k"

_DESCRIPTIONS = {int: "a whole number", float: "a number", bool: "True or False", Path: "a path"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Values become their field's own type, so NumPy's numbers and strings for paths will do."""

    def __new__(cls, **given: Any) -> Self:
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            near = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {near[0]}?" if near else f"there are: {', '.join(known)}"
            raise ImpastoError(f"no option is called {name}; {hint}")
        options = super().__new__(cls)
        object.__setattr__(options, "_given", tuple(given))
        return options

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self))
        for name, value in self.given().items():
            try:
                object.__setattr__(self, name, _converted(value, hints[name]))
            except TypeError, ValueError:
                raise ImpastoError(f"{name} is {_described(hints[name])}, not {value!r}") from None

    def given(self) -> dict[str, Any]:
        """The options that the caller named, as against those that have their defaults."""
        return {name: getattr(self, name) for name in vars(self)["_given"]}


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(Options):
    """The options that everything which runs a network shares."""

    device: str = "auto"
    """cuda, cuda:N, mps or cpu. auto takes the fastest."""
    precision: Literal["auto", "full", "half"] = "auto"
    """half computes in 16 or 8 bits where the hardware has them, which is faster and looks the
    same. auto takes it on CPUs and CUDA. full is float32."""
    weights: Path | None = None
    """A folder of pretrained networks, each in a folder of its name, in place of downloads."""

    def __post_init__(self) -> None:
        # A torch.device, too, is known by its name.
        object.__setattr__(self, "device", str(self.device))
        super().__post_init__()

    def for_networks(self) -> dict[str, Any]:
        """Just these three, to hand on from a larger set of options."""
        return {field.name: getattr(self, field.name) for field in fields(NetworkOptions)}


def _converted(value: Any, kind: Any) -> Any:
    """`value` as an instance of the annotation `kind`, or else a TypeError."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Union:
        for part in parts:
            try:
                return _converted(value, part)
            except TypeError:
                continue
    elif origin is Literal and isinstance(value, str) and value in parts:
        return value
    elif origin is tuple and isinstance(value, Iterable):
        items = [value] if isinstance(value, str) else list(value)
        if parts[-1] is ... or len(items) == len(parts):
            return tuple(_converted(item, parts[0]) for item in items)
    elif kind is NoneType and value is None:
        return None
    elif kind is bool and value in (False, True):
        return bool(value)
    elif kind is int and isinstance(value, numbers.Real) and value % 1 == 0:
        return math.floor(value)
    elif kind is float and isinstance(value, numbers.Real):
        return float(value)
    elif kind is Path:
        return Path(os.fspath(value))
    elif kind is str and isinstance(value, str):
        return str(value)
    raise TypeError(kind)


def _described(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Union:
        return " or ".join(_described(part) for part in parts if part is not NoneType)
    if origin is Literal:
        return parts[0] if len(parts) == 1 else f"one of {', '.join(parts)}"
    if origin is tuple:
        return f"{'a list' if parts[-1] is ... else 'a pair'}, each {_described(parts[0])}"
    return _DESCRIPTIONS.get(kind, "a name")
