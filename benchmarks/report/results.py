"""A whole comparison: its file, and the ratios that follow from it."""

import json
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from statistics import geometric_mean

from catalog import AXES, COMBINATIONS, EXPERIMENTS, PEER_OF, PEERS, PRESETS
from runs import Cell, Plan

Table = list[list[str]]  # its first row is the heading
NOISE = 0.05  # a smaller difference is neither a win nor a loss


@dataclass
class Results:
    machine: dict[str, str]
    plan: Plan
    missing: dict[str, str]
    cells: list[Cell]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Results":
        data = json.loads(path.read_bytes())
        return Results(data["machine"], Plan(**data["plan"]), data["missing"],
                       [Cell(**cell) for cell in data["cells"]])

    @property
    def headliners(self) -> list[str]:
        """Each preset beside its peer, and then the rest, but for the many other heaps."""
        names = [name for name in self.plan.collectors if name not in [*COMBINATIONS, *EXPERIMENTS]]
        paired = [name for pair in PEER_OF.items() for name in pair if name in names]
        return list(dict.fromkeys(paired + names)) or self.plan.collectors

    def cell(self, workload: str, name: str, factor: float | None = None) -> Cell | None:
        """A combination is also found under the name of the preset that equals it."""
        key = (workload, PRESETS.get(name, name),
               self.plan.heap_factors[0] if factor is None else factor)
        return next((cell for cell in self.cells if not cell.failure and key == (
            cell.workload, PRESETS.get(cell.collector, cell.collector), cell.heap_factor)), None)

    def best(self, workload: str, names: list[str], figure: str,
             factor: float | None = None) -> float | None:
        cells = (self.cell(workload, name, factor) for name in names)
        return min((cell.medians[figure] for cell in cells if cell), default=None)

    def ratios(self, ours: list[str], theirs: list[str], figure: str,
               factor: float | None = None) -> dict[str, float]:
        """Of the best on each side, for each workload that both sides finished."""
        return {workload: mine / peers for workload in self.plan.workloads
                if (mine := self.best(workload, ours, figure, factor))
                and (peers := self.best(workload, theirs, figure, factor))}

    def beside_peers(self) -> Table:
        table = [["Ours", "Peer", "Heap", "Wall time", "Longest stall", "Workloads",
                  "The peer is faster on"]]
        sides = [(ours, peer, [ours], [peer]) for ours, peer in PEER_OF.items()]
        sides.append(("best preset", "best peer", list(PRESETS), PEERS))
        for factor, (our_name, their_name, ours, theirs) in product(self.plan.heap_factors, sides):
            if wall := self.ratios(ours, theirs, "wall_ms", factor):
                stall = self.ratios(ours, theirs, "max_stall_ms", factor)
                lost = [f"{workload} ({ratio:.2f})" for workload, ratio in wall.items()
                        if ratio > 1]
                table.append([our_name, their_name, f"{factor:g} × live",
                              f"{geometric_mean(wall.values()):.2f}",
                              f"{geometric_mean(stall.values()):.2f}",
                              f"{len(wall)} of {len(self.plan.workloads)}", ", ".join(lost)])
        return table

    def figures(self, names: list[str], form: str, factor: float | None = None) -> Table:
        """`form` is a format string over a cell's medians."""
        rows = [[name, *(form.format(**cell.medians)
                         if (cell := self.cell(workload, name, factor)) else "–"
                         for workload in self.plan.workloads)] for name in names]
        return [["", *self.plan.workloads], *rows]

    def experiments(self) -> Table:
        """Wall time against a preset. The hot card cache is also shown against the lack of one."""
        table = [["Wall time of", "against", *self.plan.workloads, "Wins on", "Loses on"]]
        for name, other in [*((name, each.against) for name, each in EXPERIMENTS.items()),
                            ("queued-hot", "queued")]:
            if ratios := self.ratios([name], [other], "wall_ms"):
                table.append([name, other,
                              *(f"{ratios[each]:.2f}" if each in ratios else "–"
                                for each in self.plan.workloads),
                              ", ".join(each for each in ratios if ratios[each] < 1 - NOISE),
                              ", ".join(each for each in ratios if ratios[each] > 1 + NOISE)])
        return table

    def axis_costs(self) -> Table:
        """Each choice against the other on its axis, with all else the same."""
        table = [["Wall time of", "with", *self.plan.workloads]]
        for (one, other), reclamation in product(AXES[:2], AXES[2]):
            pairs = [self.ratios([name], [name.replace(one, other)], "wall_ms")
                     for name in COMBINATIONS if one in name and reclamation in name]
            columns = [[pair[workload] for pair in pairs if workload in pair]
                       for workload in self.plan.workloads]
            if any(columns):
                table.append([f"{one} / {other}", reclamation,
                              *(f"{geometric_mean(each):.2f}" if each else "–"
                                for each in columns)])
        return table
