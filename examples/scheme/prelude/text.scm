;;; Characters, strings and vectors.

(define (list->vector elements) (apply vector elements))
(define (list->string characters) (apply string characters))
(define (string->vector . part) (list->vector (apply string->list part)))
(define (vector->string . part) (list->string (apply vector->list part)))
(define substring string-copy)

(define (vector-map f . vectors) (list->vector (apply map f (%map vector->list vectors))))
(define (string-map f . strings) (list->string (apply map f (%map string->list strings))))
(define (string-for-each f . strings) (apply for-each f (%map string->list strings)))

(define (vector-for-each f first . others)
  (let ((count (apply min (%map vector-length (cons first others)))))
    (do ((i 0 (+ i 1))) ((= i count))
      (apply f (vector-ref first i) (%map (lambda (other) (vector-ref other i)) others)))))

(define (digit-value c) (and (char-numeric? c) (- (char->integer c) (char->integer #\0))))
(define char-foldcase char-downcase)
(define (string-upcase text) (string-map char-upcase text))
(define (string-downcase text) (string-map char-downcase text))
(define string-foldcase string-downcase)

(define (%folding fold compare) (lambda operands (apply compare (%map fold operands))))
(define char-ci=? (%folding char-foldcase char=?))
(define char-ci<? (%folding char-foldcase char<?))
(define char-ci>? (%folding char-foldcase char>?))
(define char-ci<=? (%folding char-foldcase char<=?))
(define char-ci>=? (%folding char-foldcase char>=?))
(define string-ci=? (%folding string-foldcase string=?))
(define string-ci<? (%folding string-foldcase string<?))
(define string-ci>? (%folding string-foldcase string>?))
(define string-ci<=? (%folding string-foldcase string<=?))
(define string-ci>=? (%folding string-foldcase string>=?))
