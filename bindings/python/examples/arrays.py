"""Reconstructs tracks from arrays, and converts them to pandas and Awkward. The argument is a `-cells.csv` file."""

import sys

import awkward
import pandas

import traccc

cells = pandas.read_csv(sys.argv[1])
reconstructor = traccc.Reconstructor({"acceptance.min_pt": 0.9}, until="vertices")
event = reconstructor.cells(cells["geometry_id"], cells["channel0"], cells["channel1"], cells["value"])
result = reconstructor.reconstruct(event)
print(result["track_params"]["qop"])  # a NumPy array
print(result.to_pandas("vertices"))
print(awkward.num(result.to_awkward().hits))
