"""--trace, --snapshot, and the heap that sizes itself."""
import collections
import json
import unittest

from harness import COMBINATIONS, SCHEME, SchemeTest

KEEPER = """(define (make-adder n) (lambda (x) (+ x n)))
            (define kept (map (lambda (i) (make-weak-box i)) (make-list 321 0)))
            (define adders (map make-adder (make-list 77 1)))
            (make-ephemeron 1 2)
            (gc) (gc) (display "done")"""


class Tools(SchemeTest):
    def load(self, name):
        return json.loads((self.scratch / name).read_text())

    def count_types(self, name):
        snapshot = self.load(name)
        fields = snapshot["snapshot"]["meta"]["node_fields"]
        names = snapshot["nodes"][fields.index("name")::len(fields)]
        return collections.Counter(snapshot["strings"][index] for index in names)

    def test_both_files_on_every_collector(self):
        for heap in COMBINATIONS:
            with self.subTest(heap):
                result = self.run_source(KEEPER, *heap[1:], "--trace", "t.json", "--snapshot", "s")
                self.assert_prints(result, "done")
                events = self.load("t.json")["traceEvents"]
                tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
                slices = [e for e in events if e["ph"] == "X" and e["tid"] == tracks["collections"]]
                self.assertGreaterEqual(len(slices), 2)
                types = self.count_types("s")
                self.assertEqual(types["weak-box"], 321)
                self.assertEqual(types["ephemeron"], 0)
                self.assertEqual(types["procedure make-adder"], 1)
                self.assertGreaterEqual(types["procedure lambda"], 77)

    def test_a_snapshot_shows_what_filled_the_heap(self):
        result = self.run_source("(let grow ((x '())) (grow (cons x x)))", "--heap", "4M",
                                 "--snapshot", "s", "--trace", "t.json")
        self.assert_fails(result, "the heap is full")
        self.assertGreater(self.count_types("s")["pair"], 100000)
        self.assertTrue(self.load("t.json")["traceEvents"])

    def test_unwritable_files(self):
        for what in ("trace", "snapshot"):
            with self.subTest(what):
                early = self.run_source("(display 1)", "--" + what, "absent/x")
                self.assert_fails(early, f"cannot write the {what} to absent/x: No such file")
                self.assertEqual(early.stdout, "")
                late = self.run_source("(display 1)", "--" + what, "/dev/full")
                self.assert_fails(late, f"cannot write the {what} to /dev/full: No space left")
                self.assertEqual(late.stdout, "1")
        self.assert_fails(self.run_source("1", "--trace", "x", "--snapshot", "./x"), "same file")

    def test_a_forgotten_file_name_does_not_cost_the_program(self):
        result = self.run_source("(display 1)", "--trace", input="")
        self.assertIn("refusing to overwrite", result.stderr)
        self.assertEqual((self.scratch / "program.scm").read_text(), "(display 1)")

    def test_the_program_is_not_overwritten_under_another_name(self):
        (self.scratch / "link").symlink_to("program.scm")
        self.assert_fails(self.run_source("(display 1)", "--snapshot", "link"), "refusing to")
        self.assertEqual((self.scratch / "program.scm").read_text(), "(display 1)")

    def test_the_heap_grows_without_a_given_size(self):
        (self.scratch / "big.scm").write_text(
            "(display (length (map make-bytevector (make-list 300 1000000))))")
        self.assert_prints(self.run_command(*SCHEME, "big.scm"), "300")


if __name__ == "__main__":
    unittest.main()
