"""The paper's Table 1 and Figure 4 on York. The figure is written to docs/images."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks import cases
from benchmarks.hearts import ours
from benchmarks.report import DOCS, print_table

TITLES = ("F", "MAD, outlines (px)", "MAD, regions (px)", "HD (px)")


def run(data_dir):
    york = cases.york(data_dir)
    scores = {
        f"{preset}, {method.upper().replace('-', '+')}": cases.york_scores(
            york, [ours(case, preset=preset, method=method) for case in york]
        )
        for preset in ("paper", "cardiac")
        for method in ("srs-dp", "srs")
    }
    print_table(
        ["preset and method", *TITLES],
        (
            [name, *(f"{np.nanmean(one):.3f} ± {np.nanstd(one):.3f}" for one in own.T)]
            for name, own in scores.items()
        ),
    )
    figure = Figure((10, 3), layout="constrained")
    for axes, column in zip(figure.subplots(1, 3), (0, 1, 3), strict=True):
        for name, own in scores.items():
            curve = np.nanmean(own[..., column], axis=0)
            axes.plot(range(1, len(curve) + 1), curve, "-" if "DP" in name else "--", label=name)
        axes.set(xlabel="frame", ylabel=TITLES[column], xticks=range(1, 20, 3))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(DOCS / "images" / "york-by-frame.png", dpi=90)
