"""A real Dask scheduler with two worker processes on loopback."""

import threading

import pytest

import fst_confuse as fc
from fst_confuse.scoring import scorer
from fst_confuse.scoring.workers import connect_to_cluster

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local_cluster:
        yield local_cluster


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "digit-triples", "--top", 3),
        ("nearest", "--queries", "digit-triples", "--in", "digit-triples", "--format", "csv"),
        ("matrix", "alpha-digits", "--against", "digit-triples", "--format", "csv"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_cluster_output_equals_local_output(cli, cluster, monkeypatch, arguments):
    monkeypatch.setattr(scorer, "_MIN_CELLS_PER_TASK", 10_000)
    initial_task_count = cluster.scheduler.n_tasks
    assert (
        cli(*arguments, "--scheduler", cluster.scheduler_address).stdout == cli(*arguments).stdout
    )
    assert cluster.scheduler.n_tasks > initial_task_count


def test_results_are_unchanged_when_a_worker_is_killed(cluster, monkeypatch):
    monkeypatch.setattr(scorer, "_PAIRS_PER_SEARCH_TASK", 10_000)
    vocabulary, killed = fc.Model().compile("digit-triples"), threading.Event()

    def kill_worker_at_third_result(results, *_):
        for index, result in enumerate(results):
            if index == 2:
                busiest = max(
                    cluster.scheduler.workers.values(), key=lambda worker: len(worker.has_what)
                )
                nanny = next(
                    nanny
                    for nanny in cluster.workers.values()
                    if nanny.worker_address == busiest.address
                )
                nanny.process.process._process.kill()
                killed.set()
            yield result

    expected = list(vocabulary.nearest_each(workers=1))
    monkeypatch.setattr(scorer, "track_progress", kill_worker_at_third_result)
    monkeypatch.setattr("fst_confuse.scoring.workers._MAX_PENDING_EXTERNAL_BLOCKS", 4)
    with connect_to_cluster(cluster.scheduler_address) as executor:
        assert list(vocabulary.nearest_each(workers=executor)) == expected
    assert killed.is_set()


def test_cluster_shutdown_raises_confuse_error(monkeypatch):
    monkeypatch.setattr(scorer, "_PAIRS_PER_SEARCH_TASK", 10_000)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty_cluster,
        pytest.raises(fc.ConfuseError, match="stopped working"),
        connect_to_cluster(empty_cluster.scheduler_address) as executor,
    ):
        threading.Timer(1, empty_cluster.close).start()
        list(fc.Model().compile("digit-triples").nearest_each(workers=executor))
