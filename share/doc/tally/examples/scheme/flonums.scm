;;; Floating point, which allocates every result: the Mandelbrot set and an orbit. Usage: flonums.scm [SIZE]
(import (scheme base) (scheme process-context) (scheme write) (scheme inexact))

(define size (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 600))

(define (escapes? cx cy)
  (let iterate ((x 0.0) (y 0.0) (left 64))
    (let ((xx (* x x)) (yy (* y y)))
      (cond ((> (+ xx yy) 4.0) #t)
            ((= left 0) #f)
            (else (iterate (+ (- xx yy) cx) (+ (* 2.0 x y) cy) (- left 1)))))))

(define (coordinate i) (- (/ (* 4.0 i) size) 2.0))
(define inside
  (do ((i 0 (+ i 1))
       (total 0 (do ((j 0 (+ j 1)) (total total (if (escapes? (coordinate i) (coordinate j)) total (+ total 1))))
                    ((= j size) total))))
      ((= i size) total)))

;; #(x y vx vy) of a body that circles a unit mass.
(define body (vector 1.0 0.0 0.0 1.0))
(define (radius) (sqrt (+ (square (vector-ref body 0)) (square (vector-ref body 1)))))
(define (add! i amount) (vector-set! body i (+ (vector-ref body i) amount)))

(do ((step 0 (+ step 1))) ((= step (* 5 size size)))
  (let* ((r (radius)) (pull (/ -0.001 (* r r r))))
    (add! 2 (* pull (vector-ref body 0)))
    (add! 3 (* pull (vector-ref body 1)))
    (add! 0 (* 0.001 (vector-ref body 2)))
    (add! 1 (* 0.001 (vector-ref body 3)))))

(write (list inside (exact (round (* 100 (radius))))))
(newline)
