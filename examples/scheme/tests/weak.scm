;;; Weak boxes, ephemerons, weak hash tables, guardians, and ports that are dropped.
(load "check.scm")

(define kept (list 'kept))
(define boxes (map make-weak-box (list kept (list 'dropped) 7 (string->symbol "never-written"))))
(gc)
(check '((kept) #f 7 #f) (map weak-box-value boxes))

;; The datum lives as long as the key, and does not keep the key alive.
(define ephemerons (map (lambda (key) (make-ephemeron key (list key))) (list kept (list 1) #f)))
(gc)
(check '(#f #t #f) (map ephemeron-broken? ephemerons))
(check '(((kept)) #f (#f)) (map ephemeron-datum ephemerons))

(define table (make-weak-hash-table))
(define keys (map list (make-list 1000 'key)))
(for-each (lambda (key)
            (weak-hash-table-set! table key (list key))
            (do ((i 0 (+ i 1))) ((= i 100))
              (let ((garbage (make-vector 20))) (weak-hash-table-set! table garbage garbage))))
          keys)
(gc)
(check '(1000 1000) (list (weak-hash-table-count table) (length (weak-hash-table-keys table))))
(check #f (memq #f (map (lambda (key) (eq? key (car (weak-hash-table-ref table key)))) keys)))
(weak-hash-table-delete! table (car keys))
(check 'absent (weak-hash-table-ref table (car keys) 'absent))

(define first (make-guardian))
(define second (make-guardian))
(first kept)
(let ((object (list 'dead))) (first object) (second object))
(gc)
(check '((dead) #f (dead) #f) (list (first) (first) (second) (second)))

(do ((i 0 (+ i 1))) ((= i 20000)) (first (make-vector 50 i)))
(gc)
(check 199990000 (do ((v (first) (first)) (sum 0 (+ sum (vector-ref v 49)))) ((not v) sum)))

;; A dropped port is closed, which saves what was written; but not while a guardian has it.
(let ((port (open-output-file "dropped.txt"))) (write 'saved port) (first port))
(gc)
(check #t (output-port-open? (first)))
(check #t (eof-object? (call-with-input-file "dropped.txt" read)))
(gc)
(check 'saved (call-with-input-file "dropped.txt" read))

(check #t (let ((before (gc-count))) (gc) (> (gc-count) before)))

(display "ok")
