(define sides 4)
(define (perimeter side) (* sides side))
