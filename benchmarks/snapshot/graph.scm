;; Usage: graph.scm tree|chain COUNT FILE
;; Builds the same graph as graph.js and writes a snapshot of it. Prints the milliseconds that took, the KiB resident
;; before it, and the most during it.
(import (scheme base) (scheme file) (scheme process-context) (scheme read) (scheme time) (scheme write))

(define-record-type item (make-item left right other number) item?
  (left left set-left!) (right right set-right!) (other other set-other!) (number number))

;; Each item of the tree also refers to a random one.
(define (make-tree count)
  (let ((items (make-vector count #f)))
    (define (at index) (and (< index count) (vector-ref items index)))
    (do ((i 0 (+ i 1))) ((= i count)) (vector-set! items i (make-item #f #f #f i)))
    (do ((i 0 (+ i 1)) (seed 1 (modulo (* seed 48271) 2147483647))) ((= i count) (at 0))
      (set-left! (at i) (at (+ i i 1)))
      (set-right! (at i) (at (+ i i 2)))
      (set-other! (at i) (at (modulo seed count))))))

(define (make-chain count)
  (do ((i 0 (+ i 1)) (chain #f (make-item chain #f #f i))) ((= i count) chain)))

(define (status-kib field)
  (call-with-input-file "/proc/self/status"
    (lambda (port)
      (do ((line (read-line port) (read-line port)))
          ((string=? (string-copy line 0 (min 5 (string-length line))) field) (read (open-input-string (string-copy line 6))))))))

(define arguments (cdr (command-line)))
(define graph ((if (string=? (car arguments) "tree") make-tree make-chain) (string->number (cadr arguments))))
(gc)
(call-with-output-file "/proc/self/clear_refs" (lambda (port) (write 5 port)))  ; Resets the peak.
(define before (status-kib "VmRSS"))
(define start (current-jiffy))
(heap-snapshot (list-ref arguments 2))
(define ms (/ (* 1000.0 (- (current-jiffy) start)) (jiffies-per-second)))
(for-each display (list ms " " before " " (status-kib "VmHWM") "\n"))
