"""Writes the files that `traccc` reads of an ACTS geometry, for the generic detector in both of ACTS's models.

Usage: acts_export.py FOLDER. It needs `pip install pyacts`.
"""

import sys

import acts.examples

import traccc

for gen3 in (True, False):
    detector = acts.examples.GenericDetector(gen3=gen3)
    traccc.Detector.from_acts(detector.trackingGeometry()).write(sys.argv[1])
