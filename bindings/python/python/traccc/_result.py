"""The result of reconstructing one event."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import awkward
    import pandas
    import pyarrow

Table: TypeAlias = dict[str, NDArray[Any]]
"""A result table: NumPy arrays by column name."""


class Decision(TypedDict):
    """The trigger decision for an event. `fired` and `accepted_by` list trigger lines by name."""

    accepted: bool
    passes_global_cut: bool
    fired: list[str]
    accepted_by: list[str]


@dataclass(frozen=True, eq=False)
class Result:
    """The reconstruction of one event. Results compare equal if they are bit-identical, and can be pickled.

    The tables have the names and columns of the files that `traccc reco` writes, so
    `result["track_params"]["qop"]` is an array. A table that was not produced has no rows.
    """

    number: int
    counts: dict[str, int]
    is_crowded: bool
    """Whether part of the event exceeded an occupancy limit, so that tracks may be missing."""
    decision: Decision | None
    tables: dict[str, Table] = field(repr=False)

    def __getitem__(self, table: str) -> Table:
        return self.tables[table]

    def _bits(self) -> object:
        columns = [(name, values) for table in self.tables.values() for name, values in table.items()]
        return self.number, self.counts, self.decision, [(name, values.tobytes()) for name, values in columns]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._bits() == other._bits()

    def to_pandas(self, table: str = "track_params") -> pandas.DataFrame:
        """Returns one table as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self[table])

    def to_arrow(self, table: str = "track_params") -> pyarrow.Table:
        """Returns one table as an Arrow table, which shares the memory of its numbers."""
        import pyarrow

        return pyarrow.table(self[table])

    def to_awkward(self) -> awkward.Array:
        """Returns an Awkward record for each track: its parameters, and lists of its `hits` and `states`."""
        import awkward

        tracks = self["track_params"]

        def per_track(table: Table) -> awkward.Array:
            rows = awkward.zip({name: values for name, values in table.items() if name != "track_id"})
            # A track's identifier is its row index.
            lengths = np.bincount(table["track_id"].astype(np.int64), minlength=len(tracks["track_id"]))
            return awkward.unflatten(rows, lengths)

        lists = {"hits": per_track(self["tracks"]), "states": per_track(self["track_states"])}
        return awkward.zip(tracks | lists, depth_limit=1)


def from_native(native: tuple[str, dict[str, Table]]) -> Result:
    summary, tables = native
    return Result(**json.loads(summary), tables=tables)
