"""Generates the particles that the Geant4 simulation starts from, with Pythia or with a particle gun.

Each event gets a `particles_initial` table in ACTS's format, and a `vertices` table with a row for each collision.
Lengths are in mm, momenta and masses in GeV, and times are c t in mm.
"""

import argparse
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pythia8mc

# The standard deviations of a collision's position, and of its time (180 ps).
BEAM_SIGMAS = np.array([0.0125, 0.0125, 55.5])
TIME_SIGMA = 180 * 0.299792458
# Pythia's particles are simulated up to this |η|, if they are produced within this radius and this |z|.
MAX_ETA = 4.5
MAX_RADIUS = 600.0
MAX_Z = 2500.0
# A particle that is produced closer than this to its collision is a primary.
PRIMARY_DISTANCE = 1e-3

# Pythia's settings for each kind of collision.
PROCESSES = {
    "ttbar": ["Top:gg2ttbar = on", "Top:qqbar2ttbar = on"],
    "dijet": ["HardQCD:all = on", "PhaseSpace:pTHatMin = {pt}"],
    "minbias": ["SoftQCD:inelastic = on"],
}
# For each kind of gun, the PDG code and the mass of the positive particle.
GUNS = {"muons": (-13, 0.1056583755), "pions": (211, 0.13957039), "electrons": (-11, 0.00051099895)}


class Collision(NamedTuple):
    """The number of a collision in its event, counted from 1, and its position and time."""

    number: int
    x: float
    y: float
    z: float
    time: float


class Particle(NamedTuple):
    """A row of `particles_initial`. The fields have the names of its columns, and the first five are the barcode."""

    particle_id_pv: int
    particle_id_sv: int
    particle_id_part: int
    particle_id_gen: int
    particle_id_subpart: int
    particle_type: int
    process: int
    vx: float
    vy: float
    vz: float
    vt: float
    px: float
    py: float
    pz: float
    m: float
    q: float


class PythiaSource:
    """Makes proton-proton collisions of one kind at 14 TeV."""

    def __init__(self, process: Iterable[str], seed: int) -> None:
        self.pythia = pythia8mc.Pythia(str(Path(sys.prefix) / "share" / "Pythia8" / "xmldoc"), False)
        for setting in [
            *process,
            # Particles with c τ above 10 mm, such as K0S and the hyperons, are left for Geant4 to decay.
            "ParticleDecays:limitTau0 = on",
            "ParticleDecays:tau0Max = 10",
            "Beams:eCM = 14000",
            "Print:quiet = on",
            "Random:setSeed = on",
            f"Random:seed = {seed}",
        ]:
            self.pythia.readString(setting)
        if not self.pythia.init():
            sys.exit("Pythia failed to initialise")

    def particles(self, collision: Collision) -> list[Particle]:
        """Returns the visible final particles of the next collision."""
        while not self.pythia.next():
            pass
        particles: list[Particle] = []
        secondary_vertices: dict[tuple[float, float, float], int] = {}
        record = self.pythia.event
        for entry in (record[index] for index in range(record.size())):
            if not (entry.isFinal() and entry.isVisible() and abs(entry.eta()) <= MAX_ETA):
                continue
            offset = (entry.xProd(), entry.yProd(), entry.zProd())
            if math.hypot(*offset) < PRIMARY_DISTANCE:
                secondary_vertex, offset, delay = 0, (0.0, 0.0, 0.0), 0.0
            else:
                secondary_vertex = secondary_vertices.setdefault(offset, len(secondary_vertices) + 1)
                delay = entry.tProd()
            x, y, z = collision.x + offset[0], collision.y + offset[1], collision.z + offset[2]
            if math.hypot(x, y) > MAX_RADIUS or abs(z) > MAX_Z:
                continue
            barcode = (collision.number, secondary_vertex, len(particles) + 1, 0, 0)
            vertex = (x, y, z, collision.time + delay)
            momentum = (entry.px(), entry.py(), entry.pz())
            particles.append(Particle(*barcode, entry.id(), 0, *vertex, *momentum, entry.m(), entry.charge()))
        return particles


class Gun(NamedTuple):
    """Shoots single particles of either charge, uniformly in φ and η, and in pT if there is a `max_pt`."""

    kind: str
    pt: float
    max_pt: float | None
    max_eta: float
    rng: np.random.Generator

    def particles(self, collision: Collision) -> list[Particle]:
        """Returns one particle that starts at `collision`."""
        pdg_code, mass = GUNS[self.kind]
        phi = self.rng.uniform(-math.pi, math.pi)
        eta = self.rng.uniform(-self.max_eta, self.max_eta)
        charge = int(self.rng.choice([-1, 1]))
        pt = self.rng.uniform(self.pt, self.max_pt) if self.max_pt else self.pt
        barcode = (collision.number, 0, 1, 0, 0)
        vertex = (collision.x, collision.y, collision.z, collision.time)
        momentum = (pt * math.cos(phi), pt * math.sin(phi), pt * math.sinh(eta))
        return [Particle(*barcode, pdg_code * charge, 0, *vertex, *momentum, mass, charge)]


def make_sources(options: argparse.Namespace, rng: np.random.Generator) -> list[PythiaSource | Gun]:
    """Returns the source of each collision of an event. Each particle of a gun counts as a collision."""
    if options.kind in GUNS:
        return [Gun(options.kind, options.pt, options.pt_max, options.eta_max, rng)] * int(options.per_event)
    settings = [setting.format(pt=options.pt) for setting in PROCESSES[options.kind]]
    sources: list[PythiaSource | Gun] = [PythiaSource(settings, 2 * options.seed)]
    if options.mu:
        sources += [PythiaSource(PROCESSES["minbias"], 2 * options.seed + 1)] * options.mu
    return sources


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Iterable[float]]) -> None:
    with path.open("w") as file:
        print(",".join(columns), file=file)
        for row in rows:
            print(",".join(str(value) if isinstance(value, int) else f"{value:.7g}" for value in row), file=file)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=[*PROCESSES, *GUNS], help="the first collision of each event, or a gun")
    parser.add_argument("--output", type=Path, required=True, help="the folder to write into")
    parser.add_argument("--events", type=int, required=True, help="the number of events")
    parser.add_argument("--seed", type=int, required=True, help="the seed of all random numbers")
    parser.add_argument("--mu", type=int, default=0, help="the exact number of pile-up collisions in each event")
    parser.add_argument("--per-event", type=int, default=100, help="the number of a gun's particles in each event")
    parser.add_argument("--pt", type=float, default=10.0, help="a gun's pT, or the least pT of a dijet, in GeV")
    parser.add_argument("--pt-max", type=float, help="makes a gun's pT uniform from --pt to this value")
    parser.add_argument("--eta-max", type=float, default=3.0, help="a gun's greatest |η|")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(options.seed)
    sources = make_sources(options, rng)
    for event in range(options.events):
        particles, vertices = [], []
        for number, source in enumerate(sources, start=1):
            x, y, z = rng.normal(0.0, BEAM_SIGMAS)
            made = source.particles(Collision(number, x, y, z, rng.normal(0.0, TIME_SIGMA)))
            charged_primaries = sum(particle.particle_id_sv == 0 and particle.q != 0 for particle in made)
            particles += made
            vertices.append((number, x, y, z, charged_primaries))
        stem = f"event{event:09d}"
        write_table(options.output / f"{stem}-particles_initial.csv", Particle._fields, sorted(particles))
        write_table(options.output / f"{stem}-vertices.csv", ["particle_id_pv", "x", "y", "z", "n_primaries"], vertices)


if __name__ == "__main__":
    main()
