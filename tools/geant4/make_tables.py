"""Writes the tables of the simulated detector, which is the one in data/trackml with real material and readout.

The simulation builds exactly the material that these tables list, so they also tell the tracker the truth.
Lengths are in mm.
"""

import argparse
import csv
import math
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Row = dict[str, object]

TRACKML = Path(__file__).resolve().parents[2] / "data" / "trackml"


class Element(NamedTuple):
    """A pure element. Its density is in g/cm³."""

    radiation_length: float
    interaction_length: float
    mass_number: float
    density: float


class Service(NamedTuple):
    """Cables and cooling, as a disc or a cylinder of aluminium at positive z, and its mirror image."""

    shape: str
    r_min: float
    r_max: float
    z_min: float
    z_max: float
    thickness: float


class Readout(NamedTuple):
    """The columns of readout.csv that depend on the kind of sensor. simulation/modules.hpp defines them."""

    threshold: float
    noise: float
    tot_step: float
    noise_occupancy: float
    time_sigma: float
    max_step: float


BERYLLIUM, ALUMINIUM, SILICON = 4, 13, 14
ELEMENTS = {
    BERYLLIUM: Element(352.8, 421.0, 9.012, 1.848),
    ALUMINIUM: Element(88.97, 397.0, 26.98, 2.699),
    SILICON: Element(93.66, 465.2, 28.085, 2.33),
}

SERVICES = [
    Service("disc", 30, 180, 530, 530, 5),  # At the end of the pixel barrel.
    Service("cylinder", 190, 190, 540, 2800, 3),  # From there outwards.
    Service("disc", 250, 1030, 1140, 1140, 8),  # At the end of the strip barrels.
    Service("cylinder", 725, 725, 1160, 3000, 4),  # Between the discs of short strips and those of long strips.
]
SERVICE_VOLUME = 20
# ACTS's supports of the strip barrels cut into their modules, so they are moved inwards.
STRIP_BARREL_VOLUMES = (13, 17)
STRIP_SUPPORT_SHIFT = 1.0

# A pixel's time resolution is 30 ps. Its steps are short, so that the charge fluctuates from cell to cell.
PIXELS = Readout(threshold=600, noise=90, tot_step=1500, noise_occupancy=1e-6, time_sigma=8.994, max_step=0.025)
SHORT_STRIPS = Readout(threshold=3100, noise=400, tot_step=0, noise_occupancy=1e-6, time_sigma=0, max_step=0.1)
LONG_STRIPS = Readout(threshold=4700, noise=800, tot_step=0, noise_occupancy=1e-5, time_sigma=0, max_step=0.1)
VOLUMES_OF_READOUT = {PIXELS: (7, 8, 9), SHORT_STRIPS: (12, 13, 14), LONG_STRIPS: (16, 17, 18)}
# The tangent of the Lorentz angle along local0, for the volumes of the barrels. It is 0 in the endcaps.
TAN_LORENTZ = {8: 0.2, 13: 0.1, 17: 0.1}

# The coil is a thin solenoid, with this field in tesla at its centre.
COIL_FIELD = 2.0
COIL_RADIUS = 1200.0
COIL_LENGTH = 6000.0
FIELD_MAP_STEP = 50.0


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def material_columns(atomic_number: int) -> Row:
    """Returns the columns of a material table that describe an element."""
    element = ELEMENTS[atomic_number]
    return {
        "X0": element.radiation_length,
        "L0": element.interaction_length,
        "A": element.mass_number,
        "Z": atomic_number,
        "molar_density": f"{element.density / element.mass_number / 1000:.7g}",
        "rho_g_cm3": element.density,
    }


def module_material() -> list[Row]:
    """Returns the material of the modules, which is silicon at its real density."""
    return [{**row, **material_columns(SILICON)} for row in read_table(TRACKML / "material-modules.csv")]


def support_material() -> list[Row]:
    """Returns ACTS's beam pipe and supports, at their real densities."""
    rows = []
    for original in read_table(TRACKML / "material-passive.csv"):
        row: Row = {**original, **material_columns(int(original["Z"]))}
        if int(original["volume_id"]) in STRIP_BARREL_VOLUMES:
            row["r_min"] = row["r_max"] = f"{float(original['r_min']) - STRIP_SUPPORT_SHIFT:.7g}"
        rows.append(row)
    return rows


def service_material() -> list[Row]:
    """Returns the services on both sides, each as a layer of its own. ACTS gives layers even numbers."""
    rows: list[Row] = []
    for service in SERVICES:
        for side in service._replace(z_min=-service.z_max, z_max=-service.z_min), service:
            layer = 2 * (len(rows) + 1)
            geometry_id = SERVICE_VOLUME << 56 | layer << 36
            identifiers = {"geometry_id": geometry_id, "volume_id": SERVICE_VOLUME, "layer_id": layer, "approach_id": 0}
            rows.append({**identifiers, **side._asdict(), **material_columns(ALUMINIUM)})
    return rows


def readouts() -> list[Row]:
    """Returns the readout of each volume."""
    return [
        {"volume_id": volume, **readout._asdict(), "tan_lorentz": TAN_LORENTZ.get(volume, 0)}
        for readout, volumes in VOLUMES_OF_READOUT.items()
        for volume in volumes
    ]


def conditions(modules: Sequence[Mapping[str, str]]) -> str:
    """Returns the tracker's file of conditions, with the Lorentz shift of each module that has one."""
    lines = ["# Charge from the middle of a sensor drifts through half of it.", "version = 1", "modules = ["]
    for module in modules:
        if tangent := TAN_LORENTZ.get(int(module["volume_id"])):
            shift = tangent * float(module["module_t"]) / 2
            lines.append(f"{{id={module['geometry_id']},lorentz_shift=[{shift:.4g},0.0]}},")
    return "\n".join([*lines, "]\n"])


def coil_field(r: Array, z: Array) -> Array:
    """Returns Br and Bz in tesla, stacked on a new first axis.

    The law of Biot and Savart is integrated exactly along the coil, and by the midpoint rule around it.
    """
    azimuth_steps = 512
    cos = np.cos((np.arange(azimuth_steps) + 0.5) * np.pi / azimuth_steps)
    r, z = r[..., None], z[..., None]
    transverse_squared = COIL_RADIUS**2 + r**2 - 2 * COIL_RADIUS * r * cos
    z_from_back, z_from_front = z + COIL_LENGTH / 2, z - COIL_LENGTH / 2
    to_back, to_front = np.sqrt(transverse_squared + z_from_back**2), np.sqrt(transverse_squared + z_from_front**2)
    br = COIL_RADIUS * cos * (1 / to_front - 1 / to_back)
    bz = COIL_RADIUS * (COIL_RADIUS - r * cos) / transverse_squared * (z_from_back / to_back - z_from_front / to_front)
    scale = COIL_FIELD * math.hypot(COIL_RADIUS, COIL_LENGTH / 2) / COIL_LENGTH
    return np.stack([scale * br.mean(axis=-1), scale * bz.mean(axis=-1)])


def check_maxwell(r: Array, z: Array) -> None:
    """Exits if the coil's field has a divergence or a curl at these points, which must be off the axis."""
    step = 0.01
    dbr_dr, dbz_dr = (coil_field(r + step, z) - coil_field(r - step, z)) / (2 * step)
    dbr_dz, dbz_dz = (coil_field(r, z + step) - coil_field(r, z - step)) / (2 * step)
    divergence = np.abs(dbr_dr + coil_field(r, z)[0] / r + dbz_dz).max()
    curl = np.abs(dbr_dz - dbz_dr).max()
    if max(divergence, curl) > 1e-8:
        sys.exit(f"the coil's field has |div B| = {divergence:.1e} T/mm and |curl B| = {curl:.1e} T/mm")


def write_field_map(path: Path) -> None:
    """Writes the coil's field as rows `r z Br Bz`, on a grid that covers the simulated world."""
    r, z = np.meshgrid(np.arange(0, 1151, FIELD_MAP_STEP), np.arange(-3100, 3101, FIELD_MAP_STEP))
    check_maxwell(r[:, 1:], z[:, 1:])
    table = np.stack([r, z, *coil_field(r, z)], axis=-1).reshape(-1, 4)
    # Adding 0 turns -0 into 0.
    np.savetxt(path, table.round(6) + 0.0, fmt="%d %d %.6f %.6f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write into")
    output: Path = parser.parse_args().output
    output.mkdir(parents=True, exist_ok=True)
    for name in "detectors.csv", "segmentation.csv":
        (output / name).write_bytes(subprocess.check_output(["zstd", "-dc", TRACKML / f"{name}.zst"]))
    write_table(output / "material-modules.csv", module_material())
    write_table(output / "material-passive.csv", support_material() + service_material())
    write_table(output / "readout.csv", readouts())
    (output / "conditions.toml").write_text(conditions(read_table(output / "detectors.csv")))
    write_field_map(output / "coil-rz.txt")


if __name__ == "__main__":
    main()
