"""Reconstruction on a Dask cluster whose workers see the same files."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._reconstructor import Reconstructor
from ._result import Result
from ._settings import Path, Setting, merge

if TYPE_CHECKING:
    from distributed import Client, Future

__all__ = ["reconstruct"]

# A worker cannot tell when a run has ended, so it caches the reconstructors of up to _MAX_RUNS
# runs, each until it has been idle for _IDLE_SECONDS.
_MAX_RUNS = 4
_IDLE_SECONDS = 60.0

_lock = threading.Lock()
# Maps a run to its reconstructor and the time of its last use. The least recently used comes first.
_kept: dict[str, tuple[Reconstructor, float]] = {}


def _shared(run: str, settings: Mapping[str, Setting]) -> Reconstructor:
    """Returns the run's reconstructor, which all threads of this worker share so that their events are batched."""
    with _lock:
        cached = _kept.pop(run, None)
        for other in list(_kept):
            if len(_kept) >= _MAX_RUNS or time.monotonic() - _kept[other][1] > _IDLE_SECONDS:
                del _kept[other]
        reconstructor = cached[0] if cached else Reconstructor(settings)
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

    The settings are those of `Reconstructor`, and their paths must be valid on the workers. Each future holds a
    `Result`, or the value of `then(result)`, which is called on the worker. If a worker dies, Dask repeats its
    events, with bit-identical results.
    """
    merged = {"events": os.path.abspath(events), **merge(settings, named)}
    kind = "measurements" if merged.get("from") == "measurements" else "cells"
    files = [os.path.abspath(file) for _, file in _native.find_events(events, kind)]
    # The files may have changed since an earlier call with the same settings, so a fresh key keeps
    # Dask from reusing its results.
    run = os.urandom(8).hex()
    futures: list[Future[Any]] = client.map(
        _reconstruct, files, run=run, settings=merged, then=then, key=[f"traccc-{run}-{i}" for i in range(len(files))]
    )
    return futures
