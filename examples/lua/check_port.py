"""Checks that the port does what stock Lua does, also when checked and under stress."""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from interpreters import BUILD, HERE, real_programs, run


def differs(name: str, arguments: list[str], interpreter: str, stress: int = 0) -> bool:
    settings = {"TRICOLOR_STRESS": str(stress)} if stress else {}
    stock = run("lua-stock", arguments, None, **settings)
    ours = run(interpreter, arguments, None, **settings)
    # luacheck exits with 1 when it has warnings.
    has_run = len(stock.output) > 100 and stock.status <= (name == "luacheck")
    is_same = has_run and (ours.output, ours.status) == (stock.output, stock.status)
    print(f"{'ok' if is_same else 'FAILED'}: {name} on {interpreter}, stress {stress}, "
          f"{ours.seconds:.1f} s", *([] if is_same else [stock.errors, ours.errors]), flush=True)
    return not is_same


def check_tools() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = ("local tricolor, thread = require 'tricolor', coroutine.create(print) "
                   "for i = 1, 1e6 do local _ = {} end collectgarbage() "
                   "tricolor.snapshot('snapshot') tricolor.timeline('timeline') "
                   "assert(tricolor.stats().collections > 1) "
                   "assert(select(2, pcall(tricolor.snapshot, 'no/folder')):find('no/folder'))")
        log = subprocess.run([BUILD / "lua", "-e", program], cwd=folder, check=True, text=True,
                             env={"TRICOLOR_LOG": "gc"}, stderr=subprocess.PIPE).stderr
        names = set(json.loads(Path(folder, "snapshot").read_text())["strings"])
        events = json.loads(Path(folder, "timeline").read_text())["traceEvents"]
    if not ({"table", "string", "function", "userdata", "thread", "upvalue", "proto"} <= names
            and "young" in log and any("young" in event["name"] for event in events)):
        sys.exit(f"the tools have missed something: {names}\n{log}")


def check_memory_errors() -> None:
    program = ("for _, grow in ipairs{function(v) return {v} end, function(v) return v .. v end} "
               "do local _, message = pcall(function() local v = 'x' "
               "  while v do v = grow(v) end end) "
               "  assert(message == 'not enough memory') end "
               "collectgarbage() assert(collectgarbage('count') < 100)")
    subprocess.run(["prlimit", f"--as={400 << 20}", BUILD / "lua", "-e", program], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use lua-checked only under stress")
    interpreters = ["lua"] if parser.parse_args().quick else ["lua", "lua-checked"]
    check_tools()
    check_memory_errors()
    for program in ["api-test-stock", "api-test"]:
        subprocess.run([BUILD / program], check=True)
    own = {mode: [str(HERE / "tests" / "collector.lua"), mode]
           for mode in ["incremental", "generational"]}
    jobs = [(name, arguments, interpreter, 0) for interpreter in interpreters
            for name, arguments in (own | real_programs()).items()]
    jobs += [(name, arguments, "lua-checked", 53 if name in own else 499)
             for name, arguments in (own | real_programs(small=True)).items()]
    with ThreadPoolExecutor(2) as pool:
        return any(list(pool.map(lambda job: differs(*job), jobs)))


if __name__ == "__main__":
    sys.exit(main())
