"""The program in the wheel, the functions that run it, and the export of results."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import uproot

import traccc

INSTALLED = Path(sys.executable).with_name("traccc")


def test_the_installed_program_writes_the_same_tables(program, events, tmp_path):
    program("reco", events, "-o", tmp_path / "built")
    subprocess.run([INSTALLED, "reco", events, "-o", tmp_path / "installed"], check=True, env={})
    tables = list((tmp_path / "built").glob("*.csv"))
    assert tables and all(own.read_bytes() == (tmp_path / "installed" / own.name).read_bytes() for own in tables)


def test_ctrl_c_ends_the_installed_program_without_a_traceback(tmp_path):
    arguments = [INSTALLED, "simulate", "-o", tmp_path / "events", "--events", "1000000"]
    with subprocess.Popen(
        arguments, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as job:
        while job.poll() is None and not any(tmp_path.rglob("*.csv")):
            time.sleep(0.05)
        job.send_signal(signal.SIGINT)
        assert b"Traceback" not in job.stderr.read() and job.wait() in (-2, 130)


def test_a_failure_is_an_exception_with_its_cause(tmp_path):
    with pytest.raises(traccc.InputError, match="--no-such-flag"):
        traccc.simulate(tmp_path / "events", no_such_flag=1)
    with pytest.raises(traccc.InputError, match="missing"):
        traccc.validate(tmp_path / "missing", tmp_path)


def test_only_warnings_become_warnings(events, tmp_path):
    with pytest.warns(UserWarning, match="approximate") as said:
        traccc.run("reco", events, output=tmp_path / "found", events=1, **{"clustering.algorithm": "fconn"})
    assert len(said) == 1


def test_results_go_to_root_and_arrow(events, tmp_path):
    reconstructor = traccc.Reconstructor(until="vertices")
    results = list(reconstructor.map(reconstructor.read(events))) * 22
    traccc.write_root(tmp_path / "all.root", iter(results))
    with uproot.open(tmp_path / "all.root") as file:
        assert file["events"]["tracks"].array().tolist() == [result.counts["tracks"] for result in results]
        for name in results[0].tables:
            assert file[name].classname == "TTree"
            for column, values in traccc.concatenate(results, name).items():
                assert np.array_equal(file[name][column].array(library="np").astype(values.dtype), values)
    with pytest.raises(FileExistsError):
        traccc.write_root(tmp_path / "all.root", results)
    with pytest.raises(KeyError):
        traccc.write_root(tmp_path / "all.root", results, ["trakcs"], overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["all.root"]
    assert results[0].to_arrow().to_pydict() == {name: own.tolist() for name, own in results[0]["track_params"].items()}
