import multiprocessing
import operator
import os
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from cinetrack import CinetrackError
from cinetrack.cli import main
from cinetrack.cohort.batch import _outcomes, run_batch
from cinetrack.cohort.summary import Summary
from cinetrack.cohort.workers import local_workers

NAMES = [f"case {number}" for number in range(8)]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_bad_case_gets_its_reason_and_stops_nothing(make_cohort, out, table, capsys):
    folder = make_cohort("bad", "=good")
    cine = folder / "bad/cine.nii.gz"
    cine.write_bytes(cine.read_bytes()[:2000])
    assert main(["batch", str(folder), "-o", str(out), "--workers", "1"]) == 1
    rows = table()
    assert list(rows) == ["'=good", "bad"]
    assert "cine.nii.gz" in rows["bad"]["reason"]
    assert (out / rows["'=good"]["folder"] / "contact-sheet.png").exists()
    printed = capsys.readouterr()
    assert "1 tracked" in printed.out
    assert "2 of 2 cases" in printed.err


def test_the_table_has_the_most_doubtful_first_and_every_figure(out, table):
    with closing(Summary(out / "cohort.csv")) as summary:
        summary.add(0, {"case": "a", "status": "failed"})
        summary.add(1, {"case": "b", "status": "ok", "doubt": 0.1, "lv_ef_percent": 60})
        summary.add(2, {"case": "c", "status": "doubtful", "doubt": 0.9, "rv_ef_percent": 50})
        summary.write()
    rows = [(name, row["lv_ef_percent"], row["rv_ef_percent"]) for name, row in table().items()]
    assert rows == [("c", "", "50"), ("b", "60", ""), ("a", "", "")]


def test_the_users_own_files_are_not_written_over(make_cohort, out):
    folder = make_cohort("a")
    with pytest.raises(CinetrackError, match="written over"):
        run_batch(folder, folder)
    out.mkdir()
    (out / "cohort.csv").write_text("case,cine,seed")
    with pytest.raises(CinetrackError, match="not the table of an earlier run"):
        run_batch(folder, out)


def test_a_killed_run_leaves_no_worker_and_resumes(make_cohort, out, table):
    folder = make_cohort(*NAMES)
    call = "import sys, cinetrack.cli; cinetrack.cli.main(sys.argv[1:])"
    arguments = ["batch", folder, "-o", out, "--workers", "1"]
    with subprocess.Popen([sys.executable, "-c", call, *arguments]) as process:
        try:
            wait_until((out / NAMES[1] / "labels.nii.gz").exists)
            workers = psutil.Process(process.pid).children()
        finally:
            process.kill()

    def alive(worker):
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(alive, workers)))
    done = {path: path.stat().st_mtime_ns for path in out.glob("*/labels.nii.gz")}
    report = run_batch(folder, out, workers=1)
    assert 0 < report.counts["tracked"] == len(NAMES) - len(done)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    assert list(table()) == NAMES
    assert not list(out.glob("*/.*"))


def test_a_local_worker_that_dies_loses_no_case(make_cohort, out):
    before, killed = set(multiprocessing.active_children()), []

    def kill_once(report):
        if report.done == 1 and not killed:
            killed.extend(set(multiprocessing.active_children()) - before)
            killed[0].kill()

    report = run_batch(make_cohort(*NAMES[:4]), out, workers=1, progress=kill_once)
    assert killed
    assert (report.counts.total(), report.counts["failed"]) == (4, 0)


def test_only_the_case_that_kills_its_worker_fails():
    cases = [partial(os._exit, 1), partial(abs, -1), partial(abs, -2)]
    events = _outcomes(cases, operator.call, partial(local_workers, 2))
    outcomes = dict(event for event in events if not isinstance(event, str))
    assert "worker process died" in outcomes.pop(0).row["reason"]
    assert outcomes == {1: 1, 2: 2}


@pytest.fixture
def cluster():
    """A scheduler on loopback, with no workers yet."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        yield cluster


def test_a_cluster_that_loses_a_worker_finishes_every_case(make_cohort, out, table, cluster):
    folder = make_cohort(*NAMES)
    address = cluster.scheduler_address
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    workers = []

    def start_then_kill(report):
        if "Waiting for a worker" in report.message and not workers:
            workers.extend(subprocess.Popen(command) for _ in range(2))
        if report.done and all(worker.poll() is None for worker in workers):
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            workers[0].kill()
            workers[0].wait()

    try:
        report = run_batch(folder, out, scheduler=address, progress=start_then_kill)
        assert [worker.poll() is None for worker in workers] == [False, True]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    assert (report.counts.total(), report.counts["failed"]) == (len(NAMES), 0)
    assert len({row["lv_ef_percent"] for row in table().values()}) == 1
    assert run_batch(folder, out, workers=1).counts == {"kept": len(NAMES)}


def test_losing_the_scheduler_ends_the_run_with_a_message(make_cohort, out, cluster):
    with pytest.raises(CinetrackError, match="Lost the Dask scheduler"):
        address = cluster.scheduler_address
        run_batch(make_cohort("a"), out, scheduler=address, progress=lambda _: cluster.close())
    assert not (out / "cohort.csv").exists()
