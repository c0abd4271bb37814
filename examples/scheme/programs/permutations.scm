;;; Lists all permutations of up to eight elements, sorts them, and counts the derangements.
(import (scheme base) (scheme write))

(define (insertions x elements)
  (cons (cons x elements)
        (if (null? elements)
            '()
            (map (lambda (rest) (cons (car elements) rest)) (insertions x (cdr elements))))))

(define (permutations n)
  (if (= n 0)
      '(())
      (apply append (map (lambda (shorter) (insertions n shorter)) (permutations (- n 1))))))

(define (before? a b)
  (and (pair? a) (if (= (car a) (car b)) (before? (cdr a) (cdr b)) (< (car a) (car b)))))

(define (merge a b)
  (cond ((null? a) b)
        ((null? b) a)
        ((before? (car b) (car a)) (cons (car b) (merge a (cdr b))))
        (else (cons (car a) (merge (cdr a) b)))))

(define (merge-sort elements)
  (if (or (null? elements) (null? (cdr elements)))
      elements
      (let deal ((rest elements) (a '()) (b '()))
        (if (null? rest)
            (merge (merge-sort a) (merge-sort b))
            (deal (cdr rest) (cons (car rest) b) a)))))

(define (derangement? permutation)
  (let loop ((rest permutation) (place 1))
    (or (null? rest) (and (not (= (car rest) place)) (loop (cdr rest) (+ place 1))))))

(do ((n 1 (+ n 1))) ((> n 8))
  (let ((all (merge-sort (permutations n))))
    (write `(,(length all) permutations
             ,(apply + (map (lambda (p) (if (derangement? p) 1 0)) all)) derangements
             median ,(list-ref all (quotient (length all) 2))))
    (newline)))
