;;; Procedure calls and little else: Fibonacci, Takeuchi and Ackermann. Usage: calls.scm [SIZE]
(import (scheme base) (scheme process-context) (scheme write))

(define size (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 35))

(define (fibonacci n) (if (< n 2) n (+ (fibonacci (- n 1)) (fibonacci (- n 2)))))

(define (takeuchi x y z)
  (if (< y x) (takeuchi (takeuchi (- x 1) y z) (takeuchi (- y 1) z x) (takeuchi (- z 1) x y)) z))

(define (ackermann m n)
  (cond ((= m 0) (+ n 1))
        ((= n 0) (ackermann (- m 1) 1))
        (else (ackermann (- m 1) (ackermann m (- n 1))))))

(write (list (fibonacci size)
             (takeuchi (- size 5) (quotient size 2) (quotient size 4))
             (ackermann 3 (quotient size 4))))
(newline)
