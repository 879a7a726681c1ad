"""Alignment from tracks, as `traccc align` does it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from . import _native
from ._result import Table
from ._settings import Path, Setting, merge, to_pairs

_COLUMNS = ("dead", "shift", "shift_error", "rotation", "rotation_error", "lorentz_shift", "lorentz_shift_error")


@dataclass(frozen=True, eq=False)
class Alignment:
    """The conditions that `align` has derived. `print` shows a summary. Lengths are in mm, and angles in rad."""

    modules: Table = field(repr=False)
    """A row for each module that is not nominal: `geometry_id`, `dead`, and the vectors `shift`, `rotation` and
    `lorentz_shift`, each with its `_error`."""
    beam_spot: list[float]
    beam_slope: list[float]
    beam_width: float | None
    toml: str = field(repr=False)
    """The text of a file for the setting `conditions`."""
    html: str = field(repr=False)
    """A page with the residuals before and after."""
    summary: str = field(repr=False)

    def __str__(self) -> str:
        return self.summary

    def write(self, path: Path, *, overwrite: bool = False) -> None:
        """Writes the conditions. Raises `FileExistsError` if the file exists, unless `overwrite` is true."""
        with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
            file.write(self.toml)


def _listed(items: Path | int | Sequence[Path | int]) -> list[str]:
    listed = [items] if isinstance(items, str | os.PathLike | int | np.integer) else items
    return [os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in listed]


def align(
    events: Path | Sequence[Path],
    settings: Mapping[str, Setting] | None = None,
    /,
    *,
    cosmics: Path | Sequence[Path] = (),
    magnet_off: Path | Sequence[Path] = (),
    cosmics_magnet_off: Path | Sequence[Path] = (),
    layer_freedom: str | None = None,
    module_freedom: str | None = None,
    fix: int | str | Sequence[int | str] = (),
    start_error: float | None = None,
    min_pt: float | None = None,
    no_masks: bool = False,
    max_iterations: int | None = None,
    mille: Path | None = None,
    **named: Setting,
) -> Alignment:
    """Finds noisy channels and dead modules, aligns the detector, and measures the beam line, from tracks alone.

    `events` is a folder, a table or a raw file, or several. The keywords are the flags of `traccc align`, and all
    others are settings as for `Reconstructor`. Raises `AlignmentError` if the sample is too small or the fit does not
    converge, and `InputError` for a setting or a file that cannot be used.
    """
    kinds = [
        (events, False, False),
        (cosmics, True, False),
        (magnet_off, False, True),
        (cosmics_magnet_off, True, True),
    ]
    runs = [(path, is_cosmic, is_off) for paths, is_cosmic, is_off in kinds for path in _listed(paths)]
    options = {
        "layer_freedom": layer_freedom,
        "module_freedom": module_freedom,
        "fix": _listed(fix),
        "start_error": start_error,
        "min_pt": min_pt,
        "no_masks": no_masks,
        "max_iterations": max_iterations,
    }
    pairs = to_pairs({"events": runs[0][0] if runs else None, **merge(settings, named)})
    found = json.loads(_native.align(pairs, runs, options, mille))
    rows = found.pop("modules")
    modules = {name: np.array([row[name] for row in rows]) for name in _COLUMNS}
    return Alignment({"geometry_id": np.array([row["geometry_id"] for row in rows], np.uint64), **modules}, **found)
