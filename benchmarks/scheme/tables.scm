;;; Counts words and searches a grid, with SRFI 69 tables under strings, pairs and integers.
(import (scheme base) (scheme write) (scheme process-context) (srfi 69))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 300000 (string->number (car arguments)))))

(define seed 42)
(define (random-below bound)
  (set! seed (modulo (+ (* seed 1103515245) 12345) 2147483648))
  (modulo (quotient seed 256) bound))

(define (count-words)
  (let ((counts (make-hash-table string=? string-hash)))
    (do ((i 0 (+ i 1))) ((= i size) (hash-table-fold counts (lambda (word count most) (max count most)) 0))
      (hash-table-update!/default counts (number->string (random-below (quotient size 8)) 16) (lambda (n) (+ n 1)) 0))))

(define (flood side)
  (let ((seen (make-hash-table)))
    (let visit ((todo (list (cons 0 0))))
      (cond ((null? todo) (hash-table-size seen))
            ((or (hash-table-exists? seen (car todo)) (>= (max (caar todo) (cdar todo)) side)) (visit (cdr todo)))
            (else (hash-table-set! seen (car todo) #t)
                  (let ((x (caar todo)) (y (cdar todo)))
                    (visit (append (list (cons (+ x 1) y) (cons x (+ y 1))) (cdr todo)))))))))

(define (slide window)
  (let ((recent (make-hash-table eqv?)))
    (do ((i 0 (+ i 1))) ((= i size) (length (hash-table-keys recent)))
      (hash-table-set! recent i (list i))
      (hash-table-delete! recent (- i window)))))

(write (list (count-words) (flood (let-values (((root rest) (exact-integer-sqrt size))) root)) (slide 5000)))
(newline)
