from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "VERSION",
    "AlignmentError",
    "BackendError",
    "Error",
    "Event",
    "EventSource",
    "InputError",
    "QueueFullError",
    "Reconstructor",
    "Ticket",
    "align",
    "find_events",
]

_Path: TypeAlias = str | PathLike[str]
_Tables: TypeAlias = tuple[str, dict[str, dict[str, NDArray[Any]]]]

VERSION: str

class Error(Exception): ...
class InputError(Error): ...
class AlignmentError(Error): ...
class BackendError(Error): ...
class QueueFullError(Error): ...

@final
class Event:
    @property
    def number(self) -> int: ...
    def with_hit_lists(self, lists: Sequence[Sequence[int]]) -> Event: ...
    def with_regions(self, regions: Sequence[Sequence[float]]) -> Event: ...

@final
class EventSource:
    def __len__(self) -> int: ...
    def check_end(self) -> None: ...

@final
class Ticket:
    def is_ready(self) -> bool: ...
    def wait(self) -> _Tables: ...

@final
class Reconstructor:
    def __new__(cls, settings: Sequence[tuple[str, str]]) -> Reconstructor: ...
    def hardware(self) -> str: ...
    def set_conditions(self, path: _Path) -> None: ...
    def cells(
        self,
        modules: NDArray[np.uint64],
        channels: Sequence[NDArray[np.uint32]],
        values_and_times: Sequence[NDArray[np.float32]],
        number: int,
    ) -> Event: ...
    def measurements(
        self, modules: NDArray[np.uint64], columns: Sequence[NDArray[np.float64]], number: int
    ) -> Event: ...
    def open(self, path: _Path | None, of_cells: bool) -> EventSource: ...
    def read(self, source: EventSource, index: int) -> Event: ...
    def reconstruct(self, event: Event) -> _Tables: ...
    def submit(self, event: Event, waits: bool) -> Ticket: ...

def find_events(path: _Path, kind: str) -> list[tuple[int, Path]]: ...
def align(
    settings: Sequence[tuple[str, str]],
    runs: Sequence[tuple[_Path, bool, bool]],
    options: dict[str, Any],
    mille: _Path | None,
) -> str: ...
