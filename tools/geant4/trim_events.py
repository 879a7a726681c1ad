"""Copies the events of several sets into one folder, compressed, and with little more than validation reads.

The events are numbered from 0, in the order given. Every row is kept, and the cells keep their exact values.
"""

import argparse
import csv
import subprocess
from pathlib import Path

BARCODE = ["particle_id_pv", "particle_id_sv", "particle_id_part", "particle_id_gen", "particle_id_subpart"]
# The columns that are kept, for each kind of table.
COLUMNS = {
    "cells": ["geometry_id", "measurement_id", "channel0", "channel1", "value"],
    "measurements": ["measurement_id", "geometry_id", "local0", "local1", "var_local0", "var_local1"],
    "measurement-simhit-map": ["measurement_id", "hit_id"],
    "hits": [*BARCODE, "geometry_id", "tx", "ty", "tz", "tt", "tpx", "tpy", "tpz", "index"],
    "particles_initial": [*BARCODE, "particle_type", "process", "vx", "vy", "vz", "px", "py", "pz", "m", "q"],
    "vertices": ["particle_id_pv", "x", "y", "z"],
}
# The formats of the columns that are rounded. Positions are in mm.
FORMATS = {
    **dict.fromkeys(["local0", "local1", "tx", "ty", "tz"], ".3f"),
    **dict.fromkeys(["tt", "tpx", "tpy", "tpz"], ".3g"),
    **dict.fromkeys(["var_local0", "var_local1"], ".2g"),
}


def trimmed(table: Path, columns: list[str]) -> str:
    """Returns the text of `table` with only these `columns`, some of them rounded."""
    lines = [",".join(columns)]
    with table.open() as file:
        for row in csv.DictReader(file):
            fields = (format(float(row[name]), FORMATS[name]) if name in FORMATS else row[name] for name in columns)
            lines.append(",".join(fields))
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders that make-events has made")
    parser.add_argument("--output", type=Path, required=True, help="the folder to write into")
    options = parser.parse_args()

    stems = []
    for folder in options.sets:
        cells = sorted(folder.glob("event*-cells.csv"))
        if not cells:
            parser.error(f"{folder} has no events")
        stems += [str(path).removesuffix("-cells.csv") for path in cells]
    options.output.mkdir(parents=True, exist_ok=True)
    for number, stem in enumerate(stems):
        for kind, columns in COLUMNS.items():
            text = trimmed(Path(f"{stem}-{kind}.csv"), columns)
            compressed = subprocess.check_output(["zstd", "-19", "-c"], input=text.encode())
            (options.output / f"event{number:09d}-{kind}.csv.zst").write_bytes(compressed)


if __name__ == "__main__":
    main()
