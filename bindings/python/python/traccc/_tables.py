"""Tables of NumPy arrays: the checks of their columns, and their form as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import InputError

_Integer = TypeVar("_Integer", np.uint32, np.uint64)
_Float = TypeVar("_Float", np.float32, np.float64)


def _column(name: str, values: ArrayLike, kinds: str, what: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in kinds):
        raise InputError(f"`{name}` must be a 1-D array of {what}, but is {array.dtype} of shape {array.shape}")
    return array


def integer_column(name: str, values: ArrayLike, dtype: type[_Integer]) -> NDArray[_Integer]:
    # Floats are refused because they lose the last digits of an identifier. The range is checked
    # because a cast would wrap around.
    array, maximum = _column(name, values, "iu", "integers"), np.iinfo(dtype).max
    if array.size > 0 and not 0 <= int(array.min()) <= int(array.max()) <= maximum:
        raise InputError(f"`{name}` must be from 0 to {maximum}, and runs from {array.min()} to {array.max()}")
    return array.astype(dtype, copy=False)


def float_column(name: str, values: ArrayLike, dtype: type[_Float]) -> NDArray[_Float]:
    return _column(name, values, "iuf", "numbers").astype(dtype, copy=False)


def to_csv(table: Mapping[str, ArrayLike]) -> str:
    """Returns the text of a table, in which each number reads back to the same bits. A scalar fills its column."""
    columns = {name: np.atleast_1d(np.asarray(values)) for name, values in table.items()}
    try:
        filled = np.broadcast_arrays(*columns.values())
    except ValueError:
        shapes = ", ".join(f"`{name}` {values.shape}" for name, values in columns.items())
        raise InputError(f"the columns of a table differ in length: {shapes}") from None
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(values.astype(str) for values in filled), strict=True))
    return text.getvalue()
