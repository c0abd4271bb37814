;;; Threads that use the same things at once, with no mutex.
(load "check.scm")

(define (repeat count step) (do ((i 0 (+ i 1))) ((= i count)) (step i)))
(define (together . thunks)
  (map thread-join! (map (lambda (thunk) (thread-start! (make-thread thunk))) thunks)))
(define (thrice work) (apply together (map (lambda (id) (lambda () (work id))) '(0 1 2))))
(define (name . numbers) (apply string-append "v" (map (lambda (n) (written (- -1 n))) numbers)))

;; Calls the thunks together, while another thread keeps calling disturb.
(define (while-disturbed disturb . thunks)
  (let* ((done #f) (other (make-thread (lambda () (do ((i 0 (+ i 1))) (done) (disturb i))))))
    (thread-start! other)
    (let ((results (apply together thunks)))
      (set! done #t)
      (thread-join! other)
      results)))

;; Globals, constants, functions and symbols are added while compiled code uses the others.
(define (compile-many id)
  (let ((path (name id)))
    (with-output-to-file path
      (lambda ()
        (repeat 300 (lambda (i)
                      (let ((global (string->symbol (name id i))))
                        (write `(define (,global) (lambda () '(,i "text" shared))))
                        (write `(check (list ,i "text" 'shared) ((,global)))))))))
    (load path)))
(while-disturbed (lambda (i) (check '(a "b") ((lambda () (list 'a "b")))) (make-vector 300))
                 (lambda () (thrice compile-many)))
(let ((symbols (thrice (lambda (id) (map string->symbol (map name (make-list 50 7)))))))
  (check #t (apply symbol=? (apply append symbols))))

;; A list that is by turns long, short, improper and circular.
(define shifting (make-list 40 1))
(define joint (list-tail shifting 9))
(define tails (vector (cdr joint) '() 5 shifting (cdr joint) joint))
(define (is-whole-or-refused? use)
  (lambda ()
    (do ((i 0 (+ i 1))
         (ok #t (and ok (guard (refusal ((error-object? refusal) #t)) (use)))))
        ((= i 2000) ok))))
(define (long-enough? n) (>= n 10))
(check '(#t #t #t #t #t)
       (while-disturbed
        (lambda (i) (set-cdr! joint (vector-ref tails (modulo i 6))))
        (is-whole-or-refused? (lambda () (long-enough? (length shifting))))
        (is-whole-or-refused? (lambda () (long-enough? (apply + shifting))))
        (is-whole-or-refused? (lambda () (long-enough? (length (append shifting '())))))
        (is-whole-or-refused? (lambda () (< (string-length (written shifting)) 100)))
        (is-whole-or-refused? (lambda () (not (equal? shifting (append (make-list 39 1) '(2))))))))

(define table (make-weak-hash-table))
(define keys
  (thrice (lambda (id)
            (map (lambda (key)
                   (weak-hash-table-set! table key id)
                   (weak-hash-table-set! table (make-vector 200) id)
                   (check id (weak-hash-table-ref table key))
                   key)
                 (map list (make-list 2000 id))))))
(gc)
(check 6000 (weak-hash-table-count table))

;; Each guarded object comes back once.
(define guardian (make-guardian))
(define (drain) (do ((object (guardian) (guardian)) (count 0 (+ count 1))) ((not object) count)))
(let ((early (thrice (lambda (id)
                       (repeat 1000 (lambda (i) (guardian (list i)) (open-input-string "dropped")))
                       (gc)
                       (drain)))))
  (gc)
  (check 3000 (apply + (drain) early)))

;; Each write and each read is whole.
(define sink (open-output-string))
(thrice (lambda (id) (repeat 1000 (lambda (i) (write (list 1 2 3) sink)))))
(define source (open-input-string (get-output-string sink)))
(check 18000 (apply + (thrice (lambda (id)
                                (do ((x (read source) (read source)) (sum 0 (apply + sum x)))
                                    ((eof-object? x) sum))))))

(display "ok")
