"""The results of many events as one table, in memory or in a ROOT file."""

from __future__ import annotations

import itertools
import os
import pathlib
import tempfile
from collections.abc import Iterable, Sequence

import numpy as np

from ._native import InputError
from ._result import Result, Table
from ._settings import Path

# The number of events whose rows are written to a tree at once.
_EVENTS_PER_BASKET = 64


def concatenate(results: Iterable[Result], table: str = "track_params") -> Table:
    """Returns one table of all `results`, with their numbers in a first column `event`.

    `pandas.DataFrame` and `pyarrow.table` take it as it is. Raises `InputError` if there are no results.
    """
    parts = [(result.number, result[table]) for result in results]
    if not parts:
        raise InputError("there are no results")
    events = [np.full(len(next(iter(part.values()))), number, np.uint64) for number, part in parts]
    columns = {name: np.concatenate([part[name] for _, part in parts]) for name in parts[0][1]}
    return {"event": np.concatenate(events), **columns}


def write_root(
    path: Path, results: Iterable[Result], tables: Sequence[str] | None = None, *, overwrite: bool = False
) -> None:
    """Writes `results` to a ROOT file through uproot, a few events at a time. The file appears complete or not at all.

    Each of `tables` (by default all) becomes a TTree of its name, with an entry for each row and the branches of
    `concatenate`. The tree `events` has an entry for each event, with its counts. Raises `FileExistsError` if the
    file exists, unless `overwrite` is true.
    """
    import uproot

    path, results = pathlib.Path(path), iter(results)
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with uproot.recreate(unfinished := pathlib.Path(folder, path.name)) as file:
            trees = {}
            while batch := list(itertools.islice(results, _EVENTS_PER_BASKET)):
                rows = [{"event": own.number, "is_crowded": own.is_crowded, **own.counts} for own in batch]
                parts = {"events": {name: np.array([row[name] for row in rows]) for name in rows[0]}}
                parts |= {name: concatenate(batch, name) for name in (batch[0].tables if tables is None else tables)}
                for name, part in parts.items():
                    if name not in trees:
                        types = {key: "string" if own.dtype.kind == "U" else own.dtype for key, own in part.items()}
                        trees[name] = file.mktree(name, types)
                    if len(part["event"]) > 0:
                        trees[name].extend(part)
        os.replace(unfinished, path)
