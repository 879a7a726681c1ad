"""Reconstruction on a Dask cluster whose workers see the same files."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._reconstructor import Path, Reconstructor, Setting, merge
from ._result import Result

if TYPE_CHECKING:
    from distributed import Client, Future

__all__ = ["reconstruct"]

_lock = threading.Lock()
_kept: dict[str, Reconstructor] = {}


def _shared(run: str, settings: Mapping[str, Setting]) -> Reconstructor:
    """One for all threads of this worker, so that their events are batched together."""
    with _lock:
        if run not in _kept:
            _kept.clear()
            _kept[run] = Reconstructor(settings)
        return _kept[run]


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
    merged = merge(settings, named)
    kind = "measurements" if merged.get("from") == "measurements" else "cells"
    files = [os.path.abspath(file) for _, file in _native.find_events(events, kind)]
    # Files may have changed since an earlier call with the same settings, so nothing of that is used.
    run = os.urandom(8).hex()
    futures: list[Future[Any]] = client.map(
        _reconstruct, files, run=run, settings=merged, then=then, key=[f"traccc-{run}-{i}" for i in range(len(files))]
    )
    return futures
