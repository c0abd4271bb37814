"""Checks the manual against the code. With --fix, it first copies the sources that pages show."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
SHOWN = re.compile(r"(<!-- (\S+\.cpp) -->\n```cpp\n).*?(```\n)", re.DOTALL)
DECLARED = re.compile(r"^(?:(?:class|struct|enum class|concept|using) (\w+)(?: [={:]|;)"
                      r"|\w[^(=/\n]* (\w+)\()", re.MULTILINE)
IN_DETAIL = re.compile(r"^namespace (?:tricolor::)?detail \{.*?^\}  // namespace \S*detail",
                       re.DOTALL | re.MULTILINE)


def public_names() -> set[str]:
    return {type_name or function for header in (ROOT / "include").rglob("*.hpp")
            for type_name, function in DECLARED.findall(IN_DETAIL.sub("", header.read_text()))}


def faults_of(page: Path, fix: bool) -> list[str]:
    text = page.read_text()
    current = SHOWN.sub(lambda block: block[1] + (ROOT / block[2]).read_text() + block[3], text)
    links = re.findall(r"\]\((?!https?:|#)([^)# ]+)[)#]", text)
    faults = [f"no such file: {link}" for link in links if not (page.parent / link).exists()]
    if current != text and fix:
        page.write_text(current)
    elif current != text:
        faults.append("a program differs from its source; run ./dev format")
    if page.name == "reference.md":
        listed = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))
        faults += [f"{name} is public, but not listed" for name in sorted(public_names() - listed)]
        used = set(re.findall(r"\w+", " ".join(map(Path.read_text, ROOT.glob("test/api/*.cpp")))))
        faults += [f"{name} is public, but test/api does not use it"
                   for name in sorted(public_names() - used)]
    return [f"{page.relative_to(ROOT)}: {fault}" for fault in faults]


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in PAGES for fault in faults_of(page, "--fix" in sys.argv))
             or None)
