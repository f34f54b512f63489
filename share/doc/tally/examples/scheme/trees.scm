;;; Many short-lived binary trees beside a long-lived one. Usage: trees.scm [DEPTH]
(import (scheme base) (scheme process-context) (scheme write))

(define size (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 17))

(define (grow depth) (if (= depth 0) (cons #f #f) (cons (grow (- depth 1)) (grow (- depth 1)))))
(define (count-nodes tree) (if (car tree) (+ 1 (count-nodes (car tree)) (count-nodes (cdr tree))) 1))

(define lasting (grow size))
(define total
  (do ((depth 4 (+ depth 4))
       (total 0 (do ((left (expt 2 (+ (- size depth) 4)) (- left 1))
                     (total total (+ total (count-nodes (grow depth)))))
                    ((= left 0) total))))
      ((> depth size) total)))

(write (list (count-nodes lasting) total))
(newline)
