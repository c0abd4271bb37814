"""The report's plots, as SVG."""

import io
import math
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

import stalls
from catalog import PEER_OF, PEERS
from results import Results

Draw = Callable[[Any, str], None]  # on the axes of one workload

# Activities that are not named here count as "other".
KINDS_OF_WORK = {
    "marking": ["tracing"],
    "sweeping or rebuilding": ["sweeping", "freeing"],
    "copying": ["object copy", "promoting in place", "compacting"],
    "updating": ["field update"],
    "cards": ["refinement", "hot card cache", "remset update", "remset scan", "card clearing"],
    "waiting": ["time to safepoint", "termination", "handshake"],
}


def style_of(results: Results, name: str) -> dict[str, str]:
    """A preset and its peer share a colour."""
    leaders = [each for each in results.headliners if each not in PEER_OF.values()]
    leader = next((ours for ours, peer in PEER_OF.items() if peer == name), name)
    order = list(dict.fromkeys([*PEER_OF, *leaders]))
    return {"color": f"C{order.index(leader) if leader in order else 0}",
            "linestyle": "--" if name in PEERS else "-", "label": name}


def panels(results: Results, draw: Draw, height: float, x_label: str, y_label: str = "") -> str:
    workloads = results.plan.workloads
    rows = math.ceil(len(workloads) / 5)
    columns = math.ceil(len(workloads) / rows)  # so that the rows come out even
    figure = Figure(figsize=(2 + 2.2 * columns, height * rows + 0.9), layout="constrained")
    legend: dict[str, Any] = {}
    first = None
    for place, workload in enumerate(workloads):
        axes = figure.add_subplot(rows, columns, place + 1, title=workload,
                                  sharey=None if y_label == "seconds" else first)
        first = first or axes
        draw(axes, workload)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set(xlabel=x_label, ylabel="" if place % columns else y_label)
        axes.tick_params(labelleft=place % columns == 0 or y_label == "seconds")
        legend |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels())}
    if legend:
        figure.legend(legend.values(), legend.keys(), loc="upper center", frameon=False,
                      bbox_to_anchor=(0.5, 0), ncol=columns + 2)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": x_label}):
        figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "<svg" + text.getvalue().partition("<svg")[2]


def bars(results: Results, names: list[str], figure: str, unit: str) -> str:
    def draw(axes: Any, workload: str) -> None:
        for row, name in enumerate(names):
            if cell := results.cell(workload, name):
                value = cell.medians[figure] / (1000 if unit.endswith("seconds") else 1)
                bar = axes.barh(row, value, color=style_of(results, name)["color"],
                                alpha=0.4 if name in PEERS else 1)
                axes.bar_label(bar, [f"{value:.{0 if value >= 100 else 1}f}"], padding=2)
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.margins(x=0.3)

    return panels(results, draw, 0.27 * len(names), unit)


def stall_percentiles(results: Results) -> str:
    def draw(axes: Any, workload: str) -> None:
        for name in results.headliners:
            if cell := results.cell(workload, name):
                axes.semilogy(cell.stall_percentiles_ms, **style_of(results, name))
        axes.set_xticks(range(len(stalls.PERCENTILES)), stalls.PERCENTILES, rotation=45)

    return panels(results, draw, 2.4, "percentile", "gap between ticks, ms")


def utilisation(results: Results) -> str:
    def draw(axes: Any, workload: str) -> None:
        for name in results.headliners:
            if cell := results.cell(workload, name):
                axes.semilogx(stalls.WINDOWS_MS, cell.least_utilisation, **style_of(results, name))
        axes.set_ylim(0, 1)

    return panels(results, draw, 2.2, "window, ms", "least share for the mutator")


def time_against_heap(results: Results) -> str:
    def draw(axes: Any, workload: str) -> None:
        for name in results.headliners:
            points = [(factor, cell.medians["wall_ms"] / 1000)
                      for factor in sorted(results.plan.heap_factors)
                      if factor != 0 and (cell := results.cell(workload, name, factor))]
            if points:
                axes.plot(*zip(*points), marker="o", markersize=3, **style_of(results, name))
        axes.set_ylim(bottom=0)

    return panels(results, draw, 2.2, "heap / live", "seconds")


def collector_time(results: Results, names: list[str]) -> str:
    def draw(axes: Any, workload: str) -> None:
        for row, name in enumerate(names):
            if not (cell := results.cell(workload, name)):
                continue
            parts = {kind: sum(cell.work_ms.get(activity, 0) for activity in activities)
                     for kind, activities in KINDS_OF_WORK.items()}
            parts["other"] = sum(cell.work_ms.values()) - sum(parts.values())
            left = 0.0
            for number, (kind, time) in enumerate(parts.items()):
                axes.barh(row, time / 1000, left=left, color=f"C{number}", label=kind)
                left += time / 1000
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.4, -0.6)

    return panels(results, draw, 0.27 * len(names) + 0.3, "seconds, over all workers")
