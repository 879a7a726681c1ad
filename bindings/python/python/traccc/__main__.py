"""Reconstructs the built-in event, which shows that the package works and what it runs on."""

from . import Reconstructor

reconstructor = Reconstructor(until="vertices")
counts = reconstructor.reconstruct(reconstructor.sample()).counts
print(f"running on {reconstructor.hardware}")
for name in ("cells", "measurements", "tracks", "primary_vertices"):
    print(f"{name:<18}{counts[name]:>12}")
