;;; Sorts records three ways: merging lists, partitioning lists, and through a persistent leftist heap.
(import (scheme base) (scheme write) (scheme process-context))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 100000 (string->number (car arguments)))))

(define seed 42)
(define (random-below bound)
  (set! seed (modulo (+ (* seed 1103515245) 12345) 2147483648))
  (modulo (quotient seed 256) bound))

(define-record-type order (make-order key note) order? (key order-key) (note order-note))
(define (before? a b) (< (order-key a) (order-key b)))

(define (merge a b less?)
  (cond ((null? a) b)
        ((null? b) a)
        ((less? (car b) (car a)) (cons (car b) (merge a (cdr b) less?)))
        (else (cons (car a) (merge (cdr a) b less?)))))

(define (merge-sort items less?)
  (let pass ((runs (map list items)) (done '()))
    (cond ((and (pair? runs) (pair? (cdr runs))) (pass (cddr runs) (cons (merge (car runs) (cadr runs) less?) done)))
          ((null? done) (car runs))
          (else (pass (append runs done) '())))))

(define (partition-by keep? items)
  (let next ((items items) (in '()) (out '()))
    (cond ((null? items) (values in out))
          ((keep? (car items)) (next (cdr items) (cons (car items) in) out))
          (else (next (cdr items) in (cons (car items) out))))))

(define (quick-sort items less?)
  (if (null? items)
      '()
      (let-values (((low high) (partition-by (lambda (item) (less? item (car items))) (cdr items))))
        (append (quick-sort low less?) (cons (car items) (quick-sort high less?))))))

(define-record-type heap (make-heap rank top left right) heap? (rank heap-rank) (top top) (left left) (right right))
(define (rank heap) (if heap (heap-rank heap) 0))

(define (meld a b)
  (cond ((not (and a b)) (or a b))
        ((before? (top b) (top a)) (meld b a))
        (else (let ((one (left a)) (other (meld (right a) b)))
                (if (< (rank one) (rank other))
                    (make-heap (+ (rank one) 1) (top a) other one)
                    (make-heap (+ (rank other) 1) (top a) one other))))))

(define (heap-sort items)
  (do ((items items (cdr items)) (heap #f (meld heap (make-heap 1 (car items) #f #f))))
      ((null? items)
       (do ((heap heap (meld (left heap) (right heap))) (sorted '() (cons (top heap) sorted)))
           ((not heap) (reverse sorted))))))

(define orders (do ((i 0 (+ i 1)) (all '() (cons (make-order (random-below 8000000) i) all))) ((= i size) all)))
(write (map (lambda (sorted) (order-key (list-ref sorted (quotient size 2))))
            (list (merge-sort orders before?) (quick-sort orders before?) (heap-sort orders))))
(newline)
