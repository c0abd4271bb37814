;;; SRFI 18: threads, mutexes and condition variables. What threads change under each other lies in
;;; the car of a cell, where it can be compared and set in one step.

(define-record-type time (%time seconds) time? (seconds time->seconds))
(define (current-time) (%time (current-second)))
(define (seconds->time seconds)
  (if (real? seconds) (%time seconds) (error "seconds->time: expected a number, got" seconds)))

;; Deadlines are in seconds of the steady clock.
(define (%now) (* (current-jiffy) 1e-6))
(define (%deadline timeout)
  (cond ((not timeout) +inf.0)
        ((time? timeout) (%deadline (- (time->seconds timeout) (current-second))))
        ((and (real? timeout) (not (nan? timeout))) (+ (%now) timeout))
        (else (error "expected seconds, a time or #f as the timeout, got" timeout))))

;; The first true value of (attempt), which is tried again after each (%wake key); #f if too late.
(define (%await key deadline attempt)
  (or (attempt)
      (let ((ticket (%ticket key)))
        (or (attempt)
            (let ((left (- deadline (%now))))
              (and (> left 0) (begin (%wait key ticket left) (%await key deadline attempt))))))))

(define (%error-of-kind? kind) (lambda (x) (and (error-object? x) (= (%error-kind x) kind))))
(define uncaught-exception? (%error-of-kind? 3))
(define join-timeout-exception? (%error-of-kind? 4))
(define abandoned-mutex-exception? (%error-of-kind? 5))
(define (uncaught-exception-reason x)
  (unless (uncaught-exception? x) (error "expected an uncaught exception, got" x))
  (car (error-object-irritants x)))

;; The state goes from new to started, and then to returned, raised or aborted.
(define-record-type thread (%make-thread thunk name bindings cell) thread?
  (thunk %thread-thunk %set-thread-thunk!) (name thread-name) (bindings %thread-bindings)
  (cell %thread-cell) (result %thread-result %set-thread-result!)
  (specific thread-specific thread-specific-set!))

(%set-thread! (%make-thread #f 'main '() (list 'started)))
(define (current-thread) (%thread))

(define (make-thread thunk . name)
  (unless (procedure? thunk) (error "make-thread: expected a procedure, got" thunk))
  (%make-thread thunk (%optional name #f) (%bindings) (list 'new)))

(define (thread-start! thread)
  (let ((cell (%thread-cell thread)))
    (unless (%compare-and-set-car! cell 'new 'started)
      (error "thread-start!: the thread has been started before"))
    (guard (refusal (#t (set-car! cell 'new) (raise refusal))) (%thread-start! thread))
    thread))

(define (%run-thread)
  (let ((thunk (%thread-thunk (%thread))))
    (%set-thread-thunk! (%thread) #f)
    (%set-bindings! (%thread-bindings (%thread)))
    (guard (reason (#t (%end-thread 'raised reason))) (%end-thread 'returned (thunk)))))

;; The VM calls this when the heap or the stack is full, so neither it nor %end-thread allocates.
(define (%abort-thread message) (%end-thread 'aborted (or message "out of memory")))

(define (%end-thread state result)
  (%set-thread-result! (%thread) result)
  (set-car! (%thread-cell (%thread)) state)
  (%wake-all))  ; its joiners, and whoever waits for a mutex that it has abandoned

(define (%ended thread) (memq (car (%thread-cell thread)) '(returned raised aborted)))

(define (thread-join! thread . rest)
  (define (fail reason) (raise (%make-error 3 "a joined thread failed:" (list reason))))
  (when (eq? thread (%thread)) (error "thread-join!: a thread cannot join itself"))
  (let ((ending (%await thread (%deadline (%optional rest #f)) (lambda () (%ended thread)))))
    (case (and ending (car ending))
      ((returned) (%thread-result thread))
      ((raised) (fail (%thread-result thread)))
      ((aborted) (fail (%make-error 0 (%thread-result thread) '())))
      (else (if (pair? (cdr rest))
                (cadr rest)
                (raise (%make-error 4 "thread-join!: timed out" '())))))))

(define (thread-sleep! timeout)
  (unless timeout (error "thread-sleep!: expected seconds or a time, got #f"))
  (%await (%thread) (%deadline timeout) (lambda () #f))
  (if #f #f))

;; The state is not-abandoned when it is unlocked, and otherwise not-owned or the owner.
(define-record-type mutex (%make-mutex name cell) mutex?
  (name mutex-name) (cell %mutex-cell) (specific mutex-specific mutex-specific-set!))

(define (make-mutex . name) (%make-mutex (%optional name #f) (list 'not-abandoned)))
(define (%abandoned? state) (and (thread? state) (%ended state)))
(define (mutex-state mutex)
  (let ((state (car (%mutex-cell mutex)))) (if (%abandoned? state) 'abandoned state)))

;; The state that it replaces, or #f if the mutex is locked.
(define (%try-lock cell owner)
  (let ((state (car cell)))
    (and (or (eq? state 'not-abandoned) (%abandoned? state))
         (if (%compare-and-set-car! cell state owner) state (%try-lock cell owner)))))

(define (mutex-lock! mutex . rest)
  (let ((cell (%mutex-cell mutex)) (owner (%optional (%after-first rest) (%thread))))
    (unless (or (not owner) (thread? owner))
      (error "mutex-lock!: expected a thread or #f, got" owner))
    (let ((before (%await mutex (%deadline (%optional rest #f))
                          (lambda () (%try-lock cell (or owner 'not-owned))))))
      (when (thread? before) (raise (%make-error 5 "mutex-lock!: the mutex was abandoned" '())))
      (and before #t))))

(define (%unlock mutex) (set-car! (%mutex-cell mutex) 'not-abandoned) (%wake mutex) #t)

(define (mutex-unlock! mutex . rest)
  (if (null? rest)
      (%unlock mutex)
      (%unlock-and-wait mutex (%waiters (car rest)) (%deadline (%optional (cdr rest) #f)))))

;; The waiters are cells, the oldest first, that a signal takes off the list and sets to #t.
(define-record-type condition-variable (%make-condition-variable name waiters) condition-variable?
  (name condition-variable-name) (waiters %waiters)
  (specific condition-variable-specific condition-variable-specific-set!))

(define (make-condition-variable . name) (%make-condition-variable (%optional name #f) (list '())))

(define (%unlock-and-wait mutex waiters deadline)
  (define self (list #f))
  (define (without-self all)
    (reverse (%fold (lambda (x others) (if (eq? x self) others (cons x others))) '() all)))
  (%mutex-cell mutex)  ; a wrong argument must not leave a waiter on the list
  (%update-car! waiters (lambda (all) (append all (list self))))
  (%unlock mutex)
  (or (%await self deadline (lambda () (car self)))
      (not (memq self (%update-car! waiters without-self)))))

(define (%signal waiter) (set-car! waiter #t) (%wake waiter))

(define (condition-variable-signal! condition)
  (let ((all (%update-car! (%waiters condition) %after-first)))
    (when (pair? all) (%signal (car all)))))

(define (condition-variable-broadcast! condition)
  (for-each %signal (%update-car! (%waiters condition) (lambda (all) '()))))
