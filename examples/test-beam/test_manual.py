"""Runs the commands of docs/test-beam.md. $TRACCC names the program."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
TRACCC = Path(os.environ.get("TRACCC", ROOT / "target/debug/traccc")).resolve()


def test_hits_become_residual_plots(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "traccc").symlink_to(TRACCC)
    page = (ROOT / "docs/test-beam.md").read_text().replace("\\\n", " ")
    script = "\n".join(re.findall(r"^    ((?:python|traccc) .*)", page, re.MULTILINE))
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    run = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    rows = re.findall(r"^ *(\d+|under test) +[01] +(\S+) +(\S+)$", run.stdout, re.MULTILINE)
    assert len(rows) == 24 and all(abs(float(mean)) < 1 and 5 < float(width) < 15 for _, mean, width in rows)
    assert 97 < float(re.search(r"an efficiency of (\S+)", run.stdout)[1]) < 100
    assert (tmp_path / "residuals.png").stat().st_size > 10_000
