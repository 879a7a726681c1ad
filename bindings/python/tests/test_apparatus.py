import os
import signal

import numpy as np
import pytest

import traccc


def median_pt(reconstructor, folder):
    (result,) = reconstructor.map(reconstructor.read(folder))
    fits = result["track_params"]
    return np.median(np.sin(fits["theta"]) / np.abs(fits["qop"]))


def test_events_are_reconstructed_in_the_field_of_their_record(program, tmp_path):
    program("simulate", "-o", tmp_path, "--events", "1", "--pt", "6", "--field", "3T")
    assert median_pt(traccc.Reconstructor(), tmp_path) == pytest.approx(6, rel=0.02)
    with pytest.warns(UserWarning, match="field is 3T, but 2T is given"):
        assert median_pt(traccc.Reconstructor(field="2T"), tmp_path) == pytest.approx(4, rel=0.02)


def test_another_detector_needs_a_field_and_material(request):
    tables = request.path.parents[3] / "data/trackml"
    files = {"detector": tables / "detectors.csv.zst", "digitization": tables / "segmentation.csv.zst"}
    with pytest.raises(traccc.InputError, match="field is not stated"):
        traccc.Reconstructor(files, material="sensors")
    with pytest.raises(traccc.InputError, match="material is not stated"):
        traccc.Reconstructor(files, field="2T")
    traccc.Reconstructor(files, field="2T", material="sensors")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_an_error_and_can_make_its_own(events):
    parents = traccc.Reconstructor(backend="cpu")
    event = next(parents.read(events))
    expected = parents.submit(event).wait()
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            with pytest.raises(traccc.BackendError, match="fork"):
                parents.reconstruct(event)
            del parents
            status = int(traccc.Reconstructor(backend="cpu").reconstruct(event) != expected)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
