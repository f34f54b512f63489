;;; The derived forms of R7RS.
;;;
;;; The prelude is a set of definitions, in no order. Each starts a line, and is read and compiled when a program first
;;; needs it.

(define-syntax and
  (syntax-rules ()
    ((_) #t)
    ((_ test) test)
    ((_ test . rest) (if test (and . rest) #f))))

(define-syntax when
  (syntax-rules () ((_ test first . rest) (if test (let () first . rest)))))

(define-syntax unless
  (syntax-rules () ((_ test first . rest) (if (not test) (let () first . rest)))))

(define-syntax cond
  (syntax-rules (else =>)
    ((_) (if #f #f))
    ((_ (else first . rest)) (let () first . rest))
    ((_ (test => receiver) . clauses) (let ((value test)) (if value (receiver value) (cond . clauses))))
    ((_ (test) . clauses) (or test (cond . clauses)))
    ((_ (test . body) . clauses) (if test (let () . body) (cond . clauses)))))

(define-syntax case
  (syntax-rules () ((_ expression . clauses) (let ((key expression)) (%case key . clauses)))))

(define-syntax %case
  (syntax-rules (else =>)
    ((_ key) (if #f #f))
    ((_ key (else => receiver)) (receiver key))
    ((_ key (else . body)) (let () . body))
    ((_ key (data => receiver) . clauses) (%case key (data (receiver key)) . clauses))
    ((_ key ((datum ...) first . rest) . clauses)
     (if (or (eqv? key 'datum) ...) (let () first . rest) (%case key . clauses)))
    ((_ key clause . clauses) (syntax-error "bad syntax: expected ((datum ...) body ...) in case, got" clause))))

(define-syntax let*
  (syntax-rules ()
    ((_ () . body) (let () . body))
    ((_ (first . rest) . body) (let (first) (let* rest . body)))))

(define-syntax letrec*
  (syntax-rules () ((_ ((name value) ...) . body) (let () (define name value) ... (let () . body)))))

(define-syntax letrec
  (syntax-rules () ((_ ((name value) ...) . body) (letrec* ((name value) ...) . body))))

(define-syntax do
  (syntax-rules ()
    ((_ ((name start . step) ...) (test . result) command ...)
     (let loop ((name start) ...)
       (if test
           (begin . result)
           (let () command ... (loop (%do-step name . step) ...)))))))

(define-syntax %do-step
  (syntax-rules () ((_ name) name) ((_ name step) step)))

(define-syntax case-lambda
  (syntax-rules () ((_ (formals . body) ...) (%case-lambda (lambda formals . body) ...))))

;; Multiple values are one object, so they can wait in a variable.
(define-syntax let-values
  (syntax-rules ()
    ((_ () . body) (let () . body))
    ((_ ((formals expression) . rest) . body)
     (let ((results expression)) (let-values rest (%receive (lambda formals . body) results))))))

(define-syntax let*-values
  (syntax-rules ()
    ((_ () . body) (let () . body))
    ((_ (first . rest) . body) (let-values (first) (let*-values rest . body)))))

(define-syntax define-values
  (syntax-rules ()
    ((_ (name ...) expression) (%define-values (name ...) (name ...) (name ...) expression))
    ((_ (name ... . rest) expression) (%define-values (name ... rest) (name ... rest) (name ... . rest) expression))))

(define-syntax %define-values
  (syntax-rules ()
    ((_ (name ...) names formals expression)
     (begin (define results (%receive (lambda formals (vector #f . names)) expression))
            (define name (vector-ref results (%position name names))) ...))))

(define-syntax define-record-type
  (syntax-rules ()
    ((_ name constructor predicate (field . procedures) ...)
     (%define-record (field ...) ((field . procedures) ...) name constructor predicate))))

(define-syntax %define-record
  (syntax-rules ()
    ((_ fields ((field . procedures) ...) name constructor predicate)
     (begin (define type (%record #f 'name 'field ...))
            (define name type)
            (%define-constructor type fields constructor)
            (%define-predicate type predicate)
            (%define-field type (%position field fields) . procedures) ...))))

(define-syntax %define-constructor
  (syntax-rules ()
    ((_ type fields #f) (begin))
    ((_ type (field ...) (make . given)) (define (make . given) (%record type (%if-listed field given) ...)))
    ((_ type fields make) (%define-constructor type fields (make . fields)))))

(define-syntax %define-predicate
  (syntax-rules ()
    ((_ type #f) (begin))
    ((_ type predicate) (define (predicate object) (%record? object type)))))

(define-syntax %define-field
  (syntax-rules ()
    ((_ type index) (begin))
    ((_ type index get) (define (get record) (%record-ref record type index)))
    ((_ type index get set)
     (begin (%define-field type index get)
            (define (set record value) (%record-set! record type value index))))))

(define-syntax parameterize
  (syntax-rules ()
    ((_ ((parameter value) ...) . body) (%parameterize (lambda () . body) (%swapper parameter value) ...))))

(define-syntax guard
  (syntax-rules (else)
    ((_ (name clause ... (else . last)) . body)
     (%guard (lambda () . body) (lambda (name decline) (cond clause ... (else . last)))))
    ((_ (name clause ...) . body)
     (%guard (lambda () . body) (lambda (name decline) (cond clause ... (else (decline))))))))

(define-syntax delay-force
  (syntax-rules () ((_ expression) (%record %promise (cons #f (lambda () expression))))))

(define-syntax delay
  (syntax-rules () ((_ expression) (delay-force (%record %promise (cons #t expression))))))

;; The second operand has an element for each quasiquote that encloses the template, but for the outermost.
(define-syntax quasiquote
  (syntax-rules () ((_ template) (%quasi template ()))))

(define-syntax %quasi
  (syntax-rules (quasiquote unquote unquote-splicing)
    ((_ (unquote expression) ()) expression)
    ((_ ((unquote-splicing expression)) ()) expression)
    ((_ ((unquote-splicing expression) . rest) ()) (append expression (%quasi rest ())))
    ((_ (unquote inner) (level . levels)) (cons 'unquote (%quasi (inner) levels)))
    ((_ (unquote-splicing inner) (level . levels)) (cons 'unquote-splicing (%quasi (inner) levels)))
    ((_ (quasiquote inner) levels) (cons 'quasiquote (%quasi (inner) (#t . levels))))
    ((_ (first . rest) levels) (cons (%quasi first levels) (%quasi rest levels)))
    ((_ #(element ...) levels) (list->vector (%quasi (element ...) levels)))
    ((_ datum levels) 'datum)))
