"""Times the compiler on the smallest program, as ratios to another commit in the same run."""

import argparse
import os
import resource
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def seconds(source: str, *flags: str | Path) -> float:
    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = so_far()
    subprocess.run([*shlex.split(os.environ.get("CXX", "g++")), "-std=c++20", "-O2", *flags, "-c",
                    "-x", "c++", "-", "-o", os.devnull], input=source, text=True, check=True)
    return so_far() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="4f52d05")
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts")
    options = parser.parse_args()
    makes = (ROOT / "examples/small/minimal.cpp").read_text()
    uses = makes.replace("int main()", "int use(Heap& heap)").replace("Heap heap;", "")
    with tempfile.TemporaryDirectory() as other:
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", options.commit, "include"])
        subprocess.run(["tar", "-x", "-C", other], input=archive, check=True)
        theirs, ours = f"-I{other}/include", f"-I{ROOT}/include"
        cases: dict[str, list[tuple[str, ...]]] = {
            "makes a heap": [(makes, theirs), (makes, ours)],
            "the same, with the library": [(makes, theirs),
                                           (makes, ours, "-DTRICOLOR_PRECOMPILED")],
            "only uses a heap": [(uses, theirs), (uses, ours)]}
        jobs = list(dict.fromkeys(job for pair in cases.values() for job in pair))
        runs = [{job: seconds(*job) for job in jobs} for _ in range(options.runs)]
    for name, pair in cases.items():
        before, now = (statistics.median(run[job] for run in runs) for job in pair)
        print(f"{name:28} {before:5.1f} s -> {now:5.1f} s  {now / before:.2f}")


if __name__ == "__main__":
    main()
