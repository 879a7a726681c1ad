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


class _Run:
    """Gives all threads of a worker one reconstructor, so that their events are batched together.

    Dask holds it as the result of a task: it copies it to each worker that needs it, and drops it with the run.
    """

    def __init__(self, settings: Mapping[str, Setting]) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._reconstructor: Reconstructor | None = None

    def __reduce__(self) -> tuple[type[_Run], tuple[Mapping[str, Setting]]]:
        return _Run, (self._settings,)

    def reconstructor(self) -> Reconstructor:
        with self._lock:
            if self._reconstructor is None:
                self._reconstructor = Reconstructor(self._settings)
            return self._reconstructor


def _reconstruct(file: str, run: _Run, then: Callable[[Result], Any] | None) -> Any:
    reconstructor = run.reconstructor()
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
    name = os.urandom(8).hex()
    run = client.submit(_Run, merged, key=f"traccc_setup-{name}")
    futures: list[Future[Any]] = client.map(
        _reconstruct, files, run=run, then=then, key=[f"traccc-{name}-{i}" for i in range(len(files))]
    )
    return futures
