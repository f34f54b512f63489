(import (scheme base) (scheme write))
(include "check.scm")

(define-syntax swap! (syntax-rules () ((_ a b) (let ((held a)) (set! a b) (set! b held)))))
(check (let ((held 1) (other 2)) (swap! held other) (list held other)) => (2 1))
(check (let ((x 'outer)) (let-syntax ((get (syntax-rules () ((_) x)))) (let ((x 'inner)) (get)))) => outer)
(check (let ((if list) (let 5)) (cond (#f 1) (else (when #t let)))) => 5)
(check (let ((else #f)) (cond (else 'variable) (#t 'next))) => next)
(check (letrec-syntax ((count (syntax-rules () ((_) 0) ((_ a . rest) (+ 1 (count . rest)))))) (count x y z)) => 3)

(define-syntax table (syntax-rules () ((_ (key value ...) ...) '((key ...) (value ... ...)))))
(check (table (a 1 2) (b) (c 3)) => ((a b c) (1 2 3)))
(define-syntax cross (syntax-rules () ((_ (a ...) (b ...)) '((a b ...) ...))))
(check (cross (1 2) (x y z)) => ((1 x y z) (2 x y z)))
(define-syntax square-up (syntax-rules () ((_ a ...) '((a a ...) ...))))
(check (square-up 1 2) => ((1 1 2) (2 1 2)))
(define-syntax ends (syntax-rules () ((_ a middle ... y z . tail) '(a (middle ...) y z tail))))
(check (list (ends 1 2 3) (ends 1 2 3 4 5 . 6)) => ((1 () 2 3 ()) (1 (2 3) 4 5 6)))
(define-syntax shape (syntax-rules (in) ((_ #(a b ...)) '#(b ... a)) ((_ _ in _) 'in) ((_ "s" 1) 'data) ((_ . _) 'other)))
(check (list (shape #(1 2 3)) (shape 1 in 2) (shape "s" 1) (shape "s" 2) (let ((in 0)) (shape 1 in 2)))
       => (#(2 3 1) in data other other))
(define-syntax colons (syntax-rules ::: () ((_ a :::) '(a ::: ...))))
(check (equal? (colons 1 2) (list 1 2 (string->symbol "..."))) => #t)

(define-syntax define-lister
  (syntax-rules () ((_ name tag) (define-syntax name (syntax-rules () ((_ item (... ...)) (list 'tag item (... ...))))))))
(define-lister tagged t)
(check (tagged 1 2) => (t 1 2))

(define-syntax define-counter
  (syntax-rules () ((_ name) (begin (define (name) (set! count (+ count 1)) count) (define count 0)))))
(define count 'mine)
(check (let () (define-counter a) (define-counter b) (a) (let* ((x (a)) (y (b))) (list x y count))) => (2 1 mine))
(define-counter tick)
(check (list (tick) count) => (1 mine))

(define-syntax with-temporaries
  (syntax-rules ()
    ((_ () ((name value) ...)) (let ((name value) ...) (list name ...)))
    ((_ (value . rest) (done ...)) (with-temporaries rest (done ... (temporary value))))))
(check (with-temporaries (1 2 3) ()) => (1 2 3))
(check (let () (define (f) (later 1)) (define-syntax later (syntax-rules () ((_ x) (- x)))) (f)) => -1)
(finish)
