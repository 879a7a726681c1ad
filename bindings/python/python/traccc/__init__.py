"""A charged-particle tracker: detector cells in, fitted tracks out. Units are mm, GeV and rad."""

from ._native import VERSION as _VERSION
from ._native import BackendError, Error, Event, InputError, QueueFullError
from ._reconstructor import Reconstructor, Setting, Ticket
from ._result import Decision, Result, Table

__version__ = _VERSION

__all__ = [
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
]
