"""Describes a detector with arrays, and simulates, reconstructs and validates muons in it, in the working folder."""

import numpy as np

import traccc

# Eight barrels of 40 staves. Every other stave lies 1 mm further out, so that neighbours overlap.
layer, phi = np.repeat(np.arange(1, 9), 40), np.tile(np.arange(40) * np.pi / 20, 8)
radius, zero = 40.0 * layer + np.arange(320) % 2, np.zeros(320)
detector = traccc.Detector.from_arrays(
    centre=np.stack([radius * np.cos(phi), radius * np.sin(phi), zero], axis=1),
    u=np.stack([-np.sin(phi), np.cos(phi), zero], axis=1),
    v=[0, 0, 1],
    half_lengths=np.stack([3.3 * layer, zero + 500], axis=1),
    thickness=0.2,
    layer_id=layer,
    pitch=[0.05, 0.1],
)

events = traccc.simulate("muons", detector=detector, field="2T", material="sensors", events=2, eta=(-1, 1))
reconstructor = traccc.Reconstructor(detector=detector, field="2T", material="sensors")
report = traccc.validate(events, reconstructor.map(reconstructor.read(events)))
print(report["tracks"]["double_pt1"])
