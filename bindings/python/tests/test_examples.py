import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import traccc

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(folder, name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], cwd=folder, text=True)


def test_acts_runs_us_in_its_sequencer(tmp_path):
    counts = re.search(r"(\d+) muons, (\d+) pure tracks, (\d+) others", run(tmp_path, "acts_sequencer.py"))
    muons, pure, others = map(int, counts.groups())
    assert 0.98 * muons <= pure <= muons and others <= 2


def test_arrays(tmp_path, events):
    assert "vertex_id" in run(tmp_path, "arrays.py", events / "event000000001-cells.csv")


def test_both_exports_of_acts_are_the_built_in_detector(tmp_path, events):
    run(tmp_path, "acts_export.py", "out")
    built_in = traccc.Reconstructor()
    expected = built_in.reconstruct(next(built_in.read(events)))
    cells = Path(__file__).parents[3] / "data/trackml/segmentation.csv.zst"
    settings = {"detector": tmp_path / "out/detectors.csv", "material": [tmp_path / "out/material-map.json"]}
    mapped = traccc.Reconstructor(digitization=cells, field="2T", **settings)
    found = mapped.reconstruct(next(mapped.read(events)))
    assert found.counts["tracks"] == expected.counts["tracks"]
    assert np.allclose(found["track_params"]["var_d0"], expected["track_params"]["var_d0"], rtol=1e-2)
    # The Gen3 geometry numbers its modules otherwise. It has its material, and suits the layer navigator.
    traccc.Reconstructor(
        detector=tmp_path / "out/tracking-geometry.json", field="2T", navigator="layers", from_="measurements"
    )
