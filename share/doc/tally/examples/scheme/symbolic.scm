;;; List processing: repeated differentiation, a merge sort, and the queens puzzle. Usage: symbolic.scm [SIZE]
(import (scheme base) (scheme process-context) (scheme write))

(define size (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 10))

(define (differentiate term)
  (cond ((eq? term 'x) 1)
        ((not (pair? term)) 0)
        (else (case (car term)
                ((+) (cons '+ (map differentiate (cdr term))))
                ((*) (let ((u (cadr term)) (v (car (cddr term))))
                       `(+ (* ,(differentiate u) ,v) (* ,u ,(differentiate v)))))))))

(define (value-at x term)
  (cond ((eq? term 'x) x)
        ((pair? term) (apply (if (eq? (car term) '+) + *) (map (lambda (part) (value-at x part)) (cdr term))))
        (else term)))

(define (merge-sort items less?)
  (define (merge a b)
    (cond ((null? a) b)
          ((null? b) a)
          ((less? (car b) (car a)) (cons (car b) (merge a (cdr b))))
          (else (cons (car a) (merge (cdr a) b)))))
  (let split ((items items) (count (length items)))
    (if (= count 1)
        (list (car items))
        (let ((half (quotient count 2)))
          (merge (split items half) (split (list-tail items half) (- count half)))))))

(define (scrambled count) (do ((i 0 (+ i 1)) (items '() (cons (modulo (* i 7919) count) items))) ((= i count) items)))

(define (queens n)
  (define (safe? column placed distance)
    (or (null? placed)
        (and (not (= (car placed) column))
             (not (= (abs (- (car placed) column)) distance))
             (safe? column (cdr placed) (+ distance 1)))))
  (let place ((row 0) (placed '()))
    (if (= row n)
        1
        (do ((column 0 (+ column 1))
             (ways 0 (if (safe? column placed 1) (+ ways (place (+ row 1) (cons column placed))) ways)))
            ((= column n) ways)))))

(define slope
  (do ((left (expt 3 (+ size 2)) (- left 1)) (term #f (differentiate '(+ (* x (* x x)) (* 5 x) 7))))
      ((= left 0) (value-at 2 term))))

(write (list slope (list-ref (merge-sort (scrambled (* 5 (expt 3 size))) <) size) (queens size)))
(newline)
