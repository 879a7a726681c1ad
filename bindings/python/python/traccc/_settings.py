"""Settings by name, and their conversion to the texts that the tracker parses."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeGuard

import numpy as np

from ._detector import Detector

Path: TypeAlias = str | os.PathLike[str]
Setting: TypeAlias = bool | int | float | Path | Sequence[int | float | Path] | Detector | None
"""The value of a setting. None selects the default."""


def merge(settings: Mapping[str, Setting] | None, named: Mapping[str, Setting]) -> dict[str, Setting]:
    return {name.removesuffix("_"): value for name, value in {**(settings or {}), **named}.items()}


def with_files(settings: Mapping[str, Setting]) -> dict[str, Setting]:
    """Replaces a `Detector` by its files, which exist for as long as it does. Other settings take precedence."""
    detector = settings.get("detector")
    given = {name: value for name, value in settings.items() if value is not None and value is not detector}
    return {**detector.settings(), **given} if isinstance(detector, Detector) else dict(settings)


def texts(value: Setting) -> list[str]:
    """Returns the text of `value`, or that of each of its items."""
    if value is None:
        return []
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, bool | np.bool_):
        return [json.dumps(bool(value))]
    return [text for item in value for text in texts(item)] if is_list(value) else [str(value)]


def is_list(value: object) -> TypeGuard[Sequence[int | float | Path]]:
    return isinstance(value, Sequence) and not isinstance(value, str)


def to_pairs(settings: Mapping[str, Setting]) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    for name, value in with_files(settings).items():
        if is_list(value) and name != "material":
            joined = ",".join(texts(value))
            pairs.append((name, joined if name == "devices" else f"[{joined}]"))
        else:
            pairs.extend((name, text) for text in texts(value))
    return pairs
