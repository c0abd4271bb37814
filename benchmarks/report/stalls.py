"""What a mutator's list of stalls comes to."""

import math
from bisect import bisect_right
from itertools import accumulate
from typing import TypedDict

SHORTEST_MS = 0.1  # the runners leave shorter gaps out
PERCENTILES = [99, 99.9, 99.99, 99.999, 100]
WINDOWS_MS = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000]


class Mutator(TypedDict):
    wall_ms: float
    ticks: int
    stalls: list[list[float]]  # the beginning and length of each, in order


def percentile(mutators: list[Mutator], percent: float) -> float:
    """A gap between ticks that so many do not exceed, or SHORTEST_MS if it is below that."""
    gaps = sorted((gap for mutator in mutators for _, gap in mutator["stalls"]), reverse=True)
    longer = math.floor(round(sum(each["ticks"] for each in mutators) * (100 - percent) / 100, 6))
    return gaps[longer] if longer < len(gaps) else SHORTEST_MS


def least_utilisation(mutator: Mutator, window: float) -> float:
    """The smallest share of any window of that length in which the mutator was not stalled."""
    window = min(window, mutator["wall_ms"])
    begins = [begin for begin, _ in mutator["stalls"]]
    totals = [0.0, *accumulate(gap for _, gap in mutator["stalls"])]

    def stalled_until(time: float) -> float:
        begun = bisect_right(begins, time)
        return min(totals[begun], totals[begun - 1] + time - begins[begun - 1]) if begun else 0

    # Some worst window begins with a stall, or ends with the run.
    starts = (min(begin, mutator["wall_ms"] - window) for begin in begins)
    most = max((stalled_until(start + window) - stalled_until(start) for start in starts),
               default=0)
    return max(0, 1 - most / window)
