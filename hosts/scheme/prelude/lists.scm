;;; Lists, and the procedures that call back into Scheme for each element.

(define (boolean? object) (or (eq? object #t) (eq? object #f)))

(define (caar pair) (car (car pair)))
(define (cadr pair) (car (cdr pair)))
(define (cdar pair) (cdr (car pair)))
(define (cddr pair) (cdr (cdr pair)))
(define (caaar pair) (car (caar pair)))
(define (caadr pair) (car (cadr pair)))
(define (cadar pair) (car (cdar pair)))
(define (caddr pair) (car (cddr pair)))
(define (cdaar pair) (cdr (caar pair)))
(define (cdadr pair) (cdr (cadr pair)))
(define (cddar pair) (cdr (cdar pair)))
(define (cdddr pair) (cdr (cddr pair)))
(define (caaaar pair) (car (caaar pair)))
(define (caaadr pair) (car (caadr pair)))
(define (caadar pair) (car (cadar pair)))
(define (caaddr pair) (car (caddr pair)))
(define (cadaar pair) (car (cdaar pair)))
(define (cadadr pair) (car (cdadr pair)))
(define (caddar pair) (car (cddar pair)))
(define (cadddr pair) (car (cdddr pair)))
(define (cdaaar pair) (cdr (caaar pair)))
(define (cdaadr pair) (cdr (caadr pair)))
(define (cdadar pair) (cdr (cadar pair)))
(define (cdaddr pair) (cdr (caddr pair)))
(define (cddaar pair) (cdr (cdaar pair)))
(define (cddadr pair) (cdr (cdadr pair)))
(define (cdddar pair) (cdr (cddar pair)))
(define (cddddr pair) (cdr (cdddr pair)))

(define (list-ref items index) (car (list-tail items index)))
(define (list-set! items index value) (set-car! (list-tail items index) value))
(define (make-list count . fill) (vector->list (apply make-vector count fill)))
(define (list-copy items) (if (pair? items) (cons (car items) (list-copy (cdr items))) items))

(define member
  (case-lambda
    ((item items) (%member item items))
    ((item items same?)
     (do ((rest items (cdr rest))) ((or (null? rest) (same? item (car rest))) (and (pair? rest) rest))))))

(define assoc
  (case-lambda
    ((key entries) (%assoc key entries))
    ((key entries same?)
     (let ((rest (member key entries (lambda (key entry) (same? key (car entry))))))
       (and rest (car rest))))))

;; Recursion is as deep as memory allows, and unlike mutation it is safe when a continuation is re-entered.
(define (%map procedure items)
  (cond ((pair? items) (let ((first (procedure (car items)))) (cons first (%map procedure (cdr items)))))
        ((null? items) '())
        (else (error "map: expected a list, but it ends in" items))))

(define (%all-pairs? lists)
  (cond ((null? lists))
        ((pair? (car lists)) (%all-pairs? (cdr lists)))
        ((null? (car lists)) #f)
        (else (error "expected a list, but it ends in" (car lists)))))

(define map
  (case-lambda
    ((procedure items) (%map procedure items))
    ((procedure left right)
     (let next ((left left) (right right))
       (if (or (null? left) (null? right))
           '()
           (let ((first (procedure (car left) (car right)))) (cons first (next (cdr left) (cdr right)))))))
    ((procedure items . others)
     (let next ((lists (cons items others)))
       (if (%all-pairs? lists)
           (let ((first (apply procedure (%map car lists)))) (cons first (next (%map cdr lists))))
           '())))))

(define for-each
  (case-lambda
    ((procedure items)
     (do ((rest items (cdr rest)))
         ((not (pair? rest)) (unless (null? rest) (error "for-each: expected a list, but it ends in" rest)))
       (procedure (car rest))))
    ((procedure left right)
     (do ((left left (cdr left)) (right right (cdr right))) ((or (null? left) (null? right)))
       (procedure (car left) (car right))))
    ((procedure items . others)
     (do ((lists (cons items others) (%map cdr lists))) ((not (%all-pairs? lists)))
       (apply procedure (%map car lists))))))

(define (vector-map procedure . vectors) (list->vector (apply map procedure (%map vector->list vectors))))
(define (string-map procedure . strings) (list->string (apply map procedure (%map string->list strings))))
(define (string-for-each procedure . strings) (apply for-each procedure (%map string->list strings)))

(define vector-for-each
  (case-lambda
    ((procedure items)
     (do ((i 0 (+ i 1))) ((= i (vector-length items)))
       (procedure (vector-ref items i))))
    ((procedure . vectors) (apply for-each procedure (%map vector->list vectors)))))

(define (char-numeric? char) (if (digit-value char) #t #f))
