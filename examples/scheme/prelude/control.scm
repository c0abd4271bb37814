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

;; Each thread has its own (%handlers), (%winds) and (%bindings): lists with the innermost first.

(define (dynamic-wind before thunk after)
  (before)
  (%set-winds! (cons (cons after (%handlers)) (%winds)))
  (let ((result (thunk)))
    (%unwind (cdr (%winds)))
    result))

(define (%unwind winds)
  (let ((inner (%winds)))
    (unless (or (eq? inner winds) (null? inner))
      (%set-winds! (cdr inner))
      (%set-handlers! (cdr (car inner)))
      ((car (car inner)))
      (%unwind winds))))

(define (call-with-current-continuation receiver)
  (let ((point (%capture)) (owner (%thread)) (winds (%winds)) (handlers (%handlers)))
    (receiver (lambda results
                (unless (eq? owner (%thread)) (error "a continuation cannot leave its thread"))
                (when (or (null? winds) (memq (car winds) (%winds)))
                  (%unwind winds)
                  (%set-handlers! handlers))
                (%continuation point (apply values results))))))
(define call/cc call-with-current-continuation)

;; Given this and a value, a parameter returns a binding for it.
(define %bind (list 'bind))

(define (make-parameter initial . converter)
  (let* ((convert (%optional converter values)) (default (cons #f (convert initial))))
    (lambda request
      (cond ((null? request) (cdr (or (assq default (%bindings)) default)))
            ((eq? (car request) %bind) (cons default (convert (cadr request))))
            (else (error "a parameter takes no arguments"))))))

;; It drops the binding that it hides, so that lookups do not slow down with depth.
(define (%rebind binding bindings)
  (cond ((null? bindings) (list binding))
        ((eq? (car binding) (caar bindings)) (cons binding (cdr bindings)))
        (else (cons (car bindings) (%rebind binding (cdr bindings))))))

(define (%parameterize parameters settings body)
  (let* ((outer (%bindings))
         (inner (%fold %rebind outer (map (lambda (p value) (p %bind value)) parameters settings))))
    (dynamic-wind (lambda () (%set-bindings! inner)) body (lambda () (%set-bindings! outer)))))

(define-record-type error (%make-error kind message irritants) error-object?
  (kind %error-kind) (message error-object-message) (irritants error-object-irritants))
(define (file-error? x) (and (error-object? x) (= (%error-kind x) 1)))
(define (read-error? x) (and (error-object? x) (= (%error-kind x) 2)))

(define (%with-handlers handlers thunk)
  (let ((outer (%handlers)))
    (%set-handlers! handlers)
    (let ((result (thunk)))
      (%set-handlers! outer)
      result)))

(define (with-exception-handler handler thunk) (%with-handlers (cons handler (%handlers)) thunk))

(define (raise-continuable object)
  (when (null? (%handlers)) (%die object))
  (let ((handler (car (%handlers))))
    (%with-handlers (cdr (%handlers)) (lambda () (handler object)))))

(define (raise object)
  (raise-continuable object)
  (%set-handlers! (cdr (%handlers)))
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

;; Atomically replaces the car of cell by (change car), and returns the old one.
(define (%update-car! cell change)
  (let ((old (car cell)))
    (if (%compare-and-set-car! cell old (change old)) old (%update-car! cell change))))

(define (make-guardian)
  (let ((queue (list '())))
    (case-lambda
      ((object) (%guard! object queue))
      (() (%finalize)
          (%optional (%update-car! queue %after-first) #f)))))
