"""Runs the interpreters that Meson names in the environment."""
import os
import pathlib
import subprocess
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
RUNNER = os.environ.get("SCHEME_RUNNER", "").split()
SCHEME = RUNNER + [os.path.abspath(os.environ["SCHEME"])]
CHECKED = RUNNER + [os.path.abspath(os.environ["SCHEME_CHECKED"])]
COMBINATIONS = [SCHEME + ["--collector", name] for name in os.environ["SCHEME_COLLECTORS"].split()]
CHECKED_MOVING = [CHECKED + ["--collector", name] for name in ("g1", "shenandoah")]
EVERY_HEAP = [*COMBINATIONS, CHECKED, *CHECKED_MOVING]
HAS_64_BITS = os.environ["SCHEME_WORD_BYTES"] == "8"


class SchemeTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = pathlib.Path(scratch.name)

    def run_command(self, *command, **options):
        return subprocess.run(command, cwd=self.scratch, capture_output=True, encoding="utf-8",
                              timeout=1200, **options)

    def run_source(self, source, *flags, **options):
        (self.scratch / "program.scm").write_bytes(source.encode())
        return self.run_command(*SCHEME, *flags, "program.scm", **options)

    def assert_prints(self, result, output):
        self.assertEqual(result.returncode, 0, result.stderr)
        # A diff of very long texts would take minutes.
        self.assertEqual(result.stdout[:2000], output[:2000])
        self.assertTrue(result.stdout == output, "the outputs differ after their start")

    def assert_fails(self, result, message):
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn(message, result.stderr)
