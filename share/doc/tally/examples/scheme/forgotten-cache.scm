;; A server that leaks. Its pages are cached by their addresses, but each address has the visitor's session in it, so
;; no entry is ever used again. Usage: forgotten-cache.scm [REQUESTS [SNAPSHOT]], which writes SNAPSHOT halfway.
(import (scheme base) (scheme process-context) (scheme write))

(define-record-type page (make-page title body) page? (title page-title) (body page-body))
(define-record-type session (make-session id visited) session? (id session-id) (visited session-visited))

(define sessions (make-vector 100 #f))
(define rendered-pages (make-hash-table))

(define (render address)
  (or (hash-table-ref/default rendered-pages address #f)
      (let ((page (make-page (string-append "Page " address) (make-bytevector 600 32))))
        (hash-table-set! rendered-pages address page)
        page)))

(define (handle request)
  (let* ((address (string-append "/news?session=" (number->string request)))
         (page (render address)))
    (vector-set! sessions (modulo request 100) (make-session request (list (string-copy address))))
    (bytevector-length (page-body page))))

(define arguments (cdr (command-line)))
(define requests (if (pair? arguments) (string->number (car arguments)) 20000))

(do ((request 0 (+ request 1))
     (bytes 0 (+ bytes (handle request))))
    ((= request requests) (display "served ") (display bytes) (display " bytes\n"))
  (when (and (= request (quotient requests 2)) (= (length arguments) 2))
    (heap-snapshot (cadr arguments))))
