;;; Nanoseconds for an operation on a hash table of KEYS keys. Usage: tables.scm KEYS [KIND]
;;; Each key is added once, then found twice and deleted in a scattered order. Under Guile it times Guile's own tables.
(import (scheme base) (scheme process-context) (scheme time) (scheme write))

(define size (string->number (cadr (command-line))))
(define rounds (max 1 (quotient 300000 size)))

(cond-expand
 (guile
  (import (only (guile) make-hash-table make-weak-key-hash-table hashq-set! hashq-ref hashq-remove!
                hash-set! hash-ref hash-remove!))
  (define (by-identity make-key name) (measure name make-key make-hash-table hashq-set! hashq-ref hashq-remove!))
  (define (by-content make-key name) (measure name make-key make-hash-table hash-set! hash-ref hash-remove!))
  (define (weakly make-key name) (measure name make-key make-weak-key-hash-table hashq-set! hashq-ref hashq-remove!)))
 (else
  (define (with make) (lambda (make-key name)
                        (measure name make-key make hash-table-set! hash-table-ref/default hash-table-delete!)))
  (define by-identity (with make-eq-hashtable))
  (define by-content (with make-hash-table))
  (define weakly (with make-weak-eq-hashtable))))

(define-syntax for
  (syntax-rules () ((_ i count . body) (do ((i 0 (+ i 1))) ((= i count)) . body))))

(define (measure name make-key make add! find delete!)
  (when (or (null? (cddr (command-line))) (member name (command-line)))
    (let ((keys (make-vector size)) (scattered (make-vector size)))
      (for i size (vector-set! keys i (make-key i)))
      (for i size (vector-set! scattered i (vector-ref keys (modulo (* i 2654435761) size))))
      (let ((start (current-jiffy)))
        (for round rounds
          (let ((table (make)))
            (for i size (add! table (vector-ref keys i) i))
            (for pass 2 (for i size (unless (find table (vector-ref scattered i) #f) (error "lost a key"))))
            (for i size (delete! table (vector-ref scattered i)))))
        (write (list (string->symbol name)
                     (quotient (* (- (current-jiffy) start) (quotient 1000000000 (jiffies-per-second)))
                               (* 4 size rounds))))
        (newline)))))

(by-identity values "integers")
(by-identity list "objects")
(by-content number->string "strings")
(by-content (lambda (i) (list (quotient i 1000) (remainder i 1000))) "lists")
(weakly list "weak")
