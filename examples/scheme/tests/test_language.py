"""The language, and its weak features on every collector."""
import resource
import unittest

from harness import CHECKED, CHECKED_MOVING, EVERY_HEAP, HAS_64_BITS, HERE, SCHEME, SchemeTest


class Language(SchemeTest):
    def test_forms_and_procedures(self):
        for heap in (SCHEME, CHECKED, *CHECKED_MOVING):
            with self.subTest(heap):
                result = self.run_command(*heap, "--heap", "24M", HERE / "language.scm")
                self.assert_prints(result, "ok")

    def test_values_survive_moving_at_every_safepoint(self):
        unmoved = self.run_command(*SCHEME, HERE / "moving.scm")
        self.assertIn('("bad" (1) "thing")', unmoved.stdout)
        for heap in CHECKED_MOVING:
            with self.subTest(heap):
                moved = self.run_command(*heap, "--stress", "--heap", "8M", HERE / "moving.scm")
                self.assert_prints(moved, unmoved.stdout)

    def test_weak_features(self):
        for heap in EVERY_HEAP:
            with self.subTest(heap):
                result = self.run_command(*heap, "--heap", "16M", HERE / "weak.scm")
                self.assert_prints(result, "ok")

    def test_dropped_ports_give_back_their_descriptors(self):
        result = self.run_source(
            '(do ((i 0 (+ i 1))) ((= i 500) (display i)) (open-input-file "program.scm"))',
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
        self.assert_prints(result, "500")

    def test_tail_calls_need_no_stack(self):
        for call in ("(apply loop (list n))", "(cond (n => loop))", "(and #t (or #f (loop n)))",
                     "(case 1 ((1) (when #t (loop n))))", "(call/cc (lambda (k) (loop n)))",
                     "(call-with-values (lambda () n) loop)", "(let* ((m n)) (cdr m))"):
            with self.subTest(call):
                source = f"""(define (loop m) (define n (- m 1)) (if (= n 0) 'done {call}))
                             (define cdr loop)
                             (display (loop 200000))"""
                self.assert_prints(self.run_source(source, "--stack", "1M"), "done")

    def test_deep_recursion(self):
        source = "(define (f n) (if (= n 0) 0 (+ 1 (f (- n 1))))) (display (f {}))"
        by_default = "3000000" if HAS_64_BITS else "1000000"
        for depth, flags in ((by_default, []), ("3000000", ["--stack", "256M"])):
            self.assert_prints(self.run_source(source.format(depth), *flags), depth)

    def test_line_endings_tabs_and_byte_order_mark(self):
        source = '; note\n(write "a\nb\\\n  c")\n#| x\n|#(write\n  \'#\\a)\n(if)\n'
        for text in (source, source.replace("\n", "\r\n"), source.replace("\n", "\r"),
                     source.replace("  ", "\t"), "\ufeff" + source):
            with self.subTest(text):
                result = self.run_source(text)
                self.assertEqual(result.stdout, '"a\\nbc"#\\a')
                self.assert_fails(result, "program.scm:8: malformed if")

    def test_input_arguments_and_exit(self):
        (self.scratch / "echo.scm").write_text(
            "(dynamic-wind list (lambda () (exit (read))) (lambda () (write (command-line))))")
        result = self.run_command(*SCHEME, "echo.scm", "--flag", input="3")
        self.assertEqual((result.returncode, result.stdout), (3, '("echo.scm" "--flag")'))


if __name__ == "__main__":
    unittest.main()
