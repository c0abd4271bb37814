"""The REPL, through a pipe and on a terminal."""
import os
import pty
import subprocess
import unittest

from harness import EVERY_HEAP, SCHEME, SchemeTest


class Repl(SchemeTest):
    def converse(self, text, *flags, heap=SCHEME):
        return self.run_command(*heap, *flags, input=text)

    def test_prints_values_without_a_prompt(self):
        result = self.converse('(define (f x)\n\n  (* x 2)) ; note\n(f 4) "a\nb"\n(values 1 2)\n'
                               "(values)\n(if #f #f)\n(read-line)\nnext line\n'last")
        self.assert_prints(result, '8\n"a\\nb"\n1\n2\n"next line"\nlast\n')
        self.assertEqual(result.stderr, "")

    def test_survives_errors(self):
        result = self.converse("(car 1)\n(raise 'up)\n) 'skipped\n(define when (let))\n"
                               "(when #t 1)\n(dynamic-wind list car (lambda () (display 2)))\n(+ 1")
        self.assert_prints(result, "1\n2")
        self.assertEqual(result.stderr.splitlines(), [
            "error: car: expected a pair, got 1",
            "error: uncaught exception: up",
            "error: stdin:3: this closing parenthesis has no opening one",
            "error: stdin:4: malformed let",
            "error: car: wrong number of arguments: expected 1, got 0",
            "error: stdin:7: this list is never closed"])

    def test_survives_a_full_heap_and_a_full_stack(self):
        fill = "(do () (#f) (set! all (cons all all)))\n(set! all 0)\n(length (make-list 9999 0))\n"
        text = ("(define p (make-parameter 'outer))\n(define all 0)\n"
                "(parameterize ((p 'inner)) (let deeper () (+ 1 (deeper))))\n(p)\n"
                "(do ((x 0 (cons x x))) (#f))\n" + fill * 2)
        for heap in EVERY_HEAP:
            with self.subTest(heap):
                result = self.converse(text, "--heap", "4M", "--stack", "1M", heap=heap)
                self.assert_prints(result, "outer\n9999\n9999\n")
                self.assertIn("recursion is too deep", result.stderr)
                self.assertEqual(result.stderr.count("the heap is full"), 3)

    def test_ways_to_end(self):
        self.assertEqual(self.converse("(exit 4) (exit 5)").returncode, 4)
        self.assert_prints(self.converse("(close-port (current-input-port)) 1"), "")
        directory = os.open(self.scratch, os.O_RDONLY)
        self.addCleanup(os.close, directory)
        self.assert_fails(self.run_command(*SCHEME, stdin=directory), "cannot read stdin")

    def test_threads_collect_while_it_waits_for_input(self):
        for heap in EVERY_HEAP:
            with self.subTest(heap), subprocess.Popen(heap, stdin=subprocess.PIPE,
                                                      bufsize=0) as process:
                process.stdin.write(b"""(define thread (thread-start! (make-thread
                    (lambda () (thread-sleep! 0.05) (gc) (exit 6))))) (half a form""")
                self.assertEqual(process.wait(timeout=60), 6)

    def test_prompts_on_a_terminal_and_ends_at_the_first_end_of_file(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, b"(+ 1\n2) 4\n\n\x04")
        result = subprocess.run(SCHEME, stdin=terminal, capture_output=True, text=True, timeout=60)
        self.assert_prints(result, "> 3\n4\n> > \n")


if __name__ == "__main__":
    unittest.main()
