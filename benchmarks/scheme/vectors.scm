;;; A sieve in a bytevector, an edit distance by rows, and whole-vector operations.
(import (scheme base) (scheme write) (scheme process-context))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 1000 (string->number (car arguments)))))

(define (count-primes limit)
  (let ((marks (make-bytevector limit 0)))
    (let next ((i 2) (count 0))
      (cond ((= i limit) count)
            ((= (bytevector-u8-ref marks i) 1) (next (+ i 1) count))
            (else (do ((k (* i i) (+ k i))) ((>= k limit)) (bytevector-u8-set! marks k 1))
                  (next (+ i 1) (+ count 1)))))))

(define (distance from to)
  (do ((i 0 (+ i 1))
       (above (make-vector (+ (vector-length to) 1) 0)
              (let ((row (make-vector (vector-length above) (+ i 1))))
                (do ((k 1 (+ k 1))) ((= k (vector-length row)) row)
                  (vector-set! row k (min (+ (vector-ref above k) 1)
                                          (+ (vector-ref row (- k 1)) 1)
                                          (+ (vector-ref above (- k 1))
                                             (abs (- (vector-ref from i) (vector-ref to (- k 1)))))))))))
      ((= i (vector-length from)) (vector-ref above (vector-length to)))))

(define (blend rounds)
  (do ((i 0 (+ i 1))
       (cells (make-vector 500 1) (vector-map (lambda (a b) (modulo (+ a b i) 1000)) cells (vector-copy cells))))
      ((= i rounds) (vector-ref cells 0))))

(write (list (count-primes (* size 4000)) (distance (make-vector (* size 2) 1) (make-vector 2000 2))
             (blend (* size 4))))
(newline)
