"""The commands of the `traccc` program, as functions."""

from __future__ import annotations

import json
import logging
import os
import pathlib
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from ._native import Error, InputError
from ._result import Result
from ._settings import Path, Setting, is_list, merge, texts, with_files
from ._tables import to_csv

# The flags whose list is a range or a vector. Any other flag is repeated for each item.
_RANGES = {"pt", "p", "eta", "theta", "phi", "cosmic_p"}
_VECTORS = {"vertex", "vertex_spread", "cosmic_target", "smear", "pdg", "devices", "tables"}


def _flags(command: str, name: str, value: Setting) -> list[str]:
    flag, items = "--" + name.replace("_", "-"), texts(value)
    if "." in name and items:
        return [f"--set={name}=" + (f"[{','.join(items)}]" if is_list(value) else items[0])]
    if isinstance(value, bool):
        return [flag] * value
    if items and (name in _VECTORS or (name in _RANGES and command == "simulate")):
        items = [(":" if name in _RANGES else ",").join(items)]
    return [f"{flag}={item}" for item in items]


def run(command: str, /, *arguments: Path, **flags: Setting) -> str:
    """Runs a command of the `traccc` program, such as `"reco"` or `"detector check"`, and returns what it prints.

    The keywords are its flags, with `_` for `-`. `True` sets a flag that has no value. The command's warnings become
    Python's, its progress goes to the logger `traccc`, and its failure raises `InputError`.
    """
    options = [text for name, value in with_files(merge(None, flags)).items() for text in _flags(command, name, value)]
    program = [sys.executable, "-m", "_traccc_program", *command.split(), *options]
    paths = ["--", *texts(arguments)] if arguments else []
    done = subprocess.run([*program, *paths], capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode < 0:
        raise Error(f"`traccc {command}` was ended by signal {-done.returncode}")
    if done.returncode > 0:
        raise InputError(done.stderr.strip().removeprefix("error: "))
    for line in done.stderr.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=2)
        else:
            logging.getLogger("traccc").info(line)
    return done.stdout


def _write_event(folder: str, number: int, kind: str, table: Mapping[str, ArrayLike]) -> None:
    pathlib.Path(folder, f"event{number:09}-{kind}.csv").write_text(to_csv(table), encoding="utf-8")


def simulate(
    output: Path, particle_tables: Iterable[Mapping[str, ArrayLike]] | None = None, /, **flags: Setting
) -> pathlib.Path:
    """Simulates events with their truth into the folder `output`, and returns its path, for `Reconstructor.read`.

    The keywords are the flags of `traccc simulate`; a range such as `pt` is a pair. The particles come from a gun,
    from `input`, or from `particle_tables`: a table for each event, with at least `particle_type`, `vx`, `vy`, `vz`,
    `px`, `py` and `pz`. Raises `InputError` for an invalid flag or file, or if `output` holds other events.
    """
    with tempfile.TemporaryDirectory() as folder:
        if particle_tables is not None:
            if flags.setdefault("input", folder) != folder:
                raise InputError("give either tables of particles or `input`")
            for number, table in enumerate(particle_tables):
                _write_event(folder, number, "particles_initial", table)
        run("simulate", output=output, **flags)
    return pathlib.Path(output)


def validate(events: Path, results: Path | Iterable[Result], /, **flags: Setting) -> dict[str, Any]:
    """Compares results with the truth in the folder `events`, and returns the report of `traccc validate --json`.

    `results` are a folder of `traccc reco`, or what a `Reconstructor` has returned. The keywords are the flags of
    `traccc validate`, such as `pt=0.5` or `html="report.html"`. Raises `InputError` for an invalid flag or file.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if not isinstance(results, str | os.PathLike):
            given, results = list(results), os.path.join(scratch, "results")
            if len({result.number for result in given}) < len(given):
                raise InputError("two results have the same event number")
            os.mkdir(results)
            kinds = {"tracks", "track_params"} | {"vertices" for own in given if len(own["vertices"]["z"])}
            for result in given:
                for kind in kinds:
                    _write_event(results, result.number, kind, result[kind])
        report = texts(flags.pop("json", None)) or [os.path.join(scratch, "report.json")]
        run("validate", events, results, json=report, **flags)
        found: dict[str, Any] = json.loads(pathlib.Path(report[0]).read_text(encoding="utf-8"))
        return found
