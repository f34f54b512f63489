;;; Included by each test program. A program prints its failures, and then "ok" if it had none.

(define failures 0)

(define (compare source expected actual)
  (unless (equal? expected actual)
    (set! failures (+ failures 1))
    (write (list 'failed source 'expected expected 'got actual))
    (newline)))

;; The source is not quoted whole: that would put the entire program in the heap, and slow the stress runs.
(define-syntax check
  (syntax-rules (=>)
    ((_ (head . rest) => expected) (compare (name-of head) 'expected (head . rest)))
    ((_ expression => expected) (compare 'expression 'expected expression))))

(define-syntax name-of
  (syntax-rules () ((_ (head . rest)) (name-of head)) ((_ name) 'name)))

(define (fails? thunk) (guard (condition (#t (error-object? condition))) (thunk) #f))

(define-syntax check-error
  (syntax-rules () ((_ expression) (compare 'expression #t (fails? (lambda () expression))))))

(define-syntax all-values
  (syntax-rules () ((_ expression) (call-with-values (lambda () expression) list))))

(define (written object)
  (let ((port (open-output-string)))
    (write object port)
    (get-output-string port)))

(define (finish)
  (when (= failures 0) (display "ok") (newline)))
