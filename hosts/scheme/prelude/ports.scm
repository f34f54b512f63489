;;; Ports. The flags are those of `Port` in vm/port.h.

(define (input-port? object) (and (port? object) (%port-has? object 1)))
(define (output-port? object) (and (port? object) (%port-has? object 2)))
(define (textual-port? object) (and (port? object) (%port-has? object 4)))
(define (binary-port? object) (and (port? object) (%port-has? object 8)))
(define (input-port-open? port) (%port-has? port 17))
(define (output-port-open? port) (%port-has? port 18))

(define (close-input-port port)
  (if (input-port? port) (close-port port) (error "close-input-port: expected an input port, got" port)))
(define (close-output-port port)
  (if (output-port? port) (close-port port) (error "close-output-port: expected an output port, got" port)))

(define (%port-parameter number)
  (%parameter (lambda () (%current-port number)) (lambda (port) (%set-current-port! number port)) values))
(define current-input-port (%port-parameter 0))
(define current-output-port (%port-parameter 1))
(define current-error-port (%port-parameter 2))

(define (call-with-port port procedure)
  (let ((results (procedure port)))
    (close-port port)
    results))

(define (call-with-input-file path procedure) (call-with-port (open-input-file path) procedure))
(define (call-with-output-file path procedure) (call-with-port (open-output-file path) procedure))
(define (with-input-from-file path thunk)
  (call-with-input-file path (lambda (port) (parameterize ((current-input-port port)) (thunk)))))
(define (with-output-to-file path thunk)
  (call-with-output-file path (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

(define write-simple write)

(define read-bytevector!
  (case-lambda
    ((target) (read-bytevector! target (current-input-port)))
    ((target port) (read-bytevector! target port 0))
    ((target port start) (read-bytevector! target port start (bytevector-length target)))
    ((target port start end)
     (let ((bytes (read-bytevector (- end start) port)))
       (cond ((eof-object? bytes) bytes)
             (else (bytevector-copy! target start bytes)
                   (bytevector-length bytes)))))))
