import pickle
from pathlib import Path

import numpy as np
import pytest

import traccc


def barrel(**changes):
    """Returns six layers of 40 staves, each of one module."""
    layer, phi = np.repeat(np.arange(1, 7), 40), np.tile(np.arange(40) * np.pi / 20, 6)
    radius, zero = 40.0 * layer + np.arange(240) % 2, np.zeros(240)
    arrays = {
        "centre": np.stack([radius * np.cos(phi), radius * np.sin(phi), zero], axis=1),
        "u": np.stack([-np.sin(phi), np.cos(phi), zero], axis=1),
        "v": [0, 0, 1],
        "half_lengths": np.stack([3.3 * layer, zero + 300], axis=1),
        "thickness": 0.2,
        "layer_id": layer,
        "pitch": [0.05, 0.1],
    }
    return traccc.Detector.from_arrays(**arrays | changes)


def test_a_detector_of_arrays_is_simulated_reconstructed_and_validated(tmp_path):
    pipe = {"shape": "cylinder", "r_min": 20, "r_max": 20, "z_min": -300, "z_max": 300, "thickness": 0.8}
    detector = barrel(material=[pipe | {"X0": 352.8, "Z": 4, "molar_density": 2e-4}])
    apparatus = {"detector": pickle.loads(pickle.dumps(detector)), "field": "2T"}
    events = traccc.simulate(tmp_path / "events", events=2, particles=50, eta=(-0.8, 0.8), pdg=[13, -13], **apparatus)
    reconstructor = traccc.Reconstructor({"acceptance.min_pt": 0.9}, **apparatus)
    results = list(reconstructor.map(reconstructor.read(events)))
    assert sum(result.counts["tracks"] for result in results) >= 98

    # The program gives the same from the detector's files.
    files = detector.write(tmp_path / "detector")
    traccc.run("reco", events, output=tmp_path / "found", until="tracks", **files, **{"acceptance.min_pt": 0.9})
    ours, theirs = (traccc.validate(events, own, min_measurements=6) for own in (results, tmp_path / "found"))
    assert ours["tracks"] == theirs["tracks"] and ours["tracks"]["double_pt1"] >= 0.98
    with pytest.raises(FileExistsError):
        detector.write(tmp_path / "detector")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"v": [0, 1]}, r"`v` must be numbers of shape \(240, 3\)"),
        ({"v": [0, 0, 2]}, "line 2.*not a rotation"),
        ({"layer_id": [1, 2]}, "differ in length"),
        ({"geometry_id": np.arange(240.0)}, "`geometry_id` must be a 1-D array of integers"),
        ({"geometry_id": 7}, "line 3"),
        ({"thickness": np.nan}, "line 2.*module_t"),
    ],
)
def test_bad_arrays_are_refused(changes, cause):
    with pytest.raises(traccc.InputError, match=cause):
        barrel(**changes)


def test_material_must_be_stated():
    trapezoids = barrel(half_lengths=[3, 4, 300])
    with pytest.raises(traccc.InputError, match="material"):
        traccc.Reconstructor(detector=trapezoids, field="2T")
    traccc.Reconstructor(detector=trapezoids, field="2T", material="sensors")


def test_a_geometry_of_pyacts_is_the_built_in_detector(events):
    import acts.examples

    built_in, generic = traccc.Reconstructor(), acts.examples.GenericDetector()
    expected = built_in.reconstruct(next(built_in.read(events)))
    cells = Path(__file__).parents[3] / "data/trackml/segmentation.csv.zst"
    ours = traccc.Reconstructor(detector=traccc.Detector.from_acts(generic.trackingGeometry(), cells), field="2T")
    found = ours.reconstruct(next(ours.read(events)))
    assert found.counts["tracks"] == expected.counts["tracks"]
    assert np.allclose(found["track_params"]["var_d0"], expected["track_params"]["var_d0"], rtol=1e-2)
