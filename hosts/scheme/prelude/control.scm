;;; Continuations, exceptions, parameters, promises and evaluation.

(define apply
  (case-lambda
    ((procedure arguments) (%apply procedure arguments))
    ((procedure first second . rest)
     (%apply procedure (let splice ((head first) (tail (cons second rest)))
                         (if (null? tail) head (cons head (splice (car tail) (cdr tail)))))))))

(define (%receive consumer results) (%apply-values consumer results))
(define (call-with-values producer consumer) (%apply-values consumer (producer)))

;; The dynamic environment. Both lists are innermost first, and a wind is #(before after handlers depth).
(define %winds '())
(define %handlers (begin (%on-error! raise) '()))

(define (%depth winds) (if (null? winds) 0 (vector-ref (car winds) 3)))

(define (dynamic-wind before thunk after)
  (before)
  (set! %winds (cons (vector before after %handlers (+ (%depth %winds) 1)) %winds))
  (let ((results (thunk)))
    (set! %winds (cdr %winds))
    (after)
    results))

;; Leaves and enters extents until `target` is the current one.
(define (%rewind target)
  (cond ((eq? %winds target))
        ((< (%depth %winds) (%depth target))
         (%rewind (cdr target))
         (set! %handlers (vector-ref (car target) 2))
         ((vector-ref (car target) 0))
         (set! %winds target))
        (else
         (let ((wind (car %winds)))
           (set! %winds (cdr %winds))
           (set! %handlers (vector-ref wind 2))
           ((vector-ref wind 1))
           (%rewind target)))))

(define (call-with-current-continuation receiver)
  (let ((callers (%capture)) (winds %winds) (handlers %handlers))
    (define (continuation . results)
      (unless (eq? %winds winds) (%rewind winds))
      (set! %handlers handlers)
      (%resume callers (if (and (pair? results) (null? (cdr results))) (car results) (apply values results))))
    (receiver continuation)))

(define call/cc call-with-current-continuation)

(define (%with-handlers handlers thunk)
  (let ((outer %handlers))
    (set! %handlers handlers)
    (let ((results (thunk)))
      (set! %handlers outer)
      results)))

(define (with-exception-handler handler thunk)
  (unless (procedure? handler) (error "with-exception-handler: expected a procedure, got" handler))
  (%with-handlers (cons handler %handlers) thunk))

(define (raise-continuable condition)
  (if (null? %handlers)
      (%uncaught condition)
      (let ((handler (car %handlers)))
        (%with-handlers (cdr %handlers) (lambda () (handler condition))))))

(define (raise condition)
  (raise-continuable condition)
  (set! %handlers (cdr %handlers))
  (raise (%make-error "an exception handler returned from" (list condition) condition)))

(define (error message . irritants) (raise (%make-error message irritants)))

;; `clauses` runs outside the body's extent. If it declines, the condition is raised again where it first was.
(define (%guard body clauses)
  ((call/cc
    (lambda (leave)
      (let ((results
             (with-exception-handler
              (lambda (condition)
                ((call/cc
                  (lambda (go-back)
                    (leave (lambda ()
                             (clauses condition (lambda () (go-back (lambda () (raise-continuable condition)))))))))))
              body)))
        (lambda () results))))))

;; A parameter shows its converter and its setter only to the holder of this key.
(define %parameter-key (list 'parameter))

(define (%parameter get set convert)
  (case-lambda
    (() (get))
    ((key) (if (eq? key %parameter-key) (cons convert set) (error "a parameter takes no arguments, got" key)))))

(define (make-parameter initial . converter)
  (let* ((convert (if (null? converter) values (car converter)))
         (value (convert initial)))
    (%parameter (lambda () value) (lambda (new) (set! value new)) convert)))

;; Gives a procedure that exchanges the parameter's value for the other one.
(define (%swapper parameter given)
  (let* ((control (parameter %parameter-key))
         (other ((car control) given)))
    (lambda ()
      (let ((current (parameter)))
        ((cdr control) other)
        (set! other current)))))

(define (%parameterize body . swappers)
  (define (swap-in) (for-each (lambda (swap) (swap)) swappers))
  (define (swap-out) (for-each (lambda (swap) (swap)) (reverse swappers)))
  (dynamic-wind swap-in body swap-out))

;; A promise holds (#t . value) or (#f . thunk). Promises in a chain come to share that pair, so it needs no space.
(define %promise (%record #f 'promise))
(define (promise? object) (%record? object %promise))
(define (make-promise value) (if (promise? value) value (%record %promise (cons #t value))))

(define (force promise)
  (if (promise? promise)
      (let ((state (%record-ref promise %promise 1)))
        (if (car state)
            (cdr state)
            (let* ((next ((cdr state)))
                   (state (%record-ref promise %promise 1)))
              (unless (car state)
                (let ((next-state (%record-ref next %promise 1)))
                  (set-car! state (car next-state))
                  (set-cdr! state (cdr next-state))
                  (%record-set! next %promise state 1)))
              (force promise))))
      promise))

;; An environment holds its import sets, or #f for the program's own top level.
(define %environment (%record #f 'environment))
(define (environment . imports)
  ((%compile #t imports))
  (%record %environment imports))
(define (interaction-environment) (%record %environment #f))
(define (scheme-report-environment version) (environment '(scheme r5rs)))
(define null-environment scheme-report-environment)
(define (%imports optional) (and (pair? optional) (%record-ref (car optional) %environment 1)))

(define (eval expression . environment) ((%compile expression (%imports environment))))
(define (load path . environment) (%load path (%imports environment)))

(define (%load path imports)
  (let ((source (%open-source path imports)))
    (do ((unit (%compile-next source) (%compile-next source))) ((not unit))
      (unit))))

(define (exit . status)
  (%rewind '())
  (apply emergency-exit status))

(define (features) (map string->symbol (%features)))

(define (get-environment-variable name)
  (cond ((assoc name (get-environment-variables)) => cdr) (else #f)))
