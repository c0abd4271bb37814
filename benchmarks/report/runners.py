"""Builds the programs that run the workloads, and gives the command for each collector."""

import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from catalog import COMBINATIONS, JVM_FLAGS, PRESETS

ROOT = Path(__file__).resolve().parents[2]
GET_BOEHM = "install Debian's libgc-dev"
GET_JAVA = ("run `micromamba create -y -p DIR -c conda-forge openjdk=25`, "
            "and pass `--java DIR/bin/java`")


@dataclass(frozen=True)
class Job:
    workload: str
    heap_mib: int  # 0 lets one of ours size itself
    mutators: int
    scale: int
    seed: int


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT).stdout


def memory_mib() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20


class Runners:
    def __init__(self, build: Path, java: str) -> None:
        self.build = build
        self.java = java
        self.missing: dict[str, str] = {}  # with how to get each
        self.versions: dict[str, str] = {}

    def prepare(self, names: list[str], compositions: list[str]) -> None:
        targets = ["benchmarks/bench"]
        if "boehm" in names and subprocess.run(["pkg-config", "--exists", "bdw-gc"]).returncode:
            self.missing["boehm"] = GET_BOEHM
        elif "boehm" in names:
            self.versions["Boehm"] = output_of("pkg-config", "--modversion", "bdw-gc").strip()
            targets.append("benchmarks/boehm")
        wanted = [name for name in COMBINATIONS if name in map(PRESETS.get, names, names)]
        again = ["--reconfigure"] if (self.build / "build.ninja").exists() else []
        setup = output_of("meson", "setup", *again, self.build, ROOT, "-Dbenchmarks=enabled",
                          "-Dtests=disabled", "-Dexamples=disabled",
                          f"-Dcollectors={wanted or COMBINATIONS[:1]}",
                          f"-Dcompositions={compositions}")
        self.versions["Compiler"] = re.findall(r"C\+\+ compiler for the host.*\"(.*)\"", setup)[0]
        subprocess.run(["ninja", "-j", str(len(os.sched_getaffinity(0))), "-C", self.build,
                        *targets], check=True, stdout=sys.stderr)
        if jvms := [name for name in names if name in JVM_FLAGS]:
            self._prepare_java(jvms)

    def _prepare_java(self, jvms: list[str]) -> None:
        if not shutil.which(f"{self.java}c"):
            self.missing |= dict.fromkeys(jvms, GET_JAVA)
            return
        output_of(f"{self.java}c", "-d", self.build, *ROOT.glob("benchmarks/peers/*.java"))
        self.versions["Java"] = output_of(self.java, "--version").splitlines()[0]
        for name in jvms:
            probe = subprocess.run([self.java, *JVM_FLAGS[name], "--version"], capture_output=True)
            if probe.returncode != 0:
                self.missing[name] = f"this JDK lacks it; {GET_JAVA}"

    def command(self, name: str, job: Job) -> list[str]:
        if name in JVM_FLAGS:
            return [self.java, f"-Xms{job.heap_mib}m", f"-Xmx{job.heap_mib}m", *JVM_FLAGS[name],
                    "-Xlog:disable", "-XX:+AlwaysPreTouch", "-XX:+UseTransparentHugePages",
                    "-cp", str(self.build), "Workloads",
                    job.workload, str(job.mutators), str(job.scale), str(job.seed)]
        program = ["boehm"] if name == "boehm" else ["bench", "--collector", name]
        return [str(self.build / "benchmarks" / program[0]), *program[1:],
                f"--workload={job.workload}", f"--heap={job.heap_mib}M", f"--scale={job.scale}",
                f"--mutators={job.mutators}", f"--seed={job.seed}", "--json", "--stalls"]

    def describe_machine(self) -> dict[str, str]:
        models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        commit = subprocess.run(["git", "-C", ROOT, "describe", "--always", "--dirty"],
                                capture_output=True, text=True).stdout.strip()
        return {"Date": str(date.today()),
                "Processors": f"{len(os.sched_getaffinity(0))} × "
                              f"{models[0] if models else platform.machine()}",
                "Memory": f"{memory_mib() / 1024:.0f} GiB", "System": platform.platform(),
                "tricolor": commit or "not from git", **self.versions}
