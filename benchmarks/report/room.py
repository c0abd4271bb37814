"""Measures and plots what the option room_factor trades: memory against time."""

import io
import sys
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

from catalog import LIVE_MIB, PRESETS
from runners import Job, Runners
from runs import run_once

Curves = dict[str, dict[float, tuple[float, float]]]  # for each factor: memory, and time


def measure(runners: Runners, workloads: list[str], factors: list[float], timeout: int) -> Curves:
    """Geometric means of peak resident memory over what is live, and of wall seconds."""
    def point(name: str, factor: float) -> tuple[float, float]:
        memory, time = [], []
        for workload in workloads:
            command = runners.command(name, Job(workload, 0, 1, 1, 1))
            outcome = run_once([*command, f"--room-factor={factor}"], timeout)
            if isinstance(outcome, str):
                sys.exit(f"{workload} on {name}: {outcome}")
            memory.append(outcome["rss_mib"] / LIVE_MIB[workload])
            time.append(outcome["wall_ms"] / 1000)
        return geometric_mean(memory), geometric_mean(time)

    return {name: {factor: point(name, factor) for factor in factors} for name in PRESETS}


def plot(curves: Curves) -> str:
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="peak resident memory / live", ylabel="wall seconds")
    for name, points in curves.items():
        line, = axes.plot(*zip(*points.values()), marker="o", markersize=3, label=name)
        for factor, place in points.items():
            axes.annotate(f" {factor:g}", place, color=line.get_color(), fontsize=8, va="bottom")
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, title="labelled with room_factor")
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "room"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
    return "<svg" + text.getvalue().partition("<svg")[2]
