"""Runs traccc as an algorithm in ACTS's own sequencer, on measurements that ACTS simulates.

ACTS's generic detector is the built-in one, and its truth checks the tracks. It needs `pip install pyacts`.
"""

import json
import math
import tempfile
from collections import Counter
from pathlib import Path

import acts
import acts.examples as ex
import numpy as np
from acts.examples import simulation

import traccc

UNITS = acts.UnitConstants
QUIET = acts.logging.WARNING
EVENTS, MUONS = 4, 50


class Traccc(ex.IAlgorithm):  # type: ignore[misc]
    """Turns a `MeasurementContainer` into a `ProtoTrackContainer`. The sequencer's threads share it."""

    def __init__(self, measurements: str, proto_tracks: str) -> None:
        super().__init__("Traccc", QUIET)
        self.reconstructor = traccc.Reconstructor(from_="measurements")
        self.measurements = ex.ReadDataHandle(self, ex.MeasurementContainer, "measurements")
        self.measurements.initialize(measurements)
        self.proto_tracks = ex.WriteDataHandle(self, ex.ProtoTrackContainer, "proto_tracks")
        self.proto_tracks.initialize(proto_tracks)

    def execute(self, context: ex.AlgorithmContext) -> ex.ProcessCode:
        modules, points = [], []
        for m in self.measurements(context.eventStore):
            local, covariance = m.fullParameters, m.fullCovariance
            variance = [covariance[i, i] if i in m.subspaceIndices else math.inf for i in (0, 1)]
            modules.append(m.geometryId.value)
            points.append([local[0], local[1], *variance])
        columns = np.reshape(points, (-1, 4)).T
        event = self.reconstructor.measurements(np.array(modules, np.uint64), *columns, number=context.eventNumber)
        hits = self.reconstructor.submit(event).wait()["tracks"]

        tracks = ex.ProtoTrackContainer()
        for track in np.unique(hits["track_id"]):
            tracks.append(ex.ProtoTrack(hits["measurement_id"][hits["track_id"] == track].tolist()))
        self.proto_tracks(context, tracks)
        return ex.ProcessCode.SUCCESS


class Judge(ex.IAlgorithm):  # type: ignore[misc]
    """Counts the tracks whose hits are all of one particle, and the others."""

    def __init__(self, proto_tracks: str) -> None:
        super().__init__("Judge", QUIET)
        self.proto_tracks = ex.ReadDataHandle(self, ex.ProtoTrackContainer, "proto_tracks")
        self.proto_tracks.initialize(proto_tracks)
        self.particles = ex.ReadDataHandle(self, ex.MeasurementParticlesMap, "particles")
        self.particles.initialize("measurement_particles_map")
        self.is_pure: list[bool] = []

    def execute(self, context: ex.AlgorithmContext) -> ex.ProcessCode:
        particles = {measurement: str(particle) for measurement, particle in self.particles(context.eventStore)}
        for track in self.proto_tracks(context.eventStore):
            self.is_pure.append(len({particles[measurement] for measurement in track}) == 1)
        return ex.ProcessCode.SUCCESS


def write_smearing(path: Path) -> None:
    """Writes a digitization file with a resolution of 20 µm on both coordinates of every module."""
    smearing = [{"index": index, "stddev": 0.02, "type": "Gauss"} for index in (0, 1)]
    header = {"format-version": 0, "value-identifier": "digitization-configuration"}
    entries = [{"volume": volume, "value": {"smearing": smearing}} for volume in (7, 8, 9, 12, 13, 14, 16, 17, 18)]
    path.write_text(json.dumps({"acts-geometry-hierarchy-map": header, "entries": entries}))


def main() -> None:
    detector = ex.GenericDetector(logLevel=QUIET, layerLogLevel=QUIET, surfaceLogLevel=QUIET, volumeLogLevel=QUIET)
    geometry, field = detector.trackingGeometry(), acts.ConstantBField(acts.Vector3(0, 0, 2 * UNITS.T))
    random, judge = ex.RandomNumbers(seed=1), Judge("traccc_tracks")
    with tempfile.TemporaryDirectory() as scratch:
        sequencer = ex.Sequencer(events=EVENTS, numThreads=2, trackFpes=False, logLevel=QUIET, outputDir=scratch)
        simulation.addParticleGun(
            sequencer,
            momentumConfig=simulation.MomentumConfig(1 * UNITS.GeV, 10 * UNITS.GeV, transverse=True),
            etaConfig=simulation.EtaConfig(-2.5, 2.5),
            particleConfig=simulation.ParticleConfig(MUONS, acts.PdgParticle.eMuon, randomizeCharge=True),
            rnd=random,
        )
        simulation.addFatras(sequencer, geometry, field, rnd=random)
        write_smearing(smearing := Path(scratch, "smearing.json"))
        simulation.addDigitization(sequencer, geometry, field, smearing, rnd=random)
        tracker = Traccc("measurements", "traccc_tracks")
        sequencer.addAlgorithm(tracker)
        sequencer.addAlgorithm(judge)
        sequencer.run()
    counts = Counter(judge.is_pure)
    print(f"{EVENTS * MUONS} muons, {counts[True]} pure tracks, {counts[False]} others")


if __name__ == "__main__":
    main()
