import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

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


def test_own_detector(tmp_path):
    assert float(run(tmp_path, "own_detector.py")) >= 0.98


def test_both_models_of_acts_are_exported(tmp_path):
    run(tmp_path, "acts_export.py", "out")
    assert (tmp_path / "out/detectors.csv").exists() and (tmp_path / "out/material-map.json").exists()
    # The Gen3 geometry numbers its modules otherwise. It has its material, and suits the layer navigator.
    traccc.Reconstructor(
        detector=tmp_path / "out/tracking-geometry.json", field="2T", navigator="layers", from_="measurements"
    )


def test_the_notebook_finds_the_mass_of_the_k_short(tmp_path):
    notebook = nbformat.read(EXAMPLES / "k_short.ipynb", 4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
    count, mass, width = map(float, re.search(r"(\d+) decays at ([\d.]+) MeV, width ([\d.]+)", printed).groups())
    assert count > 200 and abs(mass - 497.6) < 1 and width < 8
    assert (tmp_path / "k_short.root").exists()
