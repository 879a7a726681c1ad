"""From arrays and files to events, and from events to results."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import Event, InputError
from ._result import Result, from_native

Path: TypeAlias = str | os.PathLike[str]
Setting: TypeAlias = bool | int | float | Path | Sequence[int | float | Path] | None
"""The value of a setting. None leaves it at its default."""

_Whole = TypeVar("_Whole", np.uint32, np.uint64)
_Real = TypeVar("_Real", np.float32, np.float64)


def merge(settings: Mapping[str, Setting] | None, named: Mapping[str, Setting]) -> dict[str, Setting]:
    return {name.removesuffix("_"): value for name, value in {**(settings or {}), **named}.items()}


def _texts(name: str, value: Setting) -> list[str]:
    if value is None:
        return []
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, bool | np.bool_):
        return [json.dumps(bool(value))]
    if not isinstance(value, Sequence):
        return [str(value)]
    texts = [text for item in value for text in _texts(name, item)]
    if name == "material":
        return texts
    return [",".join(texts) if name == "devices" else f"[{','.join(texts)}]"]


def _column(name: str, values: ArrayLike, kinds: str, what: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in kinds):
        raise InputError(f"`{name}` must be one row of {what}, and is {array.dtype} of shape {array.shape}")
    return array


def _whole(name: str, values: ArrayLike, dtype: type[_Whole]) -> NDArray[_Whole]:
    # A float has lost the last digits of an identifier, and a cast would wrap around.
    array, most = _column(name, values, "iu", "integers"), np.iinfo(dtype).max
    if array.size > 0 and not 0 <= int(array.min()) <= int(array.max()) <= most:
        raise InputError(f"`{name}` must be from 0 to {most}, and runs from {array.min()} to {array.max()}")
    return array.astype(dtype, copy=False)


def _real(name: str, values: ArrayLike, dtype: type[_Real]) -> NDArray[_Real]:
    return _column(name, values, "iuf", "numbers").astype(dtype, copy=False)


class Ticket:
    """Stands for the result of a submitted event."""

    def __init__(self, native: _native.Ticket) -> None:
        self._native = native

    def is_ready(self) -> bool:
        """Whether `wait` would return at once."""
        return self._native.is_ready()

    def wait(self) -> Result:
        """Sleeps until the result is there. It can be called once."""
        return from_native(self._native.wait())


class Reconstructor:
    """Turns events into tracks. Threads may share one, and it lets go of the GIL while it works.

    The settings are the flags of `traccc reco`, with `_` for `-`. A name with a dot is one of the
    configuration, and must come in the mapping:

        Reconstructor({"acceptance.min_pt": 0.9}, preset="full", until="vertices")

    `from_` is `--from`. With no settings, it finds tracks of cells in the built-in detector at 2 T. Any other
    detector needs `field` and `material`, or else `events`: a folder whose `simulation.json` states them.

    After a `fork`, the child must make its own. With its parent's, it gets `BackendError`.
    """

    def __init__(self, settings: Mapping[str, Setting] | None = None, /, **named: Setting) -> None:
        merged = merge(settings, named)
        self._native = _native.Reconstructor(
            [(name, text) for name, value in merged.items() for text in _texts(name, value)]
        )
        self._of_cells = merged.get("from") != "measurements"

    @property
    def hardware(self) -> str:
        """What it runs on, in words."""
        return self._native.hardware()

    def set_conditions(self, path: Path) -> None:
        """Uses the conditions in this file for the events that are handed in from now on."""
        self._native.set_conditions(path)

    def cells(
        self,
        geometry_id: ArrayLike,
        channel0: ArrayLike,
        channel1: ArrayLike,
        value: ArrayLike,
        *,
        time: ArrayLike | None = None,
        number: int = 0,
    ) -> Event:
        """An event of a copy of these cells, in any order. `value` is the charge, in any unit."""
        modules = _whole("geometry_id", geometry_id, np.uint64)
        channels = [_whole("channel0", channel0, np.uint32), _whole("channel1", channel1, np.uint32)]
        times = np.zeros(len(modules), np.float32) if time is None else _real("time", time, np.float32)
        return self._native.cells(modules, channels, [_real("value", value, np.float32), times], number)

    def measurements(
        self,
        geometry_id: ArrayLike,
        local0: ArrayLike,
        local1: ArrayLike,
        var_local0: ArrayLike,
        var_local1: ArrayLike,
        *,
        number: int = 0,
    ) -> Event:
        """An event for `from_="measurements"`. Hits count them in this order.

        A coordinate whose variance is infinite is not measured.
        """
        named = {"local0": local0, "local1": local1, "var_local0": var_local0, "var_local1": var_local1}
        columns = [_real(name, values, np.float64) for name, values in named.items()]
        return self._native.measurements(_whole("geometry_id", geometry_id, np.uint64), columns, number)

    def read(self, path: Path) -> Iterator[Event]:
        """The events of a folder of ACTS's or Kaggle's files, one such file, or a raw file. Each is read when due.

        They are reconstructed with the field and the material of the `simulation.json` beside them, where the
        settings state none. Where the settings state others, those are used, with a warning.
        """
        return self._read(self._native.open(path, self._of_cells))

    def _read(self, source: _native.EventSource) -> Iterator[Event]:
        for index in range(len(source)):
            yield self._native.read(source, index)
        source.check_end()

    def sample(self) -> Event:
        """The built-in event: a top pair and 200 other collisions in the built-in detector."""
        return self._native.read(self._native.open(None, True), 0)

    def reconstruct(self, event: Event) -> Result:
        """Reconstructs one event by itself, as soon as can be."""
        return from_native(self._native.reconstruct(event))

    def submit(self, event: Event, *, wait: bool = True) -> Ticket:
        """Hands an event in, to be batched with others. If the queue is full, it waits or raises `QueueFullError`."""
        return Ticket(self._native.submit(event, wait))

    def map(self, events: Iterable[Event]) -> Iterator[Result]:
        """Reconstructs any number in batches, holding only those in flight, and yields their results in order.

        An error comes after the results of the events before it.
        """
        tickets: deque[Ticket] = deque()
        events = iter(events)
        while True:
            try:
                event = next(events, None)
            except Exception:
                yield from (ticket.wait() for ticket in tickets)
                raise
            if event is None:
                break
            while tickets and tickets[0].is_ready():
                yield tickets.popleft().wait()
            tickets.append(self.submit(event))
        while tickets:
            yield tickets.popleft().wait()
