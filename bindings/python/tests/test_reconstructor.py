import json
import os
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import pandas as pd
import pytest

import traccc

MODULE = 576460889742408192


@pytest.fixture(scope="module")
def whole():
    return traccc.Reconstructor(until="selections", measurements=True, states=True, secondary_vertices=True)


@pytest.fixture(scope="module")
def results(whole, events):
    return list(whole.map(whole.read(events)))


def test_tables_have_the_bits_of_the_programs_files(program, events, results, tmp_path):
    program("reco", events, "-o", tmp_path, "--states", "--weights", "--secondary-vertices")
    run = json.loads((tmp_path / "run.json").read_text())
    assert len(run["files"]) == 7
    for result, entry in zip(results, run["events"], strict=True):
        assert (result.number, result.counts, result.decision) == (entry["event"], entry["counts"], entry["decision"])
        for kind in run["files"]:
            ours = result.to_pandas(kind)
            file = pd.read_csv(tmp_path / f"event{result.number:09}-{kind}.csv", dtype=ours.dtypes.to_dict())
            pd.testing.assert_frame_equal(ours, file, check_exact=True)


def test_arrays_of_any_order_type_and_stride_make_the_same_event(whole, events, results):
    cells = pd.read_csv(events / "event000000001-cells.csv").sample(frac=1, random_state=1)
    columns = [cells.geometry_id.to_numpy(), cells.channel0.to_numpy(np.int16), cells.channel1.to_numpy(">u4")]
    event = whole.cells(*(column[::-1] for column in columns), list(cells.value[::-1]), number=1)
    assert whole.reconstruct(event) == results[1] != results[2]
    assert pickle.loads(pickle.dumps(results[1])) == results[1]


def test_hits_count_given_measurements_in_their_order(results):
    given = results[1].to_pandas("measurements").sample(frac=1, random_state=2)
    reconstructor = traccc.Reconstructor(from_="measurements", precision="f64")
    columns = [given[name] for name in ("geometry_id", "local0", "local1", "var_local0", "var_local1")]
    hits = reconstructor.reconstruct(reconstructor.measurements(*columns))["tracks"]
    assert len(hits["local0"]) > 0.9 * len(results[1]["tracks"]["local0"]) and hits["local0"].dtype == np.float64
    assert (given.local0.to_numpy()[hits["measurement_id"]] == hits["local0"]).all()


def test_awkward_has_a_record_for_each_track(whole, results):
    tracks, hits = results[0].to_awkward(), results[0]["tracks"]
    assert tracks.qop.to_list() == results[0]["track_params"]["qop"].tolist()
    assert tracks.hits[7].geometry_id.to_list() == hits["geometry_id"][hits["track_id"] == 7].tolist()
    assert ak.all(ak.num(tracks.states) == ak.num(tracks.hits))
    assert len(whole.reconstruct(whole.cells([], [], [], [])).to_awkward()) == 0


def test_threads_share_a_reconstructor(whole, events, results):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda event: whole.submit(event).wait(), list(whole.read(events)) * 2)) == results * 2


@pytest.mark.parametrize(
    "call", [lambda own, event: own.reconstruct(event), lambda own, event: own.submit(event).wait()]
)
def test_the_gil_is_let_go(whole, events, call):
    event, turns, is_done = next(whole.read(events)), [], threading.Event()

    def count():
        while not is_done.is_set():
            turns.append(None)
            time.sleep(0.0001)

    # With so long an interval, Python itself never takes the GIL from a thread.
    usual, thread = sys.getswitchinterval(), threading.Thread(target=count)
    sys.setswitchinterval(1000)
    try:
        thread.start()
        before = len(turns)
        for _ in range(20):
            call(whole, event)
            if len(turns) > before + 100:
                break
        assert len(turns) > before + 100
    finally:
        is_done.set()
        sys.setswitchinterval(usual)


def test_a_full_queue_pushes_back(events):
    reconstructor = traccc.Reconstructor(queue=1)
    event = next(reconstructor.read(events))
    with pytest.raises(traccc.QueueFullError):
        for _ in range(1000):
            ticket = reconstructor.submit(event, wait=False)
    assert ticket.wait().counts["tracks"] > 400 and ticket.is_ready()
    with pytest.raises(traccc.InputError, match="already"):
        ticket.wait()


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (([float(MODULE)], [1], [1], [1]), "`geometry_id` must be a 1-D array of integers"),
        (([MODULE], [-1], [1], [1]), "`channel0` must be from 0"),
        (([MODULE], [[1]], [1], [1]), "shape"),
        (([MODULE], [1, 2], [1], [1]), "an array has 2 values"),
        (([MODULE, 7], [1, 1], [1, 1], [1, 1]), "cell 1: the detector has no module 7"),
        (([MODULE], [1], [1], [np.nan]), "cell 0"),
    ],
)
def test_bad_arrays_are_named(whole, columns, cause):
    with pytest.raises(traccc.InputError, match=cause):
        whole.cells(*columns)


def test_bad_settings_and_files_are_named(whole, events, tmp_path):
    with pytest.raises(traccc.InputError, match="presett"):
        traccc.Reconstructor(presett="fast")
    with pytest.raises(traccc.BackendError, match="no usable GPU"):
        traccc.Reconstructor(devices=[200])
    (tmp_path / "event000000000-cells.csv").symlink_to(events / "event000000002-cells.csv")
    (tmp_path / "event000000001-cells.csv").write_text("geometry_id,channel0,channel1,value\n7,1,1,1\n")
    results = whole.map(whole.read(tmp_path))
    assert next(results).number == 0
    with pytest.raises(traccc.InputError, match=r"event000000001-cells\.csv, line 2"):
        next(results)


def test_a_raw_file_gives_the_results_of_its_tables(whole, events, results):
    assert list(whole.map(whole.read(events.parent / "all.raw"))) == results


def test_conditions_change_between_events(events, tmp_path):
    (file := tmp_path / "far.toml").write_text("version = 1\nbeam_spot = [9.0, 0.0, 0.0]\n")
    reconstructor = traccc.Reconstructor()
    event = next(reconstructor.read(events / "event000000002-cells.csv"))
    before = reconstructor.reconstruct(event)
    reconstructor.set_conditions(file)
    assert reconstructor.reconstruct(event).counts["tracks"] < before.counts["tracks"]


@pytest.mark.skipif("OCL_ICD_VENDORS" not in os.environ, reason="needs an OpenCL device")
def test_opencl_gives_the_bits_of_the_cpu(events):
    found = []
    for backend in ["cpu", "opencl"]:
        reconstructor = traccc.Reconstructor(backend=backend)
        assert ("OpenCL" in reconstructor.hardware) == (backend == "opencl")
        found.append(
            [result["track_params"]["qop"].tolist() for result in reconstructor.map(reconstructor.read(events))]
        )
    assert found[0] == found[1] and len(found[0][0]) > 400


def test_an_analysis_gets_regions_extrapolations_and_refits(events):
    surfaces = "[{ kind = 'cylinder', radius = 1200 }, { kind = 'beam-line' }]"
    finder = traccc.Reconstructor({"extrapolation.surfaces": surfaces}, regions=True, dedx=True)
    event = next(finder.read(events))
    result = finder.reconstruct(event.with_regions([(-1.0, 1.0, 0.0, 1.5, -150.0, 150.0)]))
    tracks, hits = result["track_params"], result["tracks"]
    assert 10 < len(tracks["dedx"]) < finder.reconstruct(event).counts["tracks"] / 3
    assert len(result["extrapolations"]["x"]) == 2 * len(tracks["dedx"])
    assert set(result["extrapolations"]["status"]) <= {"reached", "missed"}

    chosen = [hits["measurement_id"][hits["track_id"] == track] for track in tracks["track_id"][:5]]
    electrons = traccc.Reconstructor(given="tracks", fitter="gsf").reconstruct(event.with_hit_lists(chosen))
    assert np.allclose(electrons["track_params"]["theta"], tracks["theta"][:5], atol=0.01)
    with pytest.raises(traccc.InputError, match="region 0: the region is empty"):
        event.with_regions([(1.0, 1.0, 0.0, 1.0, 0.0, 1.0)])
