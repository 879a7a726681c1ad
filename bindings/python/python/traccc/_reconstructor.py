"""The reconstructor, which builds events from arrays or files and reconstructs them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._native import Event, InputError
from ._result import Result, from_native
from ._settings import Path, Setting, merge, to_pairs
from ._tables import float_column, integer_column


class Ticket:
    """A handle to the future result of a submitted event."""

    def __init__(self, native: _native.Ticket) -> None:
        self._native = native

    def is_ready(self) -> bool:
        """Returns whether `wait` would return without blocking."""
        return self._native.is_ready()

    def wait(self) -> Result:
        """Blocks until the result is ready, and returns it. A second call raises `InputError`."""
        return from_native(self._native.wait())


class Reconstructor:
    """Reconstructs tracks from events. Threads may share one, and it releases the GIL while it works.

    The settings are the flags of `traccc reco`, with `_` for `-`. A name with a dot is a key of the
    configuration, and must be given in the mapping:

        Reconstructor({"acceptance.min_pt": 0.9}, preset="full", until="vertices")

    `from_` stands for `--from`. With no settings, it reconstructs cells in the built-in detector at 2 T. Any other
    detector needs `field` and `material`, or `events`: a folder whose `simulation.json` gives them. An invalid
    setting raises `InputError`. `detector` is a file, or a `Detector`.

    After a `fork`, the child must create its own reconstructor. Using its parent's raises `BackendError`.
    """

    def __init__(self, settings: Mapping[str, Setting] | None = None, /, **named: Setting) -> None:
        merged = merge(settings, named)
        self._native = _native.Reconstructor(to_pairs(merged))
        # A `Detector` among the settings must keep its files.
        self._settings = merged
        self._of_cells = merged.get("from") != "measurements"

    @property
    def hardware(self) -> str:
        """A description of the hardware in use."""
        return self._native.hardware()

    def set_conditions(self, path: Path) -> None:
        """Loads the conditions file at `path`, and uses it for all events passed in from now on."""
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
        """Creates an event from a copy of these cells, in any order. `value` is the charge, in any unit.

        On a module with a time resolution, `time` is c·t in mm, and 0 stands for no time.

        Raises `InputError` if an array has the wrong type or length, or a cell is invalid.
        """
        modules = integer_column("geometry_id", geometry_id, np.uint64)
        channels = [integer_column("channel0", channel0, np.uint32), integer_column("channel1", channel1, np.uint32)]
        times = np.zeros(len(modules), np.float32) if time is None else float_column("time", time, np.float32)
        return self._native.cells(modules, channels, [float_column("value", value, np.float32), times], number)

    def measurements(
        self,
        geometry_id: ArrayLike,
        local0: ArrayLike,
        local1: ArrayLike,
        var_local0: ArrayLike,
        var_local1: ArrayLike,
        *,
        time: ArrayLike | None = None,
        var_time: ArrayLike | None = None,
        number: int = 0,
    ) -> Event:
        """Creates an event from measurements, for a reconstructor with `from_="measurements"`.

        The hits of the result refer to the measurements by their index here. An infinite variance marks a
        coordinate or a time that is not measured. Raises `InputError` if an array or a measurement is invalid.
        """
        modules = integer_column("geometry_id", geometry_id, np.uint64)
        if (time is None) != (var_time is None):
            raise InputError("`time` and `var_time` must be given together")
        named = {"local0": local0, "local1": local1, "var_local0": var_local0, "var_local1": var_local1}
        named["time"] = np.zeros(len(modules)) if time is None else time
        named["var_time"] = np.full(len(modules), np.inf) if var_time is None else var_time
        columns = [float_column(name, values, np.float64) for name, values in named.items()]
        return self._native.measurements(modules, columns, number)

    def read(self, path: Path) -> Iterator[Event]:
        """Yields the events of a folder of ACTS's or Kaggle's files, of one such file, or of a raw file, on demand.

        If the settings give no field or material, those of the `simulation.json` beside the files are used. If the
        settings give different ones, the settings win, with a warning.
        """
        return self._read(self._native.open(path, self._of_cells))

    def _read(self, source: _native.EventSource) -> Iterator[Event]:
        for index in range(len(source)):
            yield self._native.read(source, index)
        source.check_end()

    def sample(self) -> Event:
        """Returns the built-in event: tt̄ at pile-up 200 in the built-in detector."""
        return self._native.read(self._native.open(None, True), 0)

    def reconstruct(self, event: Event) -> Result:
        """Reconstructs one event on its own, with the lowest latency. `map` and `submit` give more throughput."""
        return from_native(self._native.reconstruct(event))

    def submit(self, event: Event, *, wait: bool = True) -> Ticket:
        """Queues an event, to be batched with others.

        If the queue is full, it blocks, or raises `QueueFullError` if `wait` is false.
        """
        return Ticket(self._native.submit(event, wait))

    def map(self, events: Iterable[Event]) -> Iterator[Result]:
        """Reconstructs events in batches, and yields their results in order. Only events in flight are kept.

        An error is raised after the results of all earlier events have been yielded.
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
