import multiprocessing
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import cinetrack
from cinetrack import CinetrackError
from cinetrack.cli import main
from cinetrack.cohort.batch import run_batch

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
    # The record is moved in last, so labels without one are tracked again.
    finished = [record.with_name("labels.nii.gz") for record in out.glob("*/*.cinetrack.json")]
    done = {path: path.stat().st_mtime_ns for path in finished}
    (out / ".cinetrack-unfinished-table").mkdir()
    report = run_batch(folder, out, workers=1)
    assert 0 < report.counts["tracked"] == len(NAMES) - len(done)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    assert list(table()) == NAMES
    assert not list(out.rglob(".cinetrack-*"))


def test_a_second_batch_into_the_same_folder_is_refused_and_harms_nothing(make_cohort, out, table):
    folder, refusals = make_cohort(*NAMES[:2]), []

    def start_another(report):
        if report.done == 1 and not refusals:
            command = [sys.executable, "-m", "cinetrack", "batch", folder, "-o", out]
            refusals.append(subprocess.run(command, capture_output=True, text=True))

    assert run_batch(folder, out, workers=1, progress=start_another).counts == {"tracked": 2}
    assert refusals[0].returncode == 1
    assert "Another batch is writing" in refusals[0].stderr
    assert list(table()) == NAMES[:2]


def test_a_cancelled_batch_frees_its_folder(make_cohort, out):
    def cancel(report):
        if report.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batch(make_cohort("a"), out, workers=1, progress=cancel)
    assert run_batch(make_cohort(), out, workers=1).counts == {"kept": 1}


@pytest.mark.parametrize(
    "settings", [{"method": "flow"}, {"preset": "lung"}, {"params": {"region_weight": -1}}]
)
def test_bad_settings_are_refused_before_any_case(make_cohort, out, settings):
    with pytest.raises(CinetrackError, match=r"flow|lung|region_weight"):
        run_batch(make_cohort("a"), out, **settings)
    assert not out.exists()


def test_the_command_leaves_a_saved_seed_its_settings(make_cohort, out, heart):
    folder = make_cohort("a")
    saved = cinetrack.track(heart.cine, heart.seed, "srs", params={"length_weight": 2.5})
    cinetrack.write(folder / "a/seed.nii.gz", saved)
    assert main(["batch", str(folder), "-o", str(out), "--workers", "1"]) == 0
    case = cinetrack.read_result(out / "a/labels.nii.gz")
    assert (case.method, case.params) == ("srs", saved.params)


def test_a_local_worker_that_dies_loses_no_case(make_cohort, out):
    before, killed = set(multiprocessing.active_children()), []

    def kill_once(report):
        if report.done == 1 and not killed:
            killed.extend(set(multiprocessing.active_children()) - before)
            killed[0].kill()

    report = run_batch(make_cohort(*NAMES[:4]), out, workers=1, progress=kill_once)
    assert killed
    assert (report.counts.total(), report.counts["failed"]) == (4, 0)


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


def test_a_dask_worker_keeps_none_of_a_cases_call_stacks(make_cohort, out, cluster):
    def functions_in(profile):
        yield profile["description"]["name"]
        for child in profile["children"].values():
            yield from functions_in(child)

    cluster.scale(1)
    run_batch(make_cohort("a"), out, scheduler=cluster.scheduler_address)
    with cluster.get_client() as client:
        # A worker hands its samples over once a second.
        wait_until(lambda: "unprofiled" in functions_in(client.profile()))
        assert "run_case" not in functions_in(client.profile())


def test_losing_the_scheduler_ends_the_run_with_a_message(make_cohort, out, cluster):
    with pytest.raises(CinetrackError, match="Lost the Dask scheduler"):
        address = cluster.scheduler_address
        run_batch(make_cohort("a"), out, scheduler=address, progress=lambda _: cluster.close())
    assert not (out / "cohort.csv").exists()


def test_the_table_says_how_each_case_was_tracked(make_cohort, heart, out, table):
    folder = make_cohort("heart")
    volume = cinetrack.Cine(heart.cine.data[:3, 1][None], heart.cine.spacing_mm)
    seed = heart.truth[:3, 1][None] * (np.arange(3) == 1)[:, None, None].astype(np.uint8)
    cinetrack.write(folder / "volume/cine.nii.gz", volume)
    cinetrack.write(folder / "volume/labels.nii.gz", seed, like=volume)
    cinetrack.run_batch(folder, out, workers=1)
    how = {name: (row["preset"], row["along"]) for name, row in table().items()}
    assert how == {"heart": ("cardiac", "time"), "volume": ("volume", "slices")}
    assert "come round" in table()["heart"]["preset_reason"]
    assert cinetrack.read_labels(out / "volume/labels.nii.gz").any(axis=(2, 3)).all()
    again = cinetrack.run_batch(folder, out, along="slices", workers=1)
    assert again.counts == {"tracked": 1, "kept": 1}
