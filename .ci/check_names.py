"""Checks that docs/reference.md lists each public name, and that test/api uses it and its members.

With --list, prints them all.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# They are declared in detail, and offered as members of a heap or passed to a user's functions.
OFFERED = {"StrongAccess", "WeakAccess", "OwnerAccess", "Mutator", "Root", "RootMark", "CellRoot",
           "Pin", "RootSource", "StableRootSource", "ParkedRootSource", "WeakRootSource", "Visitor",
           "MarkedObjects", "RetainingPath"}
SCOPES = {"CXXRecordDecl", "EnumDecl"}
NOT_NEW = {"ClassTemplateSpecializationDecl", "ClassTemplatePartialSpecializationDecl",
           "FriendDecl", "NamespaceDecl"}
Node = dict[str, Any]
Name = tuple[str, ...]


def namespaces() -> Iterator[Node]:
    source = "".join(f'#include "{header}"\n' for header in ROOT.glob("include/**/*.hpp")
                     if not header.name.startswith("define") and header.parent.name != "systems")
    dump = subprocess.run(["clang++-14", "-std=c++20", f"-I{ROOT}/include", "-fsyntax-only",
                           "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=tricolor",
                           "-x", "c++", "-"],
                          input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    at = 0
    while (at := dump.find("{", at)) >= 0:
        node, at = json.JSONDecoder().raw_decode(dump, at)
        if node["kind"] == "NamespaceDecl" and node["name"] == "tricolor":
            yield node


def names_in(node: Node, scope: Name) -> Iterator[Name]:
    """What `node` declares for users, with its public members."""
    name = node.get("name", "").split("::")[-1]
    if not re.fullmatch(r"\w+", name) or node.get("isImplicit") or node["kind"] in NOT_NEW:
        return
    yield (*scope, name)
    if node["kind"] == "ClassTemplateDecl":
        node = next(child for child in node["inner"] if child["kind"] == "CXXRecordDecl")
    if node["kind"] not in SCOPES:
        return
    access = "private" if node.get("tagUsed") == "class" else "public"
    for child in node.get("inner", []):
        if child["kind"] == "AccessSpecDecl":
            access = child["access"]
        elif access == "public":
            yield from names_in(child, (*scope, name))


def public_names() -> Iterator[Name]:
    for node in (child for namespace in namespaces() for child in namespace.get("inner", [])):
        yield from names_in(node, ())
        for child in node.get("inner", []) if node.get("name") == "detail" else []:
            if child.get("name") in OFFERED:
                yield from (name for name in names_in(child, ()) if name[-1] != child["name"])


def main() -> str | None:
    names = sorted(set(public_names()))
    if "--list" in sys.argv:
        print(*("::".join(name) for name in names), sep="\n")
    quoted = re.findall(r"`([^`]+)`", (ROOT / "docs" / "reference.md").read_text())
    listed = set(re.findall(r"\w+", " ".join(quoted)))
    tests = "".join(map(Path.read_text, ROOT.glob("test/api/*.cpp")))
    used = set(re.findall(r"\w+", re.sub(r'//.*|".*?"', "", tests)))
    faults = [f"docs/reference.md does not list {name[0]}"
              for name in names if len(name) == 1 and name[0] not in listed]
    faults += [f"test/api does not use {'::'.join(name)}" for name in names if name[-1] not in used]
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())
