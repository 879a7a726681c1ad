import os
import signal

from distributed import Client, LocalCluster

import traccc
import traccc.dask


def test_results_equal_those_of_one_process_though_a_worker_is_killed(events, tmp_path):
    for number in range(6):
        (tmp_path / f"event{number:09}-cells.csv").symlink_to(events / f"event00000000{1 + number % 2}-cells.csv")
    alone = traccc.Reconstructor(until="vertices")
    expected = list(alone.map(alone.read(tmp_path)))
    folder, victim = tmp_path, tmp_path / "victim"

    def kill_once(result):
        if result.number == 3 and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    with LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None) as cluster, Client(cluster) as client:
        assert client.gather(traccc.dask.reconstruct(client, folder, until="vertices", then=kill_once)) == expected
        assert int(victim.read_text()) not in client.run(os.getpid).values()

        futures = traccc.dask.reconstruct(client, folder, until="vertices", then=lambda result: result.counts)
        counts = client.gather(futures)
        assert counts == [result.counts for result in expected]


def test_runs_that_alternate_on_a_worker_keep_their_reconstructors(monkeypatch):
    built = []
    monkeypatch.setattr(traccc.dask, "_kept", {})
    monkeypatch.setattr(traccc.dask, "Reconstructor", lambda settings: built.append(settings["run"]))
    for run in "ababab" + "cde" + "ba":
        traccc.dask._shared(run, {"run": run})
    # The fifth run has displaced the least recently used.
    assert "".join(built) == "abcdea"
