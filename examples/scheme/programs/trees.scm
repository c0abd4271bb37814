;;; Builds and drops binary trees of several depths, while one large tree stays alive and changes.
(import (scheme base) (scheme write))

(define-record-type node (make-node left right) node?
  (left node-left set-node-left!)
  (right node-right))

(define (build depth)
  (and (> depth 0) (make-node (build (- depth 1)) (build (- depth 1)))))

(define (size tree)
  (if tree (+ 1 (size (node-left tree)) (size (node-right tree))) 0))

(define (report . parts)
  (for-each display parts)
  (newline))

(define long-lived (build 16))

(do ((depth 4 (+ depth 4))) ((> depth 16))
  (let ((count (expt 2 (- 18 depth))))
    (do ((i 0 (+ i 1)) (nodes 0 (+ nodes (size (build depth)))))
        ((= i count) (report count " trees of depth " depth ": " nodes " nodes")))
    (set-node-left! long-lived (build depth))))

(report "long-lived tree: " (size long-lived) " nodes")
