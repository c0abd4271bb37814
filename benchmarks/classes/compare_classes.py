"""Runs the workloads of collected classes beside cppgc, shared_ptr and a hand-written model."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build" / "classes"
WORKLOADS = ["trees", "splay", "ring", "cache", "graph", "dom"]
PEERS = ["cppgc", "shared_ptr", "by_hand"]
Figures = list[float]  # wall ms, longest stall in ms, peak resident MiB


def measure(workload: str, runs: int) -> dict[str, Figures]:
    programs = [name for name in ["managed", *PEERS] if (name, workload) != ("by_hand", "dom")]
    lines = [[subprocess.check_output([BUILD / name, workload], text=True).split()
              for name in programs] for _ in range(runs)]
    if len({line[0] for one_round in lines for line in one_round}) != 1:
        sys.exit(f"the checksums of {workload} differ: {lines[0]}")
    return {name: [statistics.median(float(line[i]) for line in own) for i in (1, 2, 3)]
            for name, own in zip(programs, zip(*lines))}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench classes", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    options = parser.parse_args()
    print(f"| Seconds / stall in ms / MiB | managed | {' | '.join(PEERS)} |\n{'|---' * 5}|")
    results = []
    for workload in options.workloads:
        results.append(measure(workload, options.runs))
        print(f"| `{workload}` |", *(f"{wall / 1000:.2f} / {stall:.1f} / {memory:.0f} |"
                                     for wall, stall, memory in results[-1].values()), flush=True)
    for peer in (peer for peer in PEERS if any(peer in each for each in results)):
        ratios = [[each["managed"][i] / each[peer][i] for each in results if peer in each]
                  for i in range(3)]
        print(f"Beside {peer}, geometric mean and worst:",
              *(f"{name} {statistics.geometric_mean(values):.2f}, {max(values):.2f};"
                for name, values in zip(["wall", "stall", "memory"], ratios)))


if __name__ == "__main__":
    main()
