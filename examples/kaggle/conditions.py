"""Prints a conditions file with the Lorentz shifts of the TrackML challenge's barrels.

The argument is Kaggle's `detectors.csv`.
"""

import csv
import sys

# For each volume, the mean distance in mm along the local u axis from a particle's crossing to the
# centre of its cluster.
SHIFTS = {8: -0.009, 13: 0.015, 17: 0.012}

print("version = 1")
with open(sys.argv[1], newline="") as table:
    for row in csv.DictReader(table):
        volume, layer, module = (int(row[name]) for name in ("volume_id", "layer_id", "module_id"))
        if volume in SHIFTS:
            print(f"[[modules]]\nid = {volume << 56 | layer << 36 | module << 8}")
            print(f"lorentz_shift = [{SHIFTS[volume]}, 0.0]")
