#!/usr/bin/env python3
"""Checks the Promela models exhaustively with Spin, and that their broken variants fail."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
MAX_DEPTH = 2_000_000
MAX_MEBIBYTES = 3000
MAX_SECONDS = 900


@dataclass(frozen=True)
class Model:
    """A variant is a string of macro definitions. One that fails maps to the property it breaks."""

    name: str
    large: str
    broken: dict[str, str]
    right: tuple[str, ...] = ("",)
    faults: dict[str, str] = field(default_factory=dict)  # true to the C++ code, and wrong


MODELS = (
    Model("deque", "TASKS=5 STEALS=3 BUFFERED=3", {
        "NO_POP_FENCE": "taken_once",
        "RELAXED_PUSH": "taken_once",
        "NO_RESTORE": "none_lost",
    }),
    Model("termination", "OBJECTS=3 STORES=2", {
        "NO_RECHECK": "finished_means_idle",
        "RELAXED_LEAVE": "finished_means_idle",
        "FIRST_DRIVES": "driver_is_alone",
        "NO_CLOSING_FLUSH": "snapshot_is_scanned",
        "NO_LAST_LOOK": "snapshot_is_scanned",
    }),
    Model("finger", "EDGES=3 ROOTS=2 YIELDS=2", {
        "FINGER_FIRST": "reached_is_scanned",
        "NO_RESCAN": "reached_is_scanned",
        "NO_WAIT_FOR_SOLO": "reached_is_scanned",
        "RELAXED_END_SOLO": "reached_is_scanned",
        "ALL_WIN": "counted_once",
    }),
    Model("weak", "MUTATORS=3 STEPS=2", {
        "NO_LOG": "loaded_is_marked",
        "NO_HIDING": "dead_is_never_given",
        "NO_HANDSHAKE": "dead_is_never_given",
        "CLEAR_BY_STORE": "store_survives",
    }, right=("", "FOLDED RETRY"), faults={"FOLDED": "dead_is_never_given"}),
    Model("cards", "MUTATORS=2 BUFFERED=3", {
        "NO_WAIT": "swept_table_is_private",
        "RELAXED_BLOCK": "pause_finds_field",
        "NO_BACKLOG": "pause_finds_field",
        "DROP_AWAITED": "pause_finds_field",
    }),
    Model("copying", "STEPS=4", {
        "RELAXED_OFFER": "only_the_new_copy",
        "STAY_WITHOUT_SWAP": "only_the_new_copy",
        "HEAL_BY_STORE": "no_write_is_lost",
        "NO_HEAL_BEFORE_SWAP": "swap_fails_rightly",
        "NO_HANDSHAKE": "recycled_is_unused",
    }),
)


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


def search(model: Model, macros: str, optimize: bool) -> str:
    """Returns the verifier's report."""
    with tempfile.TemporaryDirectory(prefix="tricolor-models-") as name:
        directory = Path(name)
        for source in ("memory.pml", f"{model.name}.pml"):
            shutil.copy(HERE / source, directory)
        run(["spin", *(f"-D{macro}" for macro in macros.split()), "-a", f"{model.name}.pml"],
            directory)
        run(["gcc", "-w", "-O2" if optimize else "-O0", "-DSAFETY", "-DNOFAIR",
             f"-DMEMLIM={MAX_MEBIBYTES}", "-o", "pan", "pan.c"], directory)
        depth, table_bits = (MAX_DEPTH, 25) if optimize else (MAX_DEPTH // 10, 20)
        return run(["./pan", f"-m{depth}", f"-w{table_bits}"], directory)


def complaint(model: Model, report: str, breaks: str | None) -> str | None:
    """What is wrong with the outcome, given the property that should fail, if any."""
    if re.search(r"depth too small|out of memory|MEMLIM|VECTORSZ", report):
        return "the search was cut off"
    error = re.search(r"^pan:\d+: (.*)", report, re.MULTILINE)
    if breaks is not None:
        if error is None:
            return f"it should break {breaks}, but passed"
        intended = re.match(rf"assertion violated\W+{breaks}\b", error[1])
        return None if intended else f"it should break {breaks}, but: {error[1][:100]}"
    if error is not None:
        return error[1][:100]
    if not re.search(r"errors: 0$", report, re.MULTILINE) or "Search not completed" in report:
        return "the search did not complete"
    # A process that loops for ever does not reach its end.
    unreached = re.findall(rf'^\t({model.name}\.pml:\d+), state \d+, (?!"-end-")', report,
                           re.MULTILINE)
    return f"never reached: {', '.join(sorted(set(unreached)))}" if unreached else None


def check(model: Model, variant: str, breaks: str | None, large: bool) -> bool:
    """Prints one line. Variants that fail keep the small sizes, which are enough for that."""
    start = time.monotonic()
    large = large and breaks is None
    report = ""
    try:
        report = search(model, f"{variant} {model.large}" if large else variant, large)
        wrong = complaint(model, report, breaks)
    except ToolError as error:
        wrong = str(error)
    states = re.search(r"([\d.e+]+) states, stored", report)
    outcome = "holds" if breaks is None else f"breaks {breaks}"
    if variant in model.faults:
        outcome += " (a known fault of the C++ code)"
    print(f"{model.name:12}{variant:20}{int(float(states[1])) if states else 0:>11,} states"
          f"{time.monotonic() - start:6.1f} s  {f'FAILED: {wrong}' if wrong else outcome}",
          flush=True)
    return wrong is None


def has_no_idle_property(model: Model) -> bool:
    """A property that no variant breaks might be one that cannot fail."""
    source = (HERE / f"{model.name}.pml").read_text()
    idle = set(re.findall(r"^PROPERTY\((\w+)\)", source, re.MULTILINE)) - {*model.broken.values()}
    if idle:
        print(f"{model.name:12}FAILED: no variant breaks {', '.join(sorted(idle))}")
    return not idle


def main() -> int:
    names = [model.name for model in MODELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="bigger sizes; takes minutes")
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(names)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.models:
        if name not in names:
            parser.error(f"there is no model called {name}")
    for tool in ("spin", "gcc"):
        if shutil.which(tool) is None:
            sys.exit(f"{tool} is not on the PATH; on Debian, run: apt-get install {tool}")

    start = time.monotonic()
    results = []
    for model in MODELS:
        if arguments.models and model.name not in arguments.models:
            continue
        results.append(has_no_idle_property(model))
        results += [check(model, variant, None, arguments.large) for variant in model.right]
        results += [check(model, variant, breaks, arguments.large)
                    for variant, breaks in (model.broken | model.faults).items()]
    print(f"{results.count(False)} failed, in {time.monotonic() - start:.1f} s")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
