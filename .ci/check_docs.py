"""Checks the manual against the code. With --fix, it first copies the sources that pages show."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")),
         *ROOT.glob("examples/*/README.md")]
SHOWN = re.compile(r"(<!-- (\S+\.cpp) -->\n```cpp\n).*?(```\n)", re.DOTALL)


def faults_of(page: Path, fix: bool) -> list[str]:
    text = page.read_text()
    current = SHOWN.sub(lambda block: block[1] + (ROOT / block[2]).read_text() + block[3], text)
    links = re.findall(r"\]\((?!https?:|#)([^)# ]+)[)#]", text)
    faults = [f"no such file: {link}" for link in links if not (page.parent / link).exists()]
    if current != text and fix:
        page.write_text(current)
    elif current != text:
        faults.append("a program differs from its source; run ./dev format")
    return [f"{page.relative_to(ROOT)}: {fault}" for fault in faults]


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in PAGES for fault in faults_of(page, "--fix" in sys.argv))
             or None)
