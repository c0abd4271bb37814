"""Each failure names its cause and exits with status 1."""
import unittest

from harness import EVERY_HEAP, SCHEME, SchemeTest

SYNTAX_ERRORS = {
    "(display (list 1)": "this list is never closed",
    ")": "this closing parenthesis has no opening one",
    '"abc': "this quotation is never closed",
    "#| abc": "this comment is never closed",
    "'(1 . 2 3)": "only one datum may follow a dot",
    "#\\bogus": "unknown character",
    "99999999999999999999": "integer overflow",
    "(let ((x)) x)": "malformed let",
    "(do)": "malformed do",
    "(lambda (x x) x)": "x is bound twice",
    "(lambda (1) 1)": "expected the name of a variable",
    "(list (define x 1))": "a definition cannot stand where a value is needed",
    "(define-record-type t (make y) t? (x get))": "y is not a field",
    "(define-syntax m 1)": "macros are not supported",
}

RUN_TIME_ERRORS = {
    "(car 5)": "car: expected a pair, got 5",
    "(vector-ref (vector 1) 1)": "vector-ref: expected an exact integer in [0, 1), got 1",
    "(missing)": "unbound variable: missing",
    "(set! missing 1)": "unbound variable: missing",
    "(letrec ((a b) (b 1)) a)": "used before its definition: b",
    "(5)": "expected a procedure, got 5",
    "(define (f x) x) (f)": "f: wrong number of arguments: expected 1, got 0",
    "(+ 2305843009213693951 1)": "integer overflow",
    "(* 4294967296 4294967296)": "integer overflow",
    "(quotient 1 0)": "division by zero",
    '(error "no good:" 1 "two")': 'error: no good: 1 "two"',
    "(raise 'up)": "uncaught exception: up",
    "(with-exception-handler list (lambda () (raise 1)))": "a handler returned",
    "((call/cc (lambda (k) k)) 1)": "continuations can only escape",
    "(define-record-type t (make) t? (x get)) (get 1)": "expected a record of type t, got 1",
    '(load "absent.scm")': "cannot open absent.scm: No such file",
}

LONG = 100000


class Errors(SchemeTest):
    def test_syntax_errors_name_file_and_line(self):
        for source, message in SYNTAX_ERRORS.items():
            with self.subTest(source):
                self.assert_fails(self.run_source("1\n\n" + source), "program.scm:3: " + message)

    def test_run_time_errors_name_their_cause(self):
        for source, message in RUN_TIME_ERRORS.items():
            with self.subTest(source):
                self.assert_fails(self.run_source(source), message)

    def test_too_much_nesting_is_refused(self):
        for source in ("(" * LONG, "'" * LONG, "#;" * LONG, "`" + "#(" * LONG,
                       "(let* (" + "(x 1)" * LONG + ") x)", "(cond " + "(#f 1)" * LONG + ")",
                       "(or " + "#f " * LONG + ")", "(case 1 " + "((0) 1)" * LONG + ")",
                       "(let-values (" + "(() 1)" * LONG + ") 1)",
                       "(do () (#t " * 900 + "))" * 900, "`" + "(" * 1990 + ")" * 1990):
            with self.subTest(source[:20]):
                self.assert_fails(self.run_source(source), "nesting is deeper than 2000 levels")

    def test_nesting_within_the_limit_and_long_flat_forms_work(self):
        self.assert_prints(self.run_source("(display " + "(+ 1 " * 1990 + "0" + ")" * 1991), "1990")
        self.assert_prints(self.run_source("(display (length `(" + ",1 " * LONG + ")))"), str(LONG))

    def test_endless_recursion(self):
        result = self.run_source("(define (f) (+ 1 (f))) (f)", "--stack", "16M")
        self.assert_fails(result, "recursion is too deep")

    def test_full_heap(self):
        (self.scratch / "grow.scm").write_text("(let grow ((x '())) (grow (cons x x)))")
        for heap in EVERY_HEAP:
            with self.subTest(heap):
                result = self.run_command(*heap, "--heap", "4M", "grow.scm")
                self.assert_fails(result, "the heap is full")

    def test_unknown_collector_lists_the_known_ones(self):
        result = self.run_command(*SCHEME, "--collector", "none", "program.scm")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("mark-region", result.stderr)


if __name__ == "__main__":
    unittest.main()
