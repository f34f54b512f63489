(define-syntax loaded-macro (syntax-rules () ((_ x) (list x x))))
