;;; Writes nested data to a string, and reads it back.
(import (scheme base) (scheme write) (scheme process-context) (scheme read))

(define size (let ((arguments (cdr (command-line)))) (if (null? arguments) 200 (string->number (car arguments)))))

(define (document depth)
  (if (= depth 0)
      (list 'leaf 12345 "some text" #\x 2.5)
      (list 'node (vector depth (document (- depth 1))) (document (- depth 1)))))

(define (round-trip datum)
  (let ((out (open-output-string)))
    (write datum out)
    (read (open-input-string (get-output-string out)))))

(define original (list (document 8) (make-list (* size 10) 7)))
(do ((i 0 (+ i 1)) (copy original (round-trip copy))) ((= i 60) (write (equal? copy original)) (newline)))
