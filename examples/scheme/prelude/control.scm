;;; Multiple values, continuations, parameters, exceptions, promises and guardians.

(define-record-type values (%several list) %several? (list %several-list))
(define (values . all) (if (and (pair? all) (null? (cdr all))) (car all) (%several all)))
(define (%receive result consumer)
  (if (%several? result) (apply consumer (%several-list result)) (consumer result)))
(define (call-with-values producer consumer) (%receive (producer) consumer))

(define (%case-lambda . clauses)
  (lambda arguments
    (let ((count (length arguments)))
      (let try ((rest clauses))
        (cond ((null? rest) (error "case-lambda: wrong number of arguments:" count))
              ((%accepts? (car rest) count) (apply (car rest) arguments))
              (else (try (cdr rest))))))))

;; The dynamic environment: each list has the innermost entry first.
(define %handlers '())
(define %winds '())

(define (dynamic-wind before thunk after)
  (before)
  (set! %winds (cons (cons after %handlers) %winds))
  (let ((result (thunk)))
    (%unwind (cdr %winds))
    result))

(define (%unwind winds)
  (unless (or (eq? %winds winds) (null? %winds))
    (let ((wind (car %winds)))
      (set! %winds (cdr %winds))
      (set! %handlers (cdr wind))
      ((car wind))
      (%unwind winds))))

(define (call-with-current-continuation receiver)
  (let ((point (%capture)) (winds %winds) (handlers %handlers))
    (receiver (lambda results
                (when (memq (%optional winds #f) (cons #f %winds))
                  (%unwind winds)
                  (set! %handlers handlers))
                (%continuation point (apply values results))))))
(define call/cc call-with-current-continuation)

;; A parameter answers two private requests: to convert a value, and to swap one in.
(define %convert (list 'convert))
(define %swap (list 'swap))

(define (make-parameter initial . converter)
  (let* ((convert (%optional converter values)) (value (convert initial)))
    (lambda request
      (cond ((null? request) value)
            ((eq? (car request) %convert) (convert (cadr request)))
            ((eq? (car request) %swap) (let ((old value)) (set! value (cadr request)) old))
            (else (error "a parameter takes no arguments"))))))

(define (%parameterize parameters settings body)
  (let ((others (map (lambda (p value) (p %convert value)) parameters settings)))
    (define (swap!) (set! others (map (lambda (p value) (p %swap value)) parameters others)))
    (dynamic-wind swap! body swap!)))

(define-record-type error (%make-error kind message irritants) error-object?
  (kind %error-kind) (message error-object-message) (irritants error-object-irritants))
(define (file-error? x) (and (error-object? x) (= (%error-kind x) 1)))
(define (read-error? x) (and (error-object? x) (= (%error-kind x) 2)))

(define (%with-handlers handlers thunk)
  (let ((outer %handlers))
    (set! %handlers handlers)
    (let ((result (thunk)))
      (set! %handlers outer)
      result)))

(define (with-exception-handler handler thunk) (%with-handlers (cons handler %handlers) thunk))

(define (raise-continuable object)
  (when (null? %handlers) (%die object))
  (let ((handler (car %handlers)))
    (%with-handlers (cdr %handlers) (lambda () (handler object)))))

(define (raise object)
  (raise-continuable object)
  (set! %handlers (cdr %handlers))
  (if (error-object? object)
      (apply error "a handler returned from the error:" (error-object-message object)
             (error-object-irritants object))
      (error "a handler returned from raising" object)))

(define (error message . irritants) (raise (%make-error 0 message irritants)))

;; The VM calls this in place of an operation that has failed.
(define (%fail kind message) (raise (%make-error kind message '())))

(define (%guard body choose)
  ((call/cc
    (lambda (escape)
      (let ((result (with-exception-handler
                     (lambda (object)
                       (let ((clause (choose object)))
                         (if (procedure? clause) (escape clause) (raise-continuable object))))
                     body)))
        (lambda () result))))))

;; The state is (done? . value-or-thunk). Promises in a chain of delay-force come to share one.
(define-record-type promise (%promise state) promise? (state %promise-state %set-promise-state!))
(define (%eager value) (%promise (cons #t value)))
(define (%lazy thunk) (%promise (cons #f thunk)))
(define (make-promise x) (if (promise? x) x (%eager x)))

(define (force x)
  (cond ((not (promise? x)) x)
        ((car (%promise-state x)) (cdr (%promise-state x)))
        (else (let* ((next ((cdr (%promise-state x)))) (state (%promise-state x)))
                (unless (car state)
                  (set-car! state (car (%promise-state next)))
                  (set-cdr! state (cdr (%promise-state next)))
                  (%set-promise-state! next state))
                (force x)))))

(define (make-guardian)
  (let ((queue (list '())))
    (case-lambda
      ((object) (%guard! object queue))
      (() (%finalize)
          (let ((dead (car queue)))
            (and (pair? dead) (begin (set-car! queue (cdr dead)) (car dead))))))))
