import operator
import os
from functools import partial

import pytest

from cinetrack.cohort.workers import local_workers, outcomes_of, worker_count
from cinetrack.progress import thread_count


def test_only_the_case_that_kills_its_worker_fails():
    cases = [partial(os._exit, 1), partial(abs, -1), partial(abs, -2)]
    outcomes = dict(outcomes_of(cases, operator.call, partial(local_workers, 2), lambda _: None))
    assert "worker process died" in outcomes.pop(0).row["reason"]
    assert outcomes == {1: 1, 2: 2}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="This system has no affinity.")
def test_only_the_cores_that_this_process_may_use_are_counted(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert worker_count(None, 500) == thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize("system, count", [("win32", 61), ("linux", 100)])
def test_windows_gets_no_more_workers_than_it_allows(monkeypatch, system, count):
    assert worker_count(100, 7) == 7
    monkeypatch.setattr("sys.platform", system)
    assert worker_count(100, 500) == count


def test_local_workers_get_one_thread_each_and_the_parent_keeps_its_own(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with local_workers(1) as (executor, _):
        assert executor.submit(os.getenv, "OMP_NUM_THREADS").result() == "1"
    assert "OMP_NUM_THREADS" not in os.environ
