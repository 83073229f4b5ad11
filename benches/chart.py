"""Draws the results of test_compile_time.py: the whole against LLVM, and where our time goes.

pytest benches/test_compile_time.py --benchmark-json=times.json && python benches/chart.py times.json chart.svg
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

Times = dict[str, dict[tuple[str, str], float]]


def read_milliseconds(path: Path) -> Times:
    """The least time of each (compiler, stage), by kernel."""
    times: Times = defaultdict(dict)
    for run in json.loads(path.read_text())["benchmarks"]:
        if "stage" in run["extra_info"]:
            times[run["group"]][run["extra_info"]["compiler"], run["extra_info"]["stage"]] = run["stats"]["min"] * 1e3
    return {kernel: found for kernel, found in sorted(times.items()) if ("LLVM", "whole") in found}


def draw(times: Times, path: Path) -> float:
    """Gives how many times faster than LLVM we are, as a geometric mean."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "text.parse_math": False})
    figure, (whole, shares) = plt.subplots(1, 2, figsize=(12, 2 + len(times) * 0.4), sharey=True, layout="constrained")
    rows = np.arange(len(times))

    def column(compiler: str, stage: str) -> NDArray[np.float64]:
        return np.array([found.get((compiler, stage), 0) for found in times.values()])

    ours, theirs = column("amdgpu_cc", "whole"), column("LLVM", "whole")
    bars = whole.barh(rows - 0.2, ours, 0.4, label="amdgpu_cc")
    whole.bar_label(bars, [f" {a:.2f} ms, {b / a:.0f} times faster" for a, b in zip(ours, theirs, strict=True)])
    whole.bar_label(whole.barh(rows + 0.2, theirs, 0.4, label="LLVM 22 -O3", color="silver"), fmt=" %.1f ms")
    whole.set(title="From IR text to a binary", xlabel="CPU milliseconds", yticks=rows, yticklabels=list(times))
    whole.margins(x=0.2)
    whole.invert_yaxis()
    whole.legend(loc="upper right")

    first = next(iter(times.values()))
    stages = [stage for compiler, stage in first if compiler == "amdgpu_cc" and stage != "whole"]
    total, left = sum(column("amdgpu_cc", stage) for stage in stages), np.zeros(len(times))
    for stage in stages:
        share = 100 * column("amdgpu_cc", stage) / total
        shares.barh(rows, share, left=left, label=stage)
        left += share
    shares.set(title="Where amdgpu_cc's time goes", xlabel="per cent", xlim=(0, 100))
    shares.legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
    return geometric_mean(theirs / ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, help="from pytest's --benchmark-json")
    parser.add_argument("chart", type=Path, help="a .svg or .png file")
    arguments = parser.parse_args()
    measured = read_milliseconds(arguments.results)
    if not measured:
        parser.error("the results hold no kernel that both compilers were timed on")
    print(f"{draw(measured, arguments.chart):.1f} times faster than LLVM, as a geometric mean")
