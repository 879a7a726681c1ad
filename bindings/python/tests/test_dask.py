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


def test_two_runs_on_one_worker_each_keep_their_reconstructor(events, monkeypatch):
    built = []

    def build(settings):
        built.append(settings["until"])
        return traccc.Reconstructor(settings)

    monkeypatch.setattr(traccc.dask, "Reconstructor", build)
    # With a thread for each event, the runs overlap.
    with Client(processes=False, n_workers=1, threads_per_worker=6, dashboard_address=None) as client:
        runs = [traccc.dask.reconstruct(client, events, until=until) for until in ("seeds", "tracks")]
        assert [len(client.gather(run)) for run in runs] == [3, 3]
    assert sorted(built) == ["seeds", "tracks"]
