;;; An evaluator that dispatches with case, and makes much use of apply, values and quasiquotation.
(import (scheme base) (scheme write) (scheme process-context) (scheme cxr))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 27 (string->number (car arguments)))))

(define primitives `((+ . ,+) (- . ,-) (< . ,<) (list . ,list) (car . ,car)))

(define (evaluate form scope)
  (cond ((symbol? form) (cdr (assq form scope)))
        ((not (pair? form)) form)
        (else (case (car form)
                ((if) (evaluate (if (evaluate (cadr form) scope) (caddr form) (cadddr form)) scope))
                ((lambda) (lambda arguments (evaluate (caddr form) (append (map cons (cadr form) arguments) scope))))
                ((let) (call-with-values (lambda () (values (map car (cadr form)) (map cadr (cadr form))))
                         (lambda (names inits) (evaluate `((lambda ,names ,(caddr form)) ,@inits) scope))))
                (else (apply (evaluate (car form) scope) (map (lambda (part) (evaluate part scope)) (cdr form))))))))

(write (evaluate `(let ((fib (lambda (fib n)
                               (if (< n 2) (car (list n)) (let ((a (fib fib (- n 1)))) (+ a (fib fib (- n 2))))))))
                    (fib fib ,size))
                 primitives))
(newline)
