import threading

import pytest

from cinetrack.threads import run_all


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_share_is_reported_on_the_callers_thread(threads):
    def work(spare, report):
        for share in spare.map(lambda quarters: quarters / 4, [1, 3]):
            report(share)

    heard = []
    run_all([work] * 3, threads, lambda share: heard.append((share, threading.get_ident())))
    assert sorted(heard) == [(share, threading.get_ident()) for share in [0.25] * 3 + [0.75] * 3]


@pytest.mark.parametrize("threads", [1, 2])
def test_cancelling_stops_works_that_would_never_end_and_starts_no_more(threads):
    started = []

    def endless(spare, report):
        started.append(1)
        while True:
            report(0)

    def cancel(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_all([endless] * 6, threads, cancel)
    assert len(started) <= threads


def test_a_fault_in_a_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_all([lambda spare, report: report(1 / 0)] * 2, 2, print)


@pytest.mark.parametrize(("count", "parts"), [(1, [(0, 1)]), (7, [(0, 2), (2, 4), (4, 7)])])
def test_a_lone_work_has_all_the_threads_for_its_parts(count, parts):
    found = []
    run_all([lambda spare, _: found.extend(spare.in_parts(lambda *span: span, count))], 3, print)
    assert found == parts
