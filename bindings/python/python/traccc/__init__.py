"""A charged-particle tracker, from detector cells to fitted tracks. Units are mm, GeV and rad.

A `Reconstructor` makes an `Event` from arrays or files, and reconstructs it into a `Result`, which holds tables of
NumPy arrays. `align` derives conditions from tracks. `traccc.dask` distributes the work over a cluster.
"""

from ._alignment import Alignment, align
from ._native import VERSION as _VERSION
from ._native import AlignmentError, BackendError, Error, Event, InputError, QueueFullError
from ._reconstructor import Reconstructor, Setting, Ticket
from ._result import Decision, Result, Table

__version__ = _VERSION

__all__ = [
    "Alignment",
    "AlignmentError",
    "BackendError",
    "Decision",
    "Error",
    "Event",
    "InputError",
    "QueueFullError",
    "Reconstructor",
    "Result",
    "Setting",
    "Table",
    "Ticket",
    "align",
]
