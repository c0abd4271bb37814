;;; Builds, merges, sorts and prints trees of 200,000 keys with code from Debian's slib package.
;;; It runs under Guile too.

;; What SLIB expects of its host.
(define (require feature) #t)
(define (slib:error . parts) (apply error "SLIB:" parts))
(define (identity x) x)
(define (array? x) #f)

(load "/usr/share/slib/wttree.scm")
(load "/usr/share/slib/sort.scm")
(load "/usr/share/slib/genwrite.scm")

(define (print x) (generic-write x #f 79 (lambda (text) (display text) #t)))

(define seed 1)
(define (random limit)
  (set! seed (modulo (* seed 48271) 2147483647))
  (modulo seed limit))

;; One random key from each run of three integers, from run start on. Small trees are built by
;; insertion, and large ones by merging.
(define (random-tree start count)
  (if (< count 30)
      (do ((run start (+ run 1))
           (tree (make-wt-tree number-wt-type)
                 (let ((key (+ (* 3 run) (random 3)))) (wt-tree/add tree key (random 1009)))))
          ((= run (+ start count)) tree))
      (let* ((half (quotient count 2))
             (low (random-tree start half)))
        (wt-tree/union low (random-tree (+ start half) (- count half))))))

(define (entries tree)
  (wt-tree/fold (lambda (key datum rest) (cons (cons key datum) rest)) '() tree))

(define (mix key datum sum) (modulo (+ (* sum 31) key datum) 1000000007))

(define (describe name tree)
  (print (list name
               (list 'size (wt-tree/size tree))
               (list 'median (wt-tree/index-pair tree (quotient (wt-tree/size tree) 2)))
               (list 'checksum (wt-tree/fold mix 0 tree)))))

(define tree (random-tree 0 200000))
(describe 'first tree)

(define other (random-tree 150000 200000))
(describe 'second other)
(describe 'union (wt-tree/union tree other))
(describe 'intersection (wt-tree/intersection tree other))

(define by-datum (sort! (entries tree) < cdr))
(print (list 'sorted (sorted? by-datum < cdr)))

;; Every key, in that order and ten to a line.
(let loop ((rest by-datum) (line '()) (count 0))
  (cond ((= count 10)
         (print (reverse line))
         (loop rest '() 0))
        ((pair? rest) (loop (cdr rest) (cons (caar rest) line) (+ count 1)))))
