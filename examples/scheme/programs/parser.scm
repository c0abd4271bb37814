;;; Prints random arithmetic expressions, and reads them back with parser combinators.
(import (scheme base) (scheme char) (scheme write))

;; A parser maps a list of characters to (result . rest), or to #f.
(define (satisfying ok?) (lambda (input) (and (pair? input) (ok? (car input)) input)))
(define (one-of . characters) (satisfying (lambda (c) (memv c characters))))
(define (return result) (lambda (input) (cons result input)))
(define (either first second) (lambda (input) (or (first input) (second input))))
(define (then parser next)
  (lambda (input)
    (let ((parsed (parser input)))
      (and parsed ((next (car parsed)) (cdr parsed))))))

(define (several parser)
  (then parser (lambda (first)
                 (then (either (several parser) (return '()))
                       (lambda (rest) (return (cons first rest)))))))

(define (chain operand operator)
  (define (continue left)
    (either (then operator
                  (lambda (sign) (then operand (lambda (right) (continue (list sign left right))))))
            (return left)))
  (then operand continue))

(define numeral
  (then (several (satisfying char-numeric?))
        (lambda (digits) (return (string->number (list->string digits))))))
(define group
  (then (one-of #\()
        (lambda (open)
          (then sum (lambda (inner) (then (one-of #\)) (lambda (close) (return inner))))))))
(define sum (chain (chain (either numeral group) (one-of #\*)) (one-of #\+ #\-)))

(define seed 42)
(define (random limit)
  (set! seed (modulo (* seed 48271) 2147483647))
  (modulo seed limit))

(define (generate depth)
  (if (= depth 0)
      (random 1000)
      (let* ((sign (string-ref "+-*" (random 3)))
             (left (generate (- depth 1))))
        (list sign left (generate (- depth 1))))))

(define (unparse tree)
  (if (number? tree)
      (number->string tree)
      (string-append "(" (unparse (cadr tree)) (string (car tree)) (unparse (list-ref tree 2)) ")")))

(define (evaluate tree)
  (if (number? tree)
      tree
      (modulo (apply (case (car tree) ((#\+) +) ((#\-) -) (else *)) (map evaluate (cdr tree)))
              1000003)))

(do ((depth 2 (+ depth 2))) ((> depth 14))
  (let* ((tree (generate depth))
         (text (unparse tree))
         (parsed (car (sum (string->list text)))))
    (write (list (string-length text) 'characters (equal? parsed tree) (evaluate parsed)))
    (newline)))
