;;; Builds, maps and folds long lists with no tail calls, and runs Ackermann's function.
(import (scheme base) (scheme write) (scheme process-context))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 1000000 (string->number (car arguments)))))

(define (count-down n) (if (= n 0) '() (cons n (count-down (- n 1)))))
(define (fold-right combine last items)
  (if (null? items) last (combine (car items) (fold-right combine last (cdr items)))))
(define (keep wanted? items) (fold-right (lambda (item rest) (if (wanted? item) (cons item rest) rest)) '() items))

(define (ackermann m n)
  (cond ((= m 0) (+ n 1))
        ((= n 0) (ackermann (- m 1) 1))
        (else (ackermann (- m 1) (ackermann m (- n 1))))))

(do ((round 0 (+ round 1)) (sum 0 (+ sum (fold-right + 0 (keep even? (map square (map - (count-down 1000))))))))
    ((= round (quotient size 1000)) (write sum) (newline)))
(do ((round 0 (+ round 1))) ((= round 4))
  (write (fold-right + round (list-copy (keep odd? (map - (count-down size))))))
  (newline))
(write (ackermann 3 9))
(newline)
