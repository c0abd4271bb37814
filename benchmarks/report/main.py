"""Runs workloads on collectors and their peers, and writes results.json and report.html."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import page
import plots
import room
from catalog import (COMBINATIONS, EXPERIMENTS, LIVE_MIB, PEER_OF, PEERS, PRESETS,
                     REFERENCE_WORKLOADS)
from results import Results
from runners import ROOT, Runners
from runs import Plan, measure

GROUPS = {"presets": list(PRESETS), "peers": PEERS,
          "combinations": [next((preset for preset in PRESETS if PRESETS[preset] == name), name)
                           for name in COMBINATIONS],
          "experiments": list(EXPERIMENTS)}
KNOWN = [*GROUPS, *PRESETS, *PEERS, *EXPERIMENTS, *COMBINATIONS]


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def heap_factor(text: str) -> float:
    if float(text) != 0 and not 1 <= float(text) <= 1000:
        raise argparse.ArgumentTypeError("must be 0, or from 1 to 1000")
    return float(text)


def composition(text: str) -> str:
    match = re.fullmatch(r"\s*([a-z][a-z0-9-]*)\s*=([\w\s<>,:]+)", text, re.ASCII)
    if not match or match[1] in KNOWN:
        raise argparse.ArgumentTypeError(
            "must be a new name of small letters, digits and dashes, then = and three policies")
    return f"{match[1]}={' '.join(match[2].split())}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("collectors", nargs="*", help=f"{', '.join(KNOWN[:-len(COMBINATIONS)])}, or a "
        f"combination such as {COMBINATIONS[0]}; by default all")
    add("--quick", action="store_true", help="by default, one run of the presets and their peers "
        "on two workloads and two heap sizes")
    add("--compose", type=composition, action="append", default=[], metavar="NAME=POLICIES",
        help="a heap of your own: 'mine=TamsLiveness<>, FingerTraversal<>, Sweep<128>'; Parts may "
        "follow, and examples/policies/all.hpp is included")
    add("--workloads", nargs="+", choices=LIVE_MIB,
        help=f"by default the reference workloads: {', '.join(REFERENCE_WORKLOADS)}; and with "
        "experiments, hot-cards")
    add("--heap-factors", nargs="+", type=heap_factor, metavar="FACTOR",
        help="heap sizes, as multiples of what is live; collectors are compared at the first, "
        "and with 0 ours size themselves (3 1.75 5)")
    add("--room-factors", nargs="+", type=float, metavar="FACTOR",
        help="only plot memory against time for the self-sized presets, as room.svg")
    add("--runs", type=count, help="of which the median counts (3)")
    for name in ("mutators", "scale", "seed"):
        add(f"--{name}", type=count, default=1)
    add("--timeout", type=count, default=120, help="seconds for one run (120)")
    add("--java", default="java", help="the launcher of a JDK")
    add("--out", type=Path, default=ROOT / "build-bench", help="the folder for the results")
    add("--redraw", action="store_true", help="measure nothing, and use the results.json there")
    options = parser.parse_args()
    if unknown := [name for name in options.collectors if name not in KNOWN]:
        parser.error(f"unknown collector {unknown[0]}; there are {', '.join(KNOWN)}")
    if options.heap_factors and options.heap_factors[0] == 0:
        parser.error("the first heap factor cannot be 0")
    if len({each.split("=")[0] for each in options.compose}) < len(options.compose):
        parser.error("two compositions have the same name")
    return options


def compare(options: argparse.Namespace) -> Results:
    quick = options.quick
    chosen = options.collectors or ([*PRESETS, *PEER_OF.values()] if quick else GROUPS)
    names = list(dict.fromkeys(name for each in chosen for name in GROUPS.get(each, [each])))
    experiments = {name: EXPERIMENTS[name] for name in names if name in EXPERIMENTS}
    names = list(dict.fromkeys([*(each.against for each in experiments.values()), *names]))
    names += [each.split("=")[0] for each in options.compose]
    runners = Runners(ROOT / "build-bench", options.java)
    runners.prepare(names, [*options.compose,
                            *(f"{name}={each.policies}" for name, each in experiments.items())])
    for name, how in runners.missing.items():
        print(f"{name} is missing: {how}", file=sys.stderr)
    workloads = options.workloads or [*(["trees", "ring"] if quick else REFERENCE_WORKLOADS),
                                      *(["hot-cards"] if experiments else [])]
    factors = options.heap_factors or ([3, 5] if quick else [3, 1.75, 5])
    plan = Plan([name for name in names if name not in runners.missing],
                list(dict.fromkeys(workloads)), list(dict.fromkeys(factors)), options.mutators,
                options.scale, options.seed, options.runs or (1 if quick else 3), options.timeout)
    if not plan.collectors:
        sys.exit("no collector is left to run")
    results = Results(runners.describe_machine(), plan, runners.missing, measure(plan, runners))
    results.save(options.out / "results.json")
    return results


def plot_room(options: argparse.Namespace) -> int:
    runners = Runners(ROOT / "build-bench", options.java)
    runners.prepare(list(PRESETS), [])
    curves = room.measure(runners, options.workloads or REFERENCE_WORKLOADS,
                          sorted(options.room_factors), options.timeout)
    (options.out / "room.svg").write_text(room.plot(curves), encoding="utf-8")
    for name, points in curves.items():
        print(f"{name:12}", *(f"{factor:g}: {memory:.2f} × live, {time:.2f} s;"
                              for factor, (memory, time) in points.items()))
    return 0


def main() -> int:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    if options.room_factors:
        return plot_room(options)
    results = Results.load(options.out / "results.json") if options.redraw else compare(options)
    (options.out / "report.html").write_text(page.render(results), encoding="utf-8")
    wall = plots.bars(results, results.headliners, "wall_ms", "wall seconds")
    (options.out / "wall.svg").write_text(wall, encoding="utf-8")
    for table in (results.figures(results.plan.collectors, "{wall_ms:.0f} / {max_stall_ms:.1f}"),
                  results.beside_peers(), results.experiments()):
        print("", *("".join(f"{text:{15 if column else 23}} " for column, text in enumerate(row))
                    for row in table), sep="\n")
    print(f"\nThe first table has wall time / longest stall, in ms. See {options.out}/report.html")
    return int(any(cell.failure and cell.collector not in PEERS for cell in results.cells))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.output or ''}{error.cmd[0]} failed")
    except OSError as error:
        sys.exit(str(error))
