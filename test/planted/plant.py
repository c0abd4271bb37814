"""Plants each bug of bugs.toml in a copy of the library, and checks that its test catches it."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
LIBRARY = TESTS.parent / "include" / "tricolor"
LINKED = ["test/libharness.a", "test/long/libschedule.a"]
Bug = dict[str, str]


def planted(bug: Bug) -> str:
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", bug["old"])))
    text, count = re.subn(pattern, lambda _: bug["new"], (LIBRARY / bug["file"]).read_text())
    if count != 1:
        sys.exit(f"{bug['name']}: its old text occurs {count} times in {bug['file']}")
    return text


def compiler_for(variant: str, build: Path) -> list[str]:
    """The compiler, and the options with which Meson would build that variant."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if f"/{variant}-test.p/" in entry["output"]:
            compiler, *words = shlex.split(entry["command"])
            return [compiler, *(word for word in words if word.startswith(("-D", "-I", "-std")))]
    sys.exit(f"there is no variant {variant}")


def is_caught(bug: Bug, build: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(LIBRARY, Path(scratch, "tricolor"))
        Path(scratch, "tricolor", bug["file"]).write_text(planted(bug))
        program = Path(scratch, "test")
        compiler, *options = compiler_for(bug["variant"], build)
        is_schedule = bug["source"] == "long/schedules.cpp"
        linked = LINKED if is_schedule else LINKED[:1]
        subprocess.run([compiler, f"-I{scratch}", *options, "-O1" if is_schedule else "-O0", "-w",
                        "-x", "c++", TESTS / bug["source"], "-x", "none", *linked, "-pthread",
                        "-o", program], cwd=build, check=True)
        result = subprocess.run(
            ["timeout", "120", program, "--abort-after=1", f"--test-case={bug['test']}"],
            env={**os.environ, "TRICOLOR_TEST_SEED": "1", "TRICOLOR_SCHEDULES": "20000"},
            capture_output=True, text=True, errors="replace")
    said = re.search(r"tricolor: .*|ERROR: .*|the threads .*", result.stdout + result.stderr)
    # A name that matches no test passes, and running out of time proves nothing.
    caught = result.returncode not in (0, 124)
    verdict = (said[0][:90] if said else "a crash") if caught else "SURVIVED"
    print(f"{bug['name']}: {verdict}", flush=True)
    return caught


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the bugs' names")
    options = parser.parse_args()
    bugs = tomllib.loads((TESTS / "planted" / "bugs.toml").read_text())["bug"]
    for bug in bugs:
        planted(bug)
    chosen = [bug for bug in bugs if re.search(options.only, bug["name"])]
    if not chosen:
        parser.error(f"no bug's name matches {options.only}")
    subprocess.run(["ninja", "-C", options.build, *LINKED], check=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        caught = sum(pool.map(lambda bug: is_caught(bug, options.build), chosen))
    print(f"{caught} of {len(chosen)} caught")
    return int(caught != len(chosen))


if __name__ == "__main__":
    sys.exit(main())
