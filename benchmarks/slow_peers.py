"""The two peers that take minutes, beside the default."""

from functools import partial

from benchmarks import hearts, peers
from cinetrack.tracking.warmup import warm_up


def run(data_dir):
    warm_up()
    hearts.compare(
        data_dir,
        {
            "SRS+DP": hearts.ours,
            "demons": partial(peers.two_way, peers.demons),
            "TV-L1": partial(peers.two_way, peers.tv_l1),
        },
    )
