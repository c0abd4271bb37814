#!/usr/bin/env python3
"""Checks the Promela models exhaustively with Spin, and that their broken variants fail."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include" / "tricolor"
MAX_SECONDS = 300
DEADLOCK = "no_deadlock"  # Spin checks it in every model


@dataclass(frozen=True)
class Model:
    """A variant is a string of macro definitions. One that fails maps to the property it breaks."""

    name: str
    broken: dict[str, str]
    right: tuple[str, ...] = ("",)
    optimize: bool = False  # whether its first search is long enough to repay the compiler

    def source(self) -> str:
        return (HERE / f"{self.name}.pml").read_text()


MODELS = (
    Model("deque", {
        "NO_POP_FENCE": "taken_once",
        "RELAXED_PUSH": "taken_once",
        "NO_RESTORE": "none_lost",
    }),
    Model("termination", {
        "NO_RECHECK": "finished_means_idle",
        "RELAXED_LEAVE": "finished_means_idle",
        "FIRST_DRIVES": "driver_is_alone",
        "FINISHER_DRIVES": DEADLOCK,
        "NO_CLOSING_FLUSH": "snapshot_is_scanned",
        "NO_LAST_LOOK": "snapshot_is_scanned",
    }, optimize=True),
    Model("finger", {
        "FINGER_FIRST": "reached_is_scanned",
        "BITMAP_FIRST": "reached_is_scanned",
        "NO_RESCAN": "reached_is_scanned",
        "NO_WAIT_FOR_SOLO": "reached_is_scanned",
        "RELAXED_END_SOLO": "reached_is_scanned",
        "ALL_WIN EDGES=1": "counted_once",
    }, right=("", "GLOBAL_CHECK EDGES=1")),
    Model("weak", {
        "NO_LOG": "loaded_is_marked",
        "NO_HIDING": "dead_is_never_given",
        "NO_HANDSHAKE": "dead_is_never_given",
        "CLEAR_BY_STORE": "store_survives",
        "FOLDED NO_RETRY": "dead_is_never_given",
    }, right=("", "FOLDED")),
    Model("cards", {
        "NO_WAIT": "swept_table_is_private",
        "RELAXED_BLOCK": "pause_finds_field",
        "BLOCK_BY_STORE": DEADLOCK,
        "NO_BACKLOG": "pause_finds_field",
        "DROP_AWAITED": "pause_finds_field",
    }, right=("", "MUTATORS=2 REGIONS=1 TURNS=2")),
    Model("sticky", {
        "ONE_TABLE": "reachable_is_kept",
        "ONLY_OLD_HOLDERS": "reachable_is_kept",
        "NO_LOG_FOR_OLD": "reachable_is_kept",
        "ALL_EXEMPT": "garbage_is_freed",
    }),
    Model("copying", {
        "RELAXED_OFFER": "only_the_new_copy",
        "STAY_WITHOUT_SWAP": "only_the_new_copy",
        "HEAL_BY_STORE": "no_write_is_lost",
        "NO_HEAL_BEFORE_SWAP": "swap_fails_rightly",
        "NO_HANDSHAKE": "recycled_is_unused",
    }, optimize=True),
)


@dataclass(frozen=True)
class Limits:
    depth: int
    mebibytes: int


class ToolError(Exception):
    pass


def run(command: list[str], directory: Path) -> str:
    try:
        done = subprocess.run(command, cwd=directory, text=True, timeout=MAX_SECONDS,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{command[0]} took over {MAX_SECONDS} seconds") from error
    if done.returncode != 0:
        raise ToolError(f"{' '.join(command)} failed:\n{done.stdout}")
    return done.stdout


def spin_command(model: Model, variant: str, *options: str) -> list[str]:
    return ["spin", *(f"-D{macro}" for macro in variant.split()), *options, f"{model.name}.pml"]


def search(model: Model, variant: str, limits: Limits) -> str:
    """Returns the verifier's report. States are stored whole, so a hash collision hides none."""
    with tempfile.TemporaryDirectory(prefix="tricolor-models-") as name:
        directory = Path(name)
        for source in ("memory.pml", f"{model.name}.pml"):
            shutil.copy(HERE / source, directory)
        run(spin_command(model, variant, "-a"), directory)
        run(["gcc", "-w", "-O1" if model.optimize and not variant else "-O0", "-DSAFETY",
             "-DNOFAIR", f"-DMEMLIM={limits.mebibytes}", "-o", "pan", "pan.c"], directory)
        return run(["./pan", f"-m{limits.depth}", "-w22"], directory)


def complaint(model: Model, report: str, breaks: str | None) -> str | None:
    """What is wrong with the outcome, given the property that should fail, if any."""
    # The verifier exits with 0 and reports no errors when it runs out of depth or memory.
    if cut := re.search(r"depth too small|out of memory|MEMLIM bound|VECTORSZ", report):
        return f"the search was cut off: {cut[0]}"
    error = re.search(r"^pan:\d+: (.*)", report, re.MULTILINE)
    if breaks is not None:
        if error is None:
            return f"it should break {breaks}, but passed"
        sign = "invalid end state" if breaks == DEADLOCK else rf"assertion violated\W+{breaks}\b"
        if re.match(sign, error[1]):
            return None
        return f"it should break {breaks}, but: {error[1][:100]}"
    if error is not None:
        return error[1][:100]
    if not re.search(r"errors: 0$", report, re.MULTILINE) or "Search not completed" in report:
        return "the search did not complete"
    # Dead code would hold vacuously. A process that loops for ever does not reach its end.
    unreached = re.findall(rf'^\t({model.name}\.pml:\d+), state \d+, (?!"-end-")', report,
                           re.MULTILINE)
    return f"never reached: {', '.join(sorted(set(unreached)))}" if unreached else None


def check(model: Model, variant: str, breaks: str | None, limits: Limits) -> bool:
    start = time.monotonic()
    report = ""
    try:
        report = search(model, variant, limits)
        wrong = complaint(model, report, breaks)
    except ToolError as error:
        wrong = str(error)
    states = re.search(r"([\d.e+]+) states, stored", report)
    outcome = "holds" if breaks is None else f"breaks {breaks}"
    print(f"{model.name:12}{variant:29}{int(float(states[1])) if states else 0:>10,} states"
          f"{time.monotonic() - start:6.1f} s  {f'FAILED: {wrong}' if wrong else outcome}",
          flush=True)
    if wrong and "wrote" in report:
        commands = (spin_command(model, variant, *options)
                    for options in (["-search"], ["-t", "-p"]))
        print(f"  for the steps, in a copy of {HERE}: {' && '.join(map(' '.join, commands))}")
    return wrong is None


def flaws(model: Model) -> list[str]:
    """Where a model has drifted from its entry in MODELS, or from the headers."""
    source = model.source()
    used = {macro.partition("=")[0] for variant in (*model.right, *model.broken)
            for macro in variant.split()}
    tested = set(re.findall(r"^#(?:ifn?def |elif defined\()(\w+)", source, re.MULTILINE))
    mutations = set(re.findall(r"(\w+)\)? /\* broken:", source))
    properties = set(re.findall(r"^PROPERTY\((\w+)\)", source, re.MULTILINE))
    headers = set(re.findall(r"[\w/]+\.hpp", source))
    return [
        *(f"the model ignores {macro}" for macro in sorted(used - tested)),
        *(f"{macro} is never checked" for macro in sorted(mutations - used)),
        *(f"no variant breaks {name}" for name in sorted(properties - {*model.broken.values()})),
        *(f"there is no {path}" for path in sorted(headers) if not (HEADERS / path).is_file()),
        *([] if headers else ["it names no header"]),
    ]


def main() -> int:
    names = [model.name for model in MODELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=10_000, help="a deeper search fails")
    parser.add_argument("--mebibytes", type=int, default=1000, help="a larger search fails")
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(names)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.models:
        if name not in names:
            parser.error(f"there is no model called {name}")
    for tool in ("spin", "gcc"):
        if shutil.which(tool) is None:
            sys.exit(f"{tool} is not on the PATH; on Debian, run: apt-get install {tool}")

    limits = Limits(arguments.depth, arguments.mebibytes)
    start = time.monotonic()
    failures = 0
    for model in MODELS:
        if arguments.models and model.name not in arguments.models:
            continue
        for flaw in flaws(model):
            print(f"{model.name:12}FAILED: {flaw}")
            failures += 1
        variants = {**dict.fromkeys(model.right), **model.broken}
        failures += sum(not check(model, variant, breaks, limits)
                        for variant, breaks in variants.items())
    print(f"{failures} failed, in {time.monotonic() - start:.1f} s")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
