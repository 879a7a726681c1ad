"""A detector that is described in Python."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._native import InputError
from ._tables import integer_column, to_csv

# The numbers of these shapes in ACTS's `detectors.csv`.
_RECTANGLE, _TRAPEZOID = 6, 7


def _per_module(name: str, values: ArrayLike, modules: int, *widths: int) -> NDArray[np.float64]:
    """Returns a row for each module, with one of these `widths`. A single row stands for all."""
    array = np.atleast_1d(np.asarray(values))
    if array.dtype.kind not in "iuf" or array.shape[-1] not in widths or array.shape[:-1] not in ((), (modules,)):
        shapes = " or ".join(f"({modules}, {width})" for width in widths)
        raise InputError(f"`{name}` must be numbers of shape {shapes}, or one row, but is {array.dtype} {array.shape}")
    return np.broadcast_to(array.astype(np.float64), (modules, array.shape[-1]))


def _remove(folder: str, owner: int) -> None:
    # The child of a fork leaves the folder to its parent.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class Detector:
    """A detector for the setting `detector`, which then also gives the digitization and the material that it has.

    Make one with `from_arrays` or `from_acts`. It can be pickled. It holds the text of the files that describe it, so
    an error names such a file; in a table, line 2 is the first row.
    """

    def __init__(self, files: Mapping[str, Mapping[str, bytes]]) -> None:
        """Takes the names and contents of the files for each setting, and checks them."""
        self._files = files
        self._folder = tempfile.mkdtemp(prefix="traccc-")
        weakref.finalize(self, _remove, self._folder, os.getpid())
        self._settings = own = self.write(self._folder)
        _native.check_detector(own["detector"], own.get("digitization"), own.get("material", []))

    def __reduce__(self) -> tuple[type[Detector], tuple[Mapping[str, Mapping[str, bytes]]]]:
        return Detector, (self._files,)

    @classmethod
    def from_arrays(
        cls,
        *,
        centre: ArrayLike,
        u: ArrayLike,
        v: ArrayLike,
        half_lengths: ArrayLike,
        thickness: ArrayLike,
        layer_id: ArrayLike,
        volume_id: ArrayLike = 1,
        geometry_id: ArrayLike | None = None,
        pitch: ArrayLike | None = None,
        material: Sequence[Mapping[str, ArrayLike]] = (),
    ) -> Detector:
        """Makes a detector of flat modules. An argument has a row for each module, or one for all. Lengths are in mm.

        `u` and `v` are the unit vectors of the local axes. `half_lengths` are those of a rectangle along u and v; or,
        for trapezoids, along u at the edge of negative v, along u at the other edge, and along v. Modules with the
        same `volume_id` and `layer_id` form a layer. `geometry_id` names them in events, by default 1, 2 and so on.
        `pitch` is the size of a cell along u and v; without it, events must be measurements. `material` has tables
        with the columns of `--material`. Without any, state the setting `material="sensors"` or give files.

        Raises `InputError` if an array has the wrong shape, or a module is invalid.
        """
        count = len(np.atleast_2d(centre))
        numbers = np.arange(1, count + 1)
        table: dict[str, ArrayLike] = {"module_id": numbers}
        ids = {"geometry_id": numbers if geometry_id is None else geometry_id}
        for name, values in {**ids, "volume_id": volume_id, "layer_id": layer_id}.items():
            table[name] = integer_column(name, np.atleast_1d(values), np.uint64)
        table |= zip(("cx", "cy", "cz"), _per_module("centre", centre, count, 3).T, strict=True)
        along_u, along_v = _per_module("u", u, count, 3), _per_module("v", v, count, 3)
        for axis, vectors in zip("uvw", (along_u, along_v, np.cross(along_u, along_v)), strict=True):
            table |= {f"rot_{component}{axis}": values for component, values in zip("xyz", vectors.T, strict=True)}
        half = _per_module("half_lengths", half_lengths, count, 2, 3).T
        table["bounds_type"], bounds = (_RECTANGLE, [*-half, *half]) if len(half) == 2 else (_TRAPEZOID, [*half, 0.0])
        table |= {f"bound_param{index}": values for index, values in enumerate(bounds)}
        table["module_t"] = _per_module("thickness", np.asarray(thickness)[..., None], count, 1)[:, 0]
        if pitch is not None:
            table |= zip(("pitch_u", "pitch_v"), _per_module("pitch", pitch, count, 2).T, strict=True)
        tables = {f"material-{index}.csv": to_csv(own).encode() for index, own in enumerate(material)}
        return cls({"detector": {"detectors.csv": to_csv(table).encode()}, "material": tables})

    @classmethod
    def from_acts(
        cls, geometry: Any, digitization: str | os.PathLike[str] | None = None, context: Any = None
    ) -> Detector:
        """Makes a detector of an `acts.TrackingGeometry`, Gen1 or Gen3, with its material and its identifiers.

        `digitization` is the file that divides the modules into cells, such as ACTS's JSON. `context` is the
        `acts.GeometryContext` of a Gen3 geometry, by default the nominal one.

        Raises `InputError` if the geometry has something that the tracker cannot represent.
        """
        import acts
        import acts.json

        context = context or acts.GeometryContext.dangerouslyDefaultConstruct()
        try:
            text = acts.json.TrackingGeometryJsonConverter().toJson(context, geometry)
            files = {"detector": {"tracking-geometry.json": text.encode()}}
        except ValueError as error:
            # Python has no other way to ask for a geometry's generation.
            if "Gen3" not in str(error):
                raise
            files = _export_gen1(geometry, context)
        if digitization is not None:
            path = Path(digitization)
            files["digitization"] = {"digitization" + "".join(path.suffixes): path.read_bytes()}
        return cls(files)

    def write(self, folder: str | os.PathLike[str]) -> dict[str, Any]:
        """Writes the detector's files for the `traccc` program, and returns the settings that name them.

        Raises `FileExistsError`, and writes nothing, if one of the files exists.
        """
        contents = {Path(folder, file): data for own in self._files.values() for file, data in own.items()}
        for path in filter(Path.exists, contents):
            raise FileExistsError(f"{path} exists")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, data in contents.items():
            path.write_bytes(data)
        paths = {name: [Path(folder, file) for file in own] for name, own in self._files.items() if own}
        return {name: own if name == "material" else own[0] for name, own in paths.items()}

    def settings(self) -> dict[str, Any]:
        """Returns the settings that name temporary copies of the detector's files."""
        return dict(self._settings)


def _export_gen1(geometry: Any, context: Any) -> dict[str, dict[str, bytes]]:
    """Returns the table of surfaces and the material map of a geometry that is built from layers."""
    import acts
    import acts.examples
    import acts.examples.json

    level = acts.logging.WARNING
    with tempfile.TemporaryDirectory() as folder:
        job = acts.examples.Sequencer(events=1, numThreads=1, logLevel=level, outputDir=folder)
        job.addWriter(acts.examples.CsvTrackingGeometryWriter(level=level, trackingGeometry=geometry, outputDir=folder))
        job.run()
        acts.examples.json.JsonMaterialWriter(
            level=level,
            converterCfg=acts.json.MaterialMapJsonConverter.Config(context=context),
            fileName=os.path.join(folder, "material-map"),
            writeFormat=acts.examples.json.JsonFormat.Json,
        ).write(geometry)
        names = {"detector": "detectors.csv", "material": "material-map.json"}
        return {setting: {name: Path(folder, name).read_bytes()} for setting, name in names.items()}
