import operator
import os
from functools import partial

from cinetrack.cohort.workers import local_workers, outcomes_of


def test_only_the_case_that_kills_its_worker_fails():
    cases = [partial(os._exit, 1), partial(abs, -1), partial(abs, -2)]
    outcomes = dict(outcomes_of(cases, operator.call, partial(local_workers, 2), lambda _: None))
    assert "worker process died" in outcomes.pop(0).row["reason"]
    assert outcomes == {1: 1, 2: 2}
