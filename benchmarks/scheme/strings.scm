;;; Writes lines of comma-separated fields, and then splits, trims, converts and joins them.
(import (scheme base) (scheme write) (scheme process-context) (scheme char))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 100000 (string->number (car arguments)))))

(define (split text separator)
  (let next ((i 0) (start 0) (fields '()))
    (cond ((= i (string-length text)) (reverse (cons (substring text start i) fields)))
          ((char=? (string-ref text i) separator) (next (+ i 1) (+ i 1) (cons (substring text start i) fields)))
          (else (next (+ i 1) start fields)))))

(define (trim text)
  (let skip ((chars (string->list text)))
    (if (and (pair? chars) (char-whitespace? (car chars))) (skip (cdr chars)) (list->string chars))))

(define (join fields)
  (let ((out (open-output-string)))
    (for-each (lambda (field) (write-string field out) (write-char #\; out)) fields)
    (get-output-string out)))

(define (rotate char)
  (if (char<=? #\a char #\z) (integer->char (+ 97 (modulo (- (char->integer char) 84) 26))) char))

(define (convert field)
  (cond ((string->number field) => (lambda (number) (number->string (* number 2))))
        (else (string-upcase (string-map rotate field)))))

(define (line i)
  (string-append "customer-" (number->string i) ",  " (number->string (* i 7)) ", north street, " (symbol->string 'paid)))

(do ((i 0 (+ i 1))
     (total 0 (+ total (string-length (join (map (lambda (field) (convert (trim field))) (split (line i) #\,)))))))
    ((= i size) (write total) (newline)))
