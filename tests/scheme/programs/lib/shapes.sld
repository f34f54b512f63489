(define-library (lib shapes)
  (import (scheme base))
  (cond-expand (r7rs (export perimeter sides)))
  (include "shapes-body.scm"))
