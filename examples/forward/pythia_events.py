"""Writes the charged particles of events with five inelastic collisions at 14 TeV, for `traccc simulate -i`.

Usage: pythia_events.py FOLDER EVENTS SEED. It needs `pip install pythia8mc`.
"""

import math
import random
import sys
from pathlib import Path

import pythia8mc  # type: ignore[import-not-found]

COLLISIONS = 5
BEAM_SPOT_SIZE = (0.03, 0.03, 45.0)
COLUMNS = (
    "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart,"
    "particle_type,vx,vy,vz,px,py,pz,m,q"
)


def main(folder: Path, events: int, seed: int) -> None:
    pythia = pythia8mc.Pythia(str(Path(sys.prefix) / "share/Pythia8/xmldoc"), False)
    settings = ["Beams:eCM = 14000", "SoftQCD:inelastic = on", "Print:quiet = on"]
    for setting in [*settings, "Random:setSeed = on", f"Random:seed = {seed}"]:
        pythia.readString(setting)
    pythia.init()
    random.seed(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for event in range(events):
        with open(folder / f"event{event:09}-particles_initial.csv", "w") as file:
            print(COLUMNS, file=file)
            for collision in range(1, COLLISIONS + 1):
                while not pythia.next():
                    pass
                x, y, z = (random.gauss(0, sigma) for sigma in BEAM_SPOT_SIZE)
                charged = [p for p in pythia.event if p.isFinal() and p.isCharged()]
                for number, p in enumerate(charged, 1):
                    is_secondary = math.hypot(p.xProd(), p.yProd(), p.zProd()) > 1e-3
                    barcode = [collision, int(is_secondary), number, 0, 0]
                    vertex = [x + p.xProd(), y + p.yProd(), z + p.zProd()]
                    momentum = [p.px(), p.py(), p.pz()]
                    print(*barcode, p.id(), *vertex, *momentum, p.m(), p.charge(), sep=",", file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
