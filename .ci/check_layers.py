"""Checks that each folder of the library includes only the folders below it, and that
plans use only what is public."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "include" / "tricolor"
LAYERS = ["base", "model", "observe", "work", "space", "threads", "refs", "mark", "world",
          "alloc", "plan", "cycle", "reclaim", "heap", "tools", "testing", "c", "managed"]


def may_include(folder: Path, other: Path) -> bool:
    """The policies in the folders of reclaim/ see what they share, but never each other."""
    if not folder.parts or folder.is_relative_to(other) and other.parts:
        return True
    return bool(other.parts) and LAYERS.index(other.parts[0]) < LAYERS.index(folder.parts[0])


def main() -> int:
    faults = 0
    for header in sorted(ROOT.rglob("*.hpp")):
        name = header.relative_to(ROOT)
        if name.parts[0] == "reclaim" and "detail::" in header.read_text():
            print(f"{name} is a built-in plan, and must use nothing that is private")
            faults += 1
        for quoted, included in re.findall(r'#include (?:"(.*)"|<tricolor/(.*)>)',
                                           header.read_text()):
            if (name.parts[0], included) in {("c", "tricolor.h"), ("managed", "tricolor.hpp")}:
                continue
            if name == Path("base/os.hpp") and included.startswith("base/systems/"):
                continue
            if quoted or not may_include(name.parent, Path(included).parent):
                print(f"{name} must not include {quoted or included}")
                faults += 1
    for example in sorted(ROOT.parents[1].glob("examples/policies/*")):
        if "detail" in example.read_text():
            print(f"{example.name} must use nothing that is private")
            faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
