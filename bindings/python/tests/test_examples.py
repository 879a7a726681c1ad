import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(folder, name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], cwd=folder, text=True)


def test_acts_runs_us_in_its_sequencer(tmp_path):
    counts = re.search(r"(\d+) muons, (\d+) pure tracks, (\d+) others", run(tmp_path, "acts_sequencer.py"))
    muons, pure, others = map(int, counts.groups())
    assert 0.98 * muons <= pure <= muons and others <= 2


def test_arrays(tmp_path, events):
    assert "vertex_id" in run(tmp_path, "arrays.py", events / "event000000001-cells.csv")
