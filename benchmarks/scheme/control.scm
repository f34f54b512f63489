;;; Early exits, coroutines, exceptions and parameters.
(import (scheme base) (scheme write) (scheme process-context))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 100000 (string->number (car arguments)))))

(define (first-above limit items)
  (call/cc (lambda (return) (for-each (lambda (item) (when (> item limit) (return item))) items) 0)))

(define (ping-pong rounds)
  (define waiting #f)
  (define (switch) (call/cc (lambda (self) (let ((other waiting)) (set! waiting self) (other #f)))))
  (define turns 0)
  (call/cc (lambda (finish)
             (define (play) (set! turns (+ turns 1)) (if (= turns rounds) (finish turns) (switch)) (play))
             (set! waiting (lambda (ignored) (play)))
             (play))))

(define depth (make-parameter 0))
(define cleanups 0)

(define (attempt i)
  (guard (problem ((symbol? problem) 1) ((error-object? problem) (length (error-object-irritants problem))))
    (dynamic-wind (lambda () #f)
                  (lambda ()
                    (parameterize ((depth (+ (depth) 1)))
                      (case (modulo i 3) ((0) (raise 'refused)) ((1) (error "failed" i i)) (else (depth)))))
                  (lambda () (set! cleanups (+ cleanups 1))))))

(do ((i 0 (+ i 1)) (sum 0 (+ sum (first-above (modulo i 8) '(1 2 3 4 5 6 7)) (attempt i))))
    ((= i size) (write (list sum cleanups (ping-pong size))) (newline)))
