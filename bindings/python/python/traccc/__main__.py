"""Reconstructs the built-in event, to check that the package works and to show its hardware."""

from . import Reconstructor

reconstructor = Reconstructor(until="vertices")
counts = reconstructor.reconstruct(reconstructor.sample()).counts
print(f"running on {reconstructor.hardware}")
for name in ("cells", "measurements", "tracks", "primary_vertices"):
    print(f"{name:<18}{counts[name]:>12}")
