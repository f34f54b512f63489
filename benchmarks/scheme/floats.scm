;;; Points of the Mandelbrot set, an integral, and particles on springs.
(import (scheme base) (scheme write) (scheme process-context) (scheme inexact))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 300 (string->number (car arguments)))))

(define (escapes? x y)
  (let next ((a 0.0) (b 0.0) (steps 0))
    (cond ((> (+ (* a a) (* b b)) 4.0) #t)
          ((= steps 50) #f)
          (else (next (+ (- (* a a) (* b b)) x) (+ (* 2.0 a b) y) (+ steps 1))))))

(define (sum-over count term) (do ((i 0 (+ i 1)) (sum 0 (+ sum (term i)))) ((= i count) sum)))

(define (area)
  (sum-over size (lambda (row)
                   (sum-over 600 (lambda (column)
                                   (if (escapes? (- (/ column 200.0) 2) (/ (inexact row) size)) 0 1))))))

(define (integral steps)
  (sum-over steps (lambda (i) (let ((x (/ (inexact i) steps))) (/ (* (sin x) (exp (- x)) (sqrt (+ 1 x))) steps)))))

(define (swing steps)
  (let ((places (vector 0.0 1.5 1.75 3.0 4.5)) (speeds (make-vector 5 0.0)))
    (do ((step 0 (+ step 1))) ((= step steps) (vector-ref places 2))
      (do ((i 1 (+ i 1))) ((= i 4))
        (let ((pull (- (+ (vector-ref places (- i 1)) (vector-ref places (+ i 1))) (* 2 (vector-ref places i)))))
          (vector-set! speeds i (max -1.0 (min 1.0 (+ (vector-ref speeds i) (* pull 0.01)))))
          (vector-set! places i (+ (vector-ref places i) (* (vector-ref speeds i) 0.01))))))))

(write (map (lambda (number) (exact (round (* number 1000))))
            (list (area) (integral (* size 2000)) (swing (* size 1000)))))
(newline)
