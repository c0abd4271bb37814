"""Reports which lines of the library the tests of a build have run, and wants 95% of them."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

LIBRARY = Path(__file__).resolve().parent.parent / "include"


def main(build: Path) -> int:
    profile = build / "coverage.profdata"
    subprocess.run(["llvm-profdata-14", "merge", "-o", profile, *build.glob("profiles/*")],
                   check=True)
    # One at a time, because the same function differs between the variants.
    runs: dict[tuple[str, int], int] = defaultdict(int)
    for program in build.glob("test/**/*-test"):
        report = subprocess.run(["llvm-cov-14", "export", "--format=lcov", "--skip-functions",
                                 f"--instr-profile={profile}", program],
                                capture_output=True, text=True, check=True).stdout
        for kind, _, rest in (line.partition(":") for line in report.splitlines()):
            if kind == "SF":
                header = (build / rest).resolve()
            elif kind == "DA" and header.is_relative_to(LIBRARY):
                line, count = rest.split(",")
                runs[str(header.relative_to(LIBRARY)), int(line)] += int(count)
    missed = sorted(place for place, count in runs.items() if count == 0)
    (build / "missed-lines.txt").write_text("".join(f"{name}:{line}\n" for name, line in missed))
    share = 1 - len(missed) / len(runs)
    print(f"{share:.1%} of {len(runs)} lines ran; {build.name}/missed-lines.txt lists the others")
    return int(share < 0.95)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
