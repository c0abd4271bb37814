"""The sample programs and SLIB, in heaps small enough to need many collections."""
import os
import re
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import COMBINATIONS, EVERY_HEAP, HERE, SCHEME, SchemeTest

PROGRAMS = HERE.parent / "programs"


class Programs(SchemeTest):
    def check(self, heaps, size, name, collections, output=None):
        program = PROGRAMS / f"{name}.scm"

        def run(heap):
            return self.run_command(*heap, "--heap", size, "--stats", program)

        with ThreadPoolExecutor(min(4, os.cpu_count())) as pool:
            results = list(pool.map(run, heaps))
        for heap, result in zip(heaps, results):
            with self.subTest(heap=heap, program=name):
                self.assert_prints(result, output or program.with_suffix(".out").read_text())
                stats = re.search(r"^collections: (\d+)\npauses: \d+, median", result.stderr, re.M)
                self.assertGreaterEqual(int(stats[1]), collections)

    def test_own_programs(self):
        for name, size in (("trees", "8M"), ("rewriting", "8M"), ("parser", "16M"),
                           ("permutations", "20M")):
            self.check(EVERY_HEAP, size, name, collections=2)

    def test_ten_million_symbols(self):
        self.check([SCHEME], "32M", "symbols", collections=10)

    @unittest.skipUnless(shutil.which("guile-3.0") and os.path.isdir("/usr/share/slib"),
                         "needs the packages guile-3.0 and slib")
    def test_slib_agrees_with_guile(self):
        guile = self.run_command("guile-3.0", PROGRAMS / "slib.scm",
                                 env={**os.environ, "XDG_CACHE_HOME": str(self.scratch)})
        self.assertEqual(guile.returncode, 0, guile.stderr)
        self.assertIn("(size 200000)", guile.stdout)
        self.check(COMBINATIONS, "66M", "slib", collections=24, output=guile.stdout)


if __name__ == "__main__":
    unittest.main()
