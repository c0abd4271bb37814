"""Builds a long check for some variants of the heap, shares an amount among them, and adds up."""

import argparse
import math
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

AMOUNTS = {"soak": "TRICOLOR_SOAK_SECONDS", "schedules": "TRICOLOR_SCHEDULES", "faults": None}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("check", choices=AMOUNTS)
    parser.add_argument("amount", type=int, help="seconds of soak, or schedules, in all")
    parser.add_argument("variants", nargs="*", help="all if none is given")
    options = parser.parse_args()

    subprocess.run(["ninja", "--quiet", "-C", options.build, "build.ninja"], check=True)
    known = re.findall(rf"^build test/long/{options.check}-([\w-]+):",
                       (options.build / "build.ninja").read_text(), re.MULTILINE)
    if unknown := set(options.variants) - set(known):
        parser.error(f"no variant {', '.join(unknown)}; there are {', '.join(known)}")
    programs = [f"test/long/{options.check}-{name}" for name in options.variants or known]
    jobs = len(os.sched_getaffinity(0))
    subprocess.run(["ninja", "-j", str(jobs), "-C", options.build, *programs], check=True)

    share = math.ceil(options.amount / len(programs))
    variable = AMOUNTS[options.check]
    environment = {**os.environ, **({variable: str(share)} if variable else {})}

    def run(program: str) -> Counter[str]:
        # A hang has to end as a failure too.
        result = subprocess.run(["timeout", str(share + 900), options.build / program],
                                env=environment, capture_output=True)
        output = (result.stderr.rpartition(b"\r")[2] + result.stdout).decode(errors="replace")
        tally = "".join(re.findall(r"^tally: (.*)", output, re.MULTILINE))
        print(f"{program}: {tally if result.returncode == 0 else 'FAILED ' + output}", flush=True)
        counts = Counter({name: int(count) for count, name in re.findall(r"(\d+) (\w+)", tally)})
        counts["failures"] = int(result.returncode != 0)
        return counts

    total: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        for counts in pool.map(run, programs):
            total.update(counts)
    print(", ".join(f"{count:,} {name}" for name, count in total.items()))
    return int(total["failures"] != 0)


if __name__ == "__main__":
    sys.exit(main())
