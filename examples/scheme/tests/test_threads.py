"""Threads that share a heap."""
import resource
import subprocess
import unittest

from harness import CHECKED_MOVING, EVERY_HEAP, HERE, SCHEME, SchemeTest

SPAWN = "(define (spawn thunk) (thread-start! (make-thread thunk)))"

MISUSES = {
    "(make-thread 1)": "make-thread: expected a procedure, got 1",
    "(thread-join! (current-thread))": "a thread cannot join itself",
    "(thread-start! 1)": "expected a record of type thread, got 1",
    "(thread-sleep! 'long)": "expected seconds, a time or #f as the timeout, got long",
    "(mutex-lock! (make-mutex) #f 1)": "expected a thread or #f, got 1",
    "(mutex-unlock! (make-mutex) 1)": "expected a record of type condition-variable, got 1",
    '(thread-join! (spawn (lambda () (error "bad:" 1))))': "a joined thread failed: bad: 1",
}


class Threads(SchemeTest):
    def test_srfi_18(self):
        for heap in EVERY_HEAP:
            with self.subTest(heap):
                result = self.run_command(*heap, "--heap", "16M", HERE / "threads.scm")
                self.assert_prints(result, "ok")

    def test_races(self):
        # No --heap: the program leaves a survivor in most regions, and then needs whole ones.
        for heap in EVERY_HEAP:
            with self.subTest(heap):
                self.assert_prints(self.run_command(*heap, HERE / "races.scm"), "ok")

    def test_values_survive_moving_at_every_safepoint(self):
        (self.scratch / "moving.scm").write_text(SPAWN + """
            (define table (make-weak-hash-table))
            (define (work) (let ((key (list 1.5)) (port (open-output-string)))
                             (weak-hash-table-set! table key (list "x"))
                             (write (weak-hash-table-ref table key) port)
                             (guard (e (#t (list (error-object-message e)
                                                 (get-output-string port))))
                               (read (current-output-port)))))
            (display (map thread-join! (map spawn (list work work))))""")
        for heap in CHECKED_MOVING:
            with self.subTest(heap):
                result = self.run_command(*heap, "--stress", "--heap", "8M", "moving.scm")
                one = '(read: expected an open input port, got #<port> ("x"))'
                self.assert_prints(result, f"({one} {one})")

    def test_misuse(self):
        for source, message in MISUSES.items():
            with self.subTest(source):
                self.assert_fails(self.run_source(SPAWN + source), message)

    def test_a_full_heap_or_stack_ends_only_its_thread(self):
        (self.scratch / "full.scm").write_text(SPAWN + """
            (define (try thunk)
              (guard (e (#t (display (error-object-message (uncaught-exception-reason e)))))
                (thread-join! (spawn thunk))))
            (try (lambda () (let deeper () (+ 1 (deeper)))))
            (try (lambda () (make-vector 100000000)))
            ;; The heap is full for all threads, so this one waits without allocating.
            (define held (make-mutex))
            (define go #f)
            (define (await ready?) (unless (ready?) (thread-yield!) (await ready?)))
            (define hog (spawn (lambda () (mutex-lock! held) (await (lambda () go))
                                 (do ((x 0 (cons x x))) (#f)))))
            (await (lambda () (set! go #t) (eq? (mutex-state held) 'abandoned)))
            (try (lambda () (guard (e (#t (raise (uncaught-exception-reason e))))
                              (thread-join! hog))))""")
        for heap in EVERY_HEAP:
            with self.subTest(heap):
                result = self.run_command(*heap, "--heap", "8M", "--stack", "1M", "full.scm")
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertRegex(result.stdout, "too deep.*larger than the heap.*heap is full")

    def test_exit_in_a_thread_ends_the_program(self):
        result = self.run_source(SPAWN + "(spawn (lambda () (display 1) (exit 7))) (do () (#f))")
        self.assertEqual((result.returncode, result.stdout), (7, "1"))

    def test_a_thread_that_waits_for_input_holds_nothing_up(self):
        (self.scratch / "wait.scm").write_text(
            SPAWN + "(read) (spawn read) (spawn read-char) (thread-sleep! 0.05) (gc) (exit 3)")
        with subprocess.Popen([*SCHEME, "wait.scm"], cwd=self.scratch, bufsize=0,
                              stdin=subprocess.PIPE) as process:
            process.stdin.write(b"()(half a list")
            self.assertEqual(process.wait(timeout=60), 3)

    def test_a_thread_can_compile_the_deepest_source_whatever_the_stack_limit(self):
        (self.scratch / "deep.scm").write_text("(lambda () " * 1990 + "1" + ")" * 1990)
        highest = resource.getrlimit(resource.RLIMIT_STACK)[1]
        result = self.run_source(
            SPAWN + '(thread-join! (spawn (lambda () (load "deep.scm") (display 1))))',
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (highest, highest)))
        self.assert_prints(result, "1")

    def test_many_threads(self):
        source = "(do ((i 0 (+ i 1))) ((= i 5000) (display i)) (thread-join! (spawn list)))"
        self.assert_prints(self.run_source(SPAWN + source), "5000")

    def test_a_refused_thread_is_an_error(self):
        result = self.run_source(
            SPAWN + "(do () (#f) (spawn (lambda () (thread-sleep! 1000))))",
            "--heap", "16M", "--stack", "1G",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30)))
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(result.stderr, "thread-start!: (no room for the stack|the system refuses)")


if __name__ == "__main__":
    unittest.main()
