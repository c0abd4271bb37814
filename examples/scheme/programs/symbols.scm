;;; Makes and drops ten million symbols. They fit a 32 MiB heap because they are interned weakly.
(import (scheme base) (scheme write))

(define (symbol-for n) (string->symbol (string-append "symbol-" (number->string n))))

(define kept
  (do ((n 0 (+ n 1))
       (kept '() (let ((symbol (symbol-for n)))
                   (if (= (remainder n 1000000) 0) (cons (cons n symbol) kept) kept))))
      ((= n 10000000) kept)))

(for-each (lambda (entry)
            (write (list (cdr entry) (eq? (cdr entry) (symbol-for (car entry)))))
            (newline))
          kept)
