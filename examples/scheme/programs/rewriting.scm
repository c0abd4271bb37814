;;; Normalises terms by rewrite rules: Peano arithmetic, and symbolic derivatives.
(import (scheme base) (scheme write))

(define variables '(a b))

(define rules
  '(((add zero b) b)
    ((add (next a) b) (next (add a b)))
    ((mul zero b) zero)
    ((mul (next a) b) (add b (mul a b)))
    ((factorial zero) (next zero))
    ((factorial (next a)) (mul (next a) (factorial a)))
    ((d x) 1) ((d 0) 0) ((d 1) 0)
    ((d (+ a b)) (+ (d a) (d b)))
    ((d (* a b)) (+ (* (d a) b) (* a (d b))))
    ((+ 0 a) a) ((+ a 0) a) ((* 0 a) 0) ((* a 0) 0) ((* 1 a) a) ((* a 1) a)))

(define (match pattern term bindings)
  (cond ((not bindings) #f)
        ((pair? pattern)
         (and (pair? term)
              (match (cdr pattern) (cdr term) (match (car pattern) (car term) bindings))))
        ((memq pattern variables) (cons (cons pattern term) bindings))
        (else (and (eqv? pattern term) bindings))))

;; The terms in bindings are normal already.
(define (normalise term bindings)
  (cond ((pair? term)
         (rewrite (cons (car term) (map (lambda (part) (normalise part bindings)) (cdr term)))))
        ((assq term bindings) => cdr)
        (else term)))

(define (rewrite term)
  (let try ((rest rules))
    (cond ((null? rest) term)
          ((and (eq? (car (caar rest)) (car term)) (match (caar rest) term '()))
           => (lambda (bindings) (normalise (cadr (car rest)) bindings)))
          (else (try (cdr rest))))))

(define (peano n) (if (= n 0) 'zero `(next ,(peano (- n 1)))))
(define (power n) (if (= n 0) 1 `(* (+ x 1) ,(power (- n 1)))))

(define (value term)
  (if (pair? term)
      (apply (case (car term) ((+) +) ((*) *) (else (lambda (n) (+ n 1)))) (map value (cdr term)))
      (case term ((zero) 0) ((x) 2) (else term))))

(define (show . parts) (write parts) (newline))

(show 'factorial 8 (value (normalise `(factorial ,(peano 8)) '())))
(show 'derivative (normalise `(d ,(power 3)) '()))
(do ((order 1 (+ order 1)) (term `(d ,(power 8)) `(d ,term))) ((> order 5))
  (show 'order order 'at 2 (value (normalise term '()))))
