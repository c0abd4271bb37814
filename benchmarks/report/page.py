"""Lays the results out as one HTML page that needs no other file."""

from html import escape

import plots
import stalls
from catalog import COMBINATIONS, EXPERIMENTS, PEERS
from results import NOISE, Results, Table

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78em; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em }
p { max-width: 50em }
svg { max-width: 100%; height: auto }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .2em 1.4em .2em 0; text-align: left; border-bottom: 1px solid #ddd }
"""


def table(rows: Table) -> str:
    if len(rows) == 1:
        return ""
    return "<table>" + "".join(
        "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row) + "</tr>\n"
        for tag, row in zip(["th"] + ["td"] * len(rows), rows)) + "</table>"


def section(title: str, text: str, *parts: str) -> str:
    return f"<h2>{escape(title)}</h2>\n<p>{escape(text)}</p>\n" + "\n".join(parts)


def gaps(results: Results) -> str:
    rows = [[name, "every workload", f"missing: {how}"] for name, how in results.missing.items()]
    rows += [[cell.collector, f"{cell.workload}, {cell.heap_factor:g} × live", cell.failure]
             for cell in results.cells if cell.failure]
    return section("Not measured", "These count in no ratio.",
                   table([["Collector", "On", "Why"], *rows])) if rows else ""


def heap_sizes(results: Results, ours: list[str]) -> str:
    factors = set(results.plan.heap_factors)
    parts = [plots.time_against_heap(results) if len(factors - {0}) > 1 else
             "<p>Give <code>--heap-factors</code> several sizes to see this.</p>"]
    if 0 in factors:
        form = "{wall_ms:,.0f} ms, {rss_mib:.0f} MiB"
        parts += ["<p>With no size given: wall time and peak resident memory.</p>",
                  table(results.figures(ours, form, 0))]
    return section("Time against heap size", "Runs that failed are left out.", *parts)


def combinations(results: Results) -> str:
    names = [name for name in COMBINATIONS
             if any(results.cell(workload, name) for workload in results.plan.workloads)]
    costs = results.axis_costs()
    if len(costs) == 1:
        return section("The 12 combinations", "Run './dev bench combinations' to see these.")
    return section("The 12 combinations",
                   "Liveness, traversal and reclamation. The table gives what card liveness costs "
                   "against TAMS counting, and fingers against queues, with all else the same.",
                   table(costs), plots.bars(results, names, "wall_ms", "wall seconds"),
                   plots.bars(results, names, "max_stall_ms", "longest stall, ms"))


def experiments(results: Results) -> str:
    names = [name for name in results.plan.collectors if name in EXPERIMENTS]
    if not names:
        return section("Experiments", "Run './dev bench experiments' to see these.")
    names[:0] = dict.fromkeys(EXPERIMENTS[name].against for name in names)
    return section("Experiments",
                   "The policies of examples/policies, and the built-in ones that no preset uses. "
                   f"A difference of under {NOISE:.0%} counts as none. never-collect gets as much "
                   "memory as the workload allocates: it is the lower bound on a collector's work, "
                   "though every object that it makes misses the cache.",
                   table(results.experiments()),
                   table([["Heap", "Policies"], *([name, EXPERIMENTS[name].policies]
                                                  for name in names if name in EXPERIMENTS)]),
                   plots.bars(results, names, "wall_ms", "wall seconds"),
                   plots.bars(results, names, "max_stall_ms", "longest stall, ms"),
                   plots.collector_time(results, names))


def render(results: Results) -> str:
    plan, names = results.plan, results.headliners
    ours = [name for name in names if name not in PEERS]
    return "\n".join([
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>tricolor benchmarks</title><style>{STYLE}</style><h1>tricolor benchmarks</h1>",
        section("Beside the peers",
                "Ratios are geometric means over the workloads that both sides finished; below 1, "
                "ours is ahead. Peers are drawn pale, or dashed.",
                table(results.beside_peers()),
                plots.bars(results, names, "wall_ms", "wall seconds"),
                plots.bars(results, names, "max_stall_ms", "longest stall, ms"),
                "<p>Processor time and peak resident memory, of the whole process.</p>",
                table(results.figures(names, "{cpu_s:.1f} s, {rss_mib:.0f} MiB"))),
        gaps(results),
        section("Stall percentiles",
                "A workload ticks every few microseconds. A stall is a gap between two ticks, "
                f"whatever its cause. Those under {stalls.SHORTEST_MS} ms are drawn at that.",
                plots.stall_percentiles(results)),
        section("Minimum mutator utilisation",
                "The least share of any window in which the program was not stalled. Barriers "
                "and shorter gaps count as the program's.", plots.utilisation(results)),
        heap_sizes(results, ours),
        section("Where the collector's time goes",
                "By its own clock: in pauses, beside the mutators, and on mutators that help. "
                "It includes the untimed start of a workload.",
                plots.collector_time(results, ours)) if ours else "",
        combinations(results),
        experiments(results),
        section("Machine and method",
                f"Collectors took turns, and each figure is the median of {plan.runs} run(s) with "
                f"{plan.mutators} mutator(s), scale {plan.scale} and seed {plan.seed}. Each got a "
                f"fixed heap of {plan.heap_factors[0]:g} times the live size, on huge pages that "
                "were touched before the clock started, and otherwise its defaults. Equal "
                "checksums showed that the work was equal. Times drift between runs, so only "
                "ratios within this page count.",
                table([["", ""], *([*fact] for fact in results.machine.items())])),
        "</html>\n"])
