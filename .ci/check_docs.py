"""Checks the manual against the code. With --fix, it first copies the sources that pages show."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")),
         *ROOT.glob("examples/*/README.md")]
SHOWN = re.compile(r"(<!-- (\S+\.[ch](?:pp)?)(?:#(\w+))? -->\n```c(?:pp)?\n).*?(```\n)", re.DOTALL)


def shown(source: str, part: str | None) -> str:
    """A whole file, or what lies between its lines `// [part]` and `// [end]`."""
    text = (ROOT / source).read_text()
    if part is None:
        return text
    return str(re.findall(rf"// \[{part}\]\n(.*?) *// \[end\]", text, re.DOTALL)[0])


def faults_of(page: Path, fix: bool) -> list[str]:
    text = page.read_text()
    current = SHOWN.sub(lambda block: block[1] + shown(block[2], block[3]) + block[4], text)
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)# ]+)[)#]", prose)
    faults = [f"no such file: {link}" for link in links if not (page.parent / link).exists()]
    if current != text and fix:
        page.write_text(current)
    elif current != text:
        faults.append("a program differs from its source; run ./dev format")
    return [f"{page.relative_to(ROOT)}: {fault}" for fault in faults]


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in PAGES for fault in faults_of(page, "--fix" in sys.argv))
             or None)
