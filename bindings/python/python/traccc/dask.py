"""Reconstruction on a Dask cluster whose workers see the same files."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._reconstructor import Path, Reconstructor, Setting, merge
from ._result import Result

if TYPE_CHECKING:
    from distributed import Client, Future

__all__ = ["reconstruct"]

# A worker cannot tell when a run has ended, so it keeps the reconstructors of this many, until they are idle this long.
_MAX_RUNS = 4
_IDLE_SECONDS = 60.0

_lock = threading.Lock()
# By run: its reconstructor and the time of its last use. The least recently used comes first.
_kept: dict[str, tuple[Reconstructor, float]] = {}


def _shared(run: str, settings: Mapping[str, Setting]) -> Reconstructor:
    """The run's reconstructor for all threads of this worker, so that their events are batched together."""
    with _lock:
        own = _kept.pop(run, None)
        for other in list(_kept):
            if len(_kept) >= _MAX_RUNS or time.monotonic() - _kept[other][1] > _IDLE_SECONDS:
                del _kept[other]
        reconstructor = own[0] if own else Reconstructor(settings)
        _kept[run] = (reconstructor, time.monotonic())
        return reconstructor


def _reconstruct(file: str, run: str, settings: Mapping[str, Setting], then: Callable[[Result], Any] | None) -> Any:
    reconstructor = _shared(run, settings)
    (result,) = reconstructor.map(reconstructor.read(file))
    return result if then is None else then(result)


def reconstruct(
    client: Client,
    events: Path,
    settings: Mapping[str, Setting] | None = None,
    /,
    *,
    then: Callable[[Result], Any] | None = None,
    **named: Setting,
) -> list[Future[Any]]:
    """Starts a task for each event in the folder `events`, and returns their futures by event number.

    The settings are those of `Reconstructor`; give paths that the workers can follow. Each future holds
    a `Result`, or what `then` makes of that on the worker. If a worker dies, Dask does its events again,
    with the same bits.
    """
    merged = {"events": os.path.abspath(events), **merge(settings, named)}
    kind = "measurements" if merged.get("from") == "measurements" else "cells"
    files = [os.path.abspath(file) for _, file in _native.find_events(events, kind)]
    # Files may have changed since an earlier call with the same settings, so nothing of that is used.
    run = os.urandom(8).hex()
    futures: list[Future[Any]] = client.map(
        _reconstruct, files, run=run, settings=merged, then=then, key=[f"traccc-{run}-{i}" for i in range(len(files))]
    )
    return futures
