"""Prints the Lorentz shifts of the TrackML challenge's barrels as conditions. It takes Kaggle's `detectors.csv`."""

import csv
import sys

# By volume: the mean distance in mm along u from where a particle crosses to the centre of its cells.
SHIFTS = {8: -0.009, 13: 0.015, 17: 0.012}

print("version = 1")
with open(sys.argv[1], newline="") as table:
    for row in csv.DictReader(table):
        volume, layer, module = (int(row[name]) for name in ("volume_id", "layer_id", "module_id"))
        if volume in SHIFTS:
            print(f"[[modules]]\nid = {volume << 56 | layer << 36 | module << 8}")
            print(f"lorentz_shift = [{SHIFTS[volume]}, 0.0]")
