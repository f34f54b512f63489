;;; Continuations: tree walks turned into generators, and a return by call/cc. Usage: generators.scm [SIZE]
(import (scheme base) (scheme process-context) (scheme write))

(define size (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 17))

(define (make-generator tree)
  (define return #f)
  (define (walk tree)
    (if (pair? tree)
        (begin (walk (car tree)) (walk (cdr tree)))
        (call/cc (lambda (here) (set! resume here) (return tree)))))
  (define resume (lambda (ignored) (walk tree) (return #f)))
  (lambda () (call/cc (lambda (caller) (set! return caller) (resume #f)))))

(define (balanced from to)
  (if (= from to)
      from
      (let ((middle (quotient (+ from to) 2))) (cons (balanced from middle) (balanced (+ middle 1) to)))))
(define (leaning count) (do ((leaf 2 (+ leaf 1)) (tree 1 (cons tree leaf))) ((> leaf count) tree)))

(define (shared-leaves a b)
  (let ((next-a (make-generator a)) (next-b (make-generator b)))
    (let compare ((count 0))
      (let ((leaf (next-a)))
        (if (and leaf (eqv? leaf (next-b))) (compare (+ count 1)) count)))))

(define (fibonacci n)
  (call/cc (lambda (return) (return (if (< n 2) n (+ (fibonacci (- n 1)) (fibonacci (- n 2))))))))

(write (list (shared-leaves (balanced 1 (expt 2 size)) (leaning (expt 2 size))) (fibonacci (+ size 6))))
(newline)
