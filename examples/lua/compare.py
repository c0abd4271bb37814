"""Measures the port beside stock Lua, as ratios to the better of its two modes."""

import argparse
import statistics
import sys

from interpreters import HERE, Run, real_programs, run

HEAVY = ["trees", "strings", "closures", "churn"]
CONTENDERS = [("lua", None), ("lua-stock", "incremental"), ("lua-stock", "generational")]


def measure(arguments: list[str], repeats: int) -> list[list[Run]]:
    """Each contender's runs. They take turns, so that noise meets them alike."""
    rounds = [[run(lua, arguments, mode) for lua, mode in CONTENDERS] for _ in range(repeats)]
    if len({(one.output, one.status) for runs in rounds for one in runs}) != 1:
        sys.exit(f"{arguments[0]} gives different results: {rounds[0][0].errors}")
    return [list(runs) for runs in zip(*rounds)]


def main() -> None:
    programs = {name: [str(HERE / "programs" / f"{name}.lua")] for name in HEAVY} | real_programs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[*programs, "stall", "start"])
    options = parser.parse_args()
    chosen = options.only or [*programs, "stall", "start"]

    print("| Program | Ours, s | Incremental | Generational | Ratio | Ours, MiB | Stock's least |")
    print("|---|---|---|---|---|---|---|")
    ratios = {}
    for name in (name for name in programs if name in chosen):
        runs = measure(programs[name], options.repeats)
        ours, *stock = (statistics.median(one.seconds for one in each) for each in runs)
        memory, *peers = (statistics.median(one.resident_mib for one in each) for each in runs)
        ratios[name] = ours / min(stock)
        print(f"| `{name}` | {ours:.2f} | {stock[0]:.2f} | {stock[1]:.2f} | {ratios[name]:.2f} | "
              f"{memory:.0f} | {min(peers):.0f} |", flush=True)
    if set(HEAVY) <= set(chosen):
        print(f"\nThe first four: {statistics.geometric_mean(ratios[name] for name in HEAVY):.2f}")
    if "stall" in chosen:
        for (lua, mode), (one,) in zip(CONTENDERS, measure([*programs["churn"], "500"], 1)):
            print(f"With 500 MiB live, {mode or lua}: longest stall {float(one.errors) * 1e3:.1f} "
                  f"ms, {one.seconds:.1f} s, {one.resident_mib:.0f} MiB")
    if "start" in chosen:
        times = [statistics.median(one.seconds for one in each)
                 for each in measure(["-e", ""], 200)]
        print(f"An empty script: {(times[0] - min(times[1:])) * 1e3:+.2f} ms")


if __name__ == "__main__":
    main()
