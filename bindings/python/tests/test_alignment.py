import shutil
from pathlib import Path

import numpy as np
import pytest

import traccc

DETECTOR = Path(__file__).parents[3] / "examples/test-beam/detectors.csv"
PLANE = 72058006354788608
BEAM = "--field 0T --p 5 --theta 0:0.002 --vertices 5 --particles 1 --vertex=0,0,-10 --vertex-spread 3,1.5,0"


def test_a_plane_is_aligned_as_by_the_program(program, tmp_path, monkeypatch):
    true, run = tmp_path / "true.toml", tmp_path / "run.raw"
    true.write_text(f"version = 1\nmodules = [{{ id = {PLANE}, shift = [0.7, -0.4, 0.0] }}]")
    program("simulate", "-o", run, "--detector", DETECTOR, "--conditions", true, "--events", "100", *BEAM.split())
    monkeypatch.chdir(tmp_path)
    shutil.copy(DETECTOR, "detectors.csv")
    alignment = traccc.align("run.raw", {"fit.assumed_momentum": 5}, detector="detectors.csv", mille="mille.bin")
    print(alignment)
    alignment.write("conditions.toml")
    (row,) = np.flatnonzero(alignment.modules["geometry_id"] == PLANE)
    assert alignment.modules["shift"][row] == pytest.approx([0.7, -0.4, 0.0], abs=0.01)
    assert "<svg" in alignment.html and "tracks" in str(alignment) and (tmp_path / "mille.bin").stat().st_size > 0

    program("align", run, "-o", tmp_path / "own.toml", "--detector", DETECTOR, "--set", "fit.assumed_momentum=5")
    assert Path("conditions.toml").read_text() == (tmp_path / "own.toml").read_text()
    with pytest.raises(FileExistsError):
        alignment.write(true)
    alignment.write(true, overwrite=True)
    traccc.Reconstructor(detector=DETECTOR, events=run, conditions=true)


def test_a_small_sample_and_a_wrong_option_are_errors(events):
    with pytest.raises(traccc.AlignmentError, match="too small"):
        traccc.align(events)
    with pytest.raises(traccc.InputError, match="a list of u, v, w"):
        traccc.align(events, layer_freedom="x")
