"""Runs the collectors in turn, and keeps the medians."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from typing import Any

import stalls
from catalog import COMBINATIONS, EXPERIMENTS, LIVE_MIB, NEVER_COLLECT, OUR_WORKLOADS, PEERS
from runners import Job, Runners, memory_mib


@dataclass
class Plan:
    collectors: list[str]
    workloads: list[str]
    heap_factors: list[float]  # the first is the one that collectors are compared at
    mutators: int
    scale: int
    seed: int
    runs: int
    timeout: int

    def collectors_for(self, workload: str, factor: float) -> list[str]:
        """Peers have no self-sized heap, and combinations and experiments run at one size."""
        return [name for name in self.collectors
                if not (name in PEERS and (factor == 0 or workload in OUR_WORKLOADS))
                and not (name in [*COMBINATIONS, *EXPERIMENTS] and factor != self.heap_factors[0])]


@dataclass
class Cell:
    """One collector on one workload. The curves are those of the run with the median time."""
    workload: str
    collector: str
    heap_factor: float
    failure: str = ""
    medians: dict[str, float] = field(default_factory=dict)
    walls_ms: list[float] = field(default_factory=list)
    stall_percentiles_ms: list[float] = field(default_factory=list)
    least_utilisation: list[float] = field(default_factory=list)
    work_ms: dict[str, float] = field(default_factory=dict)

    def summarize(self, samples: list[dict[str, Any]]) -> None:
        self.walls_ms = sorted(sample["wall_ms"] for sample in samples)
        self.medians = {key: statistics.median(sample[key] for sample in samples)
                        for key, value in samples[0].items() if isinstance(value, (int, float))}
        typical = sorted(samples, key=lambda sample: float(sample["wall_ms"]))[len(samples) // 2]
        mutators = typical["mutators"]
        self.stall_percentiles_ms = [stalls.percentile(mutators, p) for p in stalls.PERCENTILES]
        self.least_utilisation = [min(stalls.least_utilisation(each, window) for each in mutators)
                                  for window in stalls.WINDOWS_MS]
        self.work_ms = typical.get("work_ms", {})


def run_once(command: list[str], timeout: int) -> dict[str, Any] | str:
    """The figures of one run, or why there are none."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of this process would start out with its peak of resident memory.
        run = subprocess.run(["time", "-q", "-f", "%U %S %M", "-o", usage.name,
                              "timeout", "--foreground", "-k", "1", str(timeout), *command],
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        last_line = run.stdout.strip().rpartition("\n")[2]
        if code := run.returncode:
            return f"took over {timeout} s" if code == 124 else last_line or f"exit status {code}"
        user, system, peak_kib = map(float, usage.read().split())
    return {**json.loads(last_line), "cpu_s": user + system, "rss_mib": peak_kib / 1024}


def room_for_everything(samples: list[dict[str, Any]]) -> int:
    """In MiB, going by what other collectors have allocated for the same work."""
    return round(1.05 * max((each.get("allocated_mib", 0) for each in samples), default=0))


def measure(plan: Plan, runners: Runners) -> list[Cell]:
    groups = [[Cell(workload, name, factor) for factor in plan.heap_factors
               for name in plan.collectors_for(workload, factor)] for workload in plan.workloads]
    total, done, began = plan.runs * sum(map(len, groups)), 0, time.monotonic()
    for cells in groups:
        samples: list[list[dict[str, Any]]] = [[] for _ in cells]
        for cell, own in list(zip(cells, samples)) * plan.runs:
            done += 1
            if cell.failure:
                continue
            heap = round(LIVE_MIB[cell.workload] * cell.heap_factor * plan.mutators * plan.scale)
            if cell.collector == NEVER_COLLECT:
                heap = room_for_everything([sample for each in samples for sample in each]) or heap
            job = Job(cell.workload, heap, plan.mutators, plan.scale, plan.seed)
            outcome = (run_once(runners.command(cell.collector, job), plan.timeout)
                       if heap < memory_mib() * 0.8 else f"{heap} MiB do not fit in this machine")
            if isinstance(outcome, str):
                result = cell.failure = outcome
            else:
                own.append(outcome)
                result = "{wall_ms:.0f} ms, longest stall {max_stall_ms:.1f} ms".format(**outcome)
            print(f"[{done}/{total}, {time.monotonic() - began:.0f} s] {cell.workload} on "
                  f"{cell.collector}, {f'{heap} MiB' if heap else 'self-sized'}: {result}",
                  file=sys.stderr, flush=True)
        checksums = {sample["checksum"]: cell.collector
                     for cell, own in zip(cells, samples) for sample in own}
        for cell, own in zip(cells, samples):
            if len(checksums) > 1:
                cell.failure = f"checksums differ: {checksums}"
            if not cell.failure:
                cell.summarize(own)
    return [cell for cells in groups for cell in cells]
