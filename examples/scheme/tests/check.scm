;;; A test file loads this, and prints "ok" and nothing else if all its checks hold.
(define (check expected actual)
  (unless (equal? expected actual)
    (write (list 'expected expected 'got actual))
    (newline)))

(define (written x) (let ((port (open-output-string))) (write x port) (get-output-string port)))
(define (parsed text) (read (open-input-string text)))
(define (all-values thunk) (call-with-values thunk list))
