"""A charged-particle tracker, from detector cells to fitted tracks. Units are mm, GeV and rad.

A `Reconstructor` makes an `Event` from arrays or files, and reconstructs it into a `Result`, which holds tables of
NumPy arrays. A `Detector` is made from arrays or from ACTS. `simulate` makes events with truth, `validate` compares
results with it, `align` derives conditions from tracks, and `run` runs any other command. `write_root` stores results,
and `traccc.dask` distributes the work over a cluster.
"""

from ._alignment import Alignment, align
from ._commands import run, simulate, validate
from ._detector import Detector
from ._export import concatenate, write_root
from ._native import VERSION as _VERSION
from ._native import AlignmentError, BackendError, Error, Event, InputError, QueueFullError
from ._reconstructor import Reconstructor, Ticket
from ._result import Decision, Result, Table
from ._settings import Setting

__version__ = _VERSION

__all__ = [
    "Alignment",
    "AlignmentError",
    "BackendError",
    "Decision",
    "Detector",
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
    "concatenate",
    "run",
    "simulate",
    "validate",
    "write_root",
]
