"""Runs a Lua program on one of the interpreters, and knows the real programs that Debian has."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build" / "lua"
PENLIGHT = Path("/usr/share/lua/5.4/pl")
# Debian installs luacheck and ldoc for other versions, but they are plain Lua.
MODULES = ";;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"


@dataclass
class Run:
    output: bytes  # with the files that it has written
    errors: str
    status: int
    seconds: float
    resident_mib: float


def real_programs(small: bool = False) -> dict[str, list[str]]:
    sources = [str(path) for path in sorted(PENLIGHT.glob("[a-c]*.lua" if small else "*.lua"))]
    return {"luacheck": ["/usr/bin/luacheck", "--no-color", "--no-cache", *sources],
            "ldoc": ["/usr/bin/ldoc", "--testing", "--quiet", "--dir", "out", str(PENLIGHT)],
            "dkjson": [str(HERE / "programs" / "json.lua"), "300" if small else "40000"]}


def run(interpreter: str, arguments: list[str], mode: str | None = None, **settings: str) -> Run:
    before = ["-e", f"collectgarbage('{mode}')"] if mode else []
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output, \
            tempfile.TemporaryFile("w+") as errors, tempfile.NamedTemporaryFile("r") as peak:
        begin = time.perf_counter()
        # A child of this process would start out with its peak of resident memory.
        status = subprocess.call(["time", "-q", "-f", "%M", "-o", peak.name, BUILD / interpreter,
                                  *before, *arguments], cwd=folder, stdout=output, stderr=errors,
                                 env={**os.environ, "LUA_PATH": MODULES, **settings})
        seconds = time.perf_counter() - begin
        output.seek(0)
        errors.seek(0)
        files = [path.read_bytes() for path in sorted(Path(folder).rglob("*")) if path.is_file()]
        return Run(b"".join([output.read(), *files]), errors.read(), status, seconds,
                   int(peak.read()) / 1024)
