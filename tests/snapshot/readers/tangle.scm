;; A random graph of every kind of object, with cycles, weak references and ephemerons.
(define-record-type knot (make-knot this that) knot? (this this set-this!) (that that))

(define seed 7)
(define (random limit)
  (set! seed (modulo (* seed 48271) 2147483647))
  (modulo seed limit))

(define table (make-weak-key-hash-table))
(define recent (make-vector 3000 #f))
(define (any) (vector-ref recent (random 3000)))

(do ((i 0 (+ i 1))) ((= i 30000))
  (let ((a (any)) (b (any)))
    (when (knot? a) (set-this! a b))
    (when (and (pair? a) (= (random 4) 0)) (hash-table-set! table a (list b a)))
    (vector-set! recent (random 3000)
                 (case (random 11)
                   ((0 1) (cons a b))
                   ((2 3) (make-knot a b))
                   ((4) (vector a b (any) (/ i 7.0)))
                   ((5) (list a (string #\" #\\ #\λ #\] #\x1F600 (integer->char (random 128))) (string->symbol (number->string i))))
                   ((6) (lambda () (set! a b) a))
                   ((7) (cons (make-weak-box a) b))
                   ((8) (cons (make-ephemeron a (list b)) (any)))
                   ((9) (cons a (if (= (random 100) 0) (make-vector 5000 b) (open-input-string "\"nodes\":["))))
                   (else (call/cc (lambda (k) (cons k a))))))))

(define port (open-input-file (car (command-line))))
