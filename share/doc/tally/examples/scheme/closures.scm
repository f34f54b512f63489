;;; Closures: an evaluator that compiles to them, and a sieve on lazy streams. Usage: closures.scm [SIZE]
(import (scheme base) (scheme process-context) (scheme write))

(define size (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 30))

;; Gives a procedure of the list of the variables' values.
(define (compile form names)
  (define (part index) (compile (list-ref form index) names))
  (cond ((number? form) (lambda (frame) form))
        ((symbol? form)
         (let ((index (- (length names) (length (memq form names))))) (lambda (frame) (list-ref frame index))))
        ((eq? (car form) 'if)
         (let ((test (part 1)) (yes (part 2)) (no (part 3))) (lambda (frame) (if (test frame) (yes frame) (no frame)))))
        ((eq? (car form) 'lambda)
         (let ((body (compile (list-ref form 2) (cons (cadr form) names))))
           (lambda (frame) (lambda (argument) (body (cons argument frame))))))
        ((assq (car form) (list (cons '+ +) (cons '- -) (cons '< <)))
         => (lambda (entry)
              (let ((operator (cdr entry)) (a (part 1)) (b (part 2))) (lambda (frame) (operator (a frame) (b frame))))))
        (else (let ((callee (part 0)) (argument (part 1))) (lambda (frame) ((callee frame) (argument frame)))))))

(define fibonacci
  ((compile '((lambda f (f f)) (lambda f (lambda n (if (< n 2) n (+ ((f f) (- n 1)) ((f f) (- n 2))))))) '()) '()))

(define (count-from n) (cons n (lambda () (count-from (+ n 1)))))
(define (without-multiples prime stream)
  (if (= (remainder (car stream) prime) 0)
      (without-multiples prime ((cdr stream)))
      (cons (car stream) (lambda () (without-multiples prime ((cdr stream)))))))
(define (nth-prime n)
  (do ((n n (- n 1)) (stream (count-from 2) (without-multiples (car stream) stream))) ((= n 1) (car stream))))

(write (list (fibonacci size) (nth-prime (* 4 size size))))
(newline)
