"""The report's sums and its page, on runs that a small program makes up."""

import contextlib
import io
import json
import random
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import page
import plots
import stalls
from catalog import COMBINATIONS, LIVE_MIB, OUR_WORKLOADS, REFERENCE_WORKLOADS
from results import Results
from runs import Plan, measure, run_once


class MadeUpRunners:
    """Boehm takes 2 s, cards 1.5 s and TAMS 1 s."""

    def __init__(self, **programs):
        self.programs = programs

    def command(self, name, job):
        wall = (2000 if name in ("boehm", "queued") else
                1000 if name.startswith(("tams", "never")) else 1500)
        result = {"checksum": job.workload, "wall_ms": wall, "max_stall_ms": wall / 100,
                  "work_ms": {"tracing": 5}, "allocated_mib": 1000, "heap_mib": job.heap_mib,
                  "mutators": [{"wall_ms": wall, "ticks": 1000, "stalls": [[3, wall / 100]]}]}
        return self.programs.get(name, ["echo", json.dumps(result)])


def compare(collectors, runners=MadeUpRunners(), missing=None, workloads=("trees", "ring")):
    plan = Plan(collectors, list(workloads), [3, 2, 0], 1, 1, 1, 1, 10)
    with contextlib.redirect_stderr(io.StringIO()):
        return Results({"Processors": "2"}, plan, missing or {}, measure(plan, runners))


class Stalls(unittest.TestCase):
    def test_utilisation_agrees_with_trying_every_window(self):
        rng = random.Random(1)
        for _ in range(200):
            stalled = [rng.random() < 0.3 for _ in range(40)]
            mutator = {"wall_ms": 40, "stalls": [[at, 1] for at in range(40) if stalled[at]]}
            window = rng.randint(1, 40)
            most = max(sum(stalled[at:at + window]) for at in range(41 - window))
            self.assertAlmostEqual(stalls.least_utilisation(mutator, window), 1 - most / window)

    def test_percentiles_count_the_gaps_that_are_not_listed(self):
        mutators = [{"ticks": 500, "stalls": [[0, 7]]}, {"ticks": 500, "stalls": [[0, 2]]}]
        self.assertEqual([stalls.percentile(mutators, p) for p in (99, 99.9, 100)], [0.1, 2, 7])


class Catalog(unittest.TestCase):
    def test_the_runners_know_its_workloads(self):
        benchmarks = Path(page.__file__).parents[1]
        native = re.search(r"names\{(.*?)\}", (benchmarks / "driver.hpp").read_text(), re.DOTALL)
        self.assertCountEqual(re.findall(r'"(.*?)"', native[1]), LIVE_MIB)
        java = re.findall(r'case "(.*?)"', (benchmarks / "peers/Workloads.java").read_text())
        self.assertCountEqual([*java, *OUR_WORKLOADS], LIVE_MIB)


class Report(unittest.TestCase):
    def test_all_eight_reference_workloads_count(self):
        results = compare(["mark-region", "boehm"], workloads=REFERENCE_WORKLOADS)
        self.assertEqual(results.beside_peers()[1][3:6], ["0.75", "0.75", "8 of 8"])
        svg = plots.bars(results, results.headliners, "wall_ms", "wall seconds")
        for workload in ("persistent", "vectors", "script"):
            self.assertIn(f">{workload}<", svg)

    def test_experiments_stand_beside_their_presets(self):
        results = compare(["mark-region", "g1", "boehm", "never-collect", "queued", "queued-hot"],
                          workloads=["trees", "hot-cards"])
        self.assertEqual(results.experiments()[1:], [
            ["never-collect", "mark-region", "0.67", "0.67", "trees, hot-cards", ""],
            ["queued", "g1", "1.33", "1.33", "", "trees, hot-cards"],
            ["queued-hot", "g1", "1.00", "1.00", "", ""],
            ["queued-hot", "queued", "0.75", "0.75", "trees, hot-cards", ""]])
        self.assertEqual(results.cell("trees", "never-collect").medians["heap_mib"], 1050)
        self.assertIsNone(results.cell("hot-cards", "boehm"))
        self.assertIn("example::NeverCollect", page.render(results))

    def test_ratios_and_plots(self):
        results = compare(["mark-region", "boehm", *COMBINATIONS])
        self.assertEqual(results.beside_peers()[1],
                         ["mark-region", "boehm", "3 × live", "0.75", "0.75", "2 of 2", ""])
        self.assertIn(["card / tams", "paused", "1.50", "1.50"], results.axis_costs())
        self.assertIn(["finger / queue", "sweep", "1.00", "1.00"], results.axis_costs())
        with tempfile.TemporaryDirectory() as folder:
            results.save(Path(folder, "results.json"))
            html = page.render(Results.load(Path(folder, "results.json")))
        self.assertEqual(html.count("<svg"), 8)
        self.assertNotRegex(html, r'(src|href)="[^#]')

    def test_what_is_missing_or_fails_is_named_and_stays_text(self):
        runners = MadeUpRunners(boehm=["sh", "-c", "echo '<b>no room'; exit 1"])
        results = compare(["mark-region", "boehm"], runners, {"jvm-g1": "get a JDK"})
        self.assertEqual(len(results.beside_peers()), 1)
        html = page.render(results)
        self.assertIn("&lt;b&gt;no room", html)
        self.assertIn("missing: get a JDK", html)

    def test_unequal_work_counts_for_nobody(self):
        runners = MadeUpRunners(boehm=["echo", '{"checksum": 1, "wall_ms": 1, "max_stall_ms": 1}'])
        results = compare(["g1", "boehm"], runners)
        self.assertTrue(all("checksums differ" in cell.failure for cell in results.cells))

    def test_a_run_that_hangs_is_ended(self):
        self.assertEqual(run_once(["sleep", "60"], 1), "took over 1 s")

    def test_resident_memory_is_that_of_the_run_alone(self):
        self.ballast = b"x" * (200 << 20)
        filling = [sys.executable, "-c", "held = b'x' * (100 << 20); print({})"]
        self.assertAlmostEqual(run_once(filling, 60)["rss_mib"], 120, delta=20)

    def test_wrong_options_are_refused_before_anything_is_built(self):
        main = Path(page.__file__).with_name("main.py")
        for arguments, cause in [(["zgc"], "unknown collector zgc"),
                                 (["--runs", "0"], "at least 1"),
                                 (["--heap-factors", "nan"], "from 1 to 1000"),
                                 (["--compose", "g1=Sweep<>"], "a new name"),
                                 (["--compose", "mine=Sweep<>; rm"], "three policies")]:
            result = subprocess.run([sys.executable, main, *arguments], capture_output=True)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr.decode())
