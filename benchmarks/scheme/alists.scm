;;; Keeps accounts in association lists that are never changed in place, under symbols, strings and lists.
(import (scheme base) (scheme write) (scheme process-context))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 300000 (string->number (car arguments)))))

(define seed 42)
(define (random-below bound)
  (set! seed (modulo (+ (* seed 1103515245) 12345) 2147483648))
  (modulo (quotient seed 256) bound))

(define (updated entries key find change)
  (let ((old (find key entries)))
    (cons (cons key (change (if old (cdr old) 0)))
          (let without ((rest entries))
            (cond ((null? rest) '())
                  ((eq? (car rest) old) (cdr rest))
                  (else (cons (car rest) (without (cdr rest)))))))))

(define (run make-key find)
  (let ((keys (make-vector 40)))
    (do ((i 0 (+ i 1))) ((= i 40)) (vector-set! keys i (make-key i)))
    (do ((i 0 (+ i 1))
         (entries '() (updated entries (vector-ref keys (random-below 40)) find (lambda (sum) (+ sum i)))))
        ((= i size) (apply max (map cdr entries))))))

(define (name i) (string-append "account-" (number->string i)))
(write (list (run (lambda (i) (string->symbol (name i))) assq)
             (run name assoc)
             (run (lambda (i) (list 'branch (list (quotient i 8) (remainder i 8)))) assoc)))
(newline)
