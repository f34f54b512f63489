// A bad program ends with status 1 and one line that gives the file, the line and the cause.
#include <gtest/gtest.h>

#include <initializer_list>
#include <utility>

#include "scheme/run_scheme.h"

namespace tally::test {
namespace {

// Each source follows a first line that prints, so `printed` shows whether the program got to run.
void expect_errors(const char* printed, std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [source, message] : cases) {
    EXPECT_EQ(run_source(std::string("(display 1)\n") + source),
              (Outcome{1, printed, std::string("p.scm:") + message + "\n"}))
        << source;
  }
}

TEST(SchemeErrors, WhileRunning) {
  expect_errors(
      "1", {
               {"(define (f x)\n (car x))\n(f 5)", "3: error: car: expected a pair, got 5"},
               {"(+ 1\n nope)", "3: error: unbound variable: nope"},
               {"(nope 1)", "2: error: unbound variable: nope"},
               {"(set! nope 1)", "2: error: unbound variable: nope"},
               {"(f 1)\n(define (f x) x)", "2: error: unbound variable: f"},
               {"(define (f x) x)\n(define (g)\n (f 1 2))\n(g)",
                "4: error: f: wrong number of arguments: expected 1, got 2"},
               {"(cons 1)", "2: error: cons: wrong number of arguments: expected 2, got 1"},
               {"(\"text\" 1)", "2: error: not a procedure: \"text\""},
               {"(vector-ref (vector 1) 1)", "2: error: vector-ref: index out of range: 1"},
               {"(* 4611686018427387903 2)", "2: error: *: integer overflow: exact integers have 63 bits"},
               {"(define (f)\n (error \"no luck:\" \"a\" '(b)))\n(f)", "3: error: no luck: \"a\" (b)"},
               {"(guard (e ((string? e) 0))\n (raise 'boom))", "3: error: uncaught exception: boom"},
               {"(guard (e ((string? e) 0))\n (cdr 0))", "3: error: cdr: expected a pair, got 0"},
               {"(define (f items)\n (map car items))\n(f '(1))", "3: error: car: expected a pair, got 1"},
               {"(define-record-type p (make) p? (x x))\n(x 5)", "3: error: expected a record of type p, got 5"},
               {"(define-syntax m (syntax-rules () ((_ a) (car a))))\n(m 0)", "3: error: car: expected a pair, got 0"},
               {"(eval '(car 0) (environment '(scheme base)))", "2: error: car: expected a pair, got 0"},
               {"(error \"\\x1b;[2J\")", "2: error: ?[2J"},
               {"(error \"\\x9b;2J\\x7f;\")", "2: error: ?2J?"},
           });
}

// Cut short at the null, each of these names would be the program's own.
TEST(SchemeErrors, AFileNameWithANullIsRefused) {
  for (const std::string procedure : {"delete-file", "file-exists?", "open-output-file", "open-input-file",
                                      "heap-snapshot", "trace-start", "memory-dump"}) {
    EXPECT_EQ(run_source("(" + procedure + R"( "p.scm\x0;.bak"))"),
              (Outcome{1, "", "p.scm:1: error: " + procedure + ": a file's name cannot have a null character\n"}));
  }
}

TEST(SchemeErrors, WhileExpanding) {
  expect_errors(
      "1", {
               {"(if)", "2: error: bad syntax: expected (if test consequent [alternative])"},
               {"(let ((x)) x)", "2: error: bad syntax: expected (let [name] ((variable value) ...) body ...)"},
               {"(lambda (x x) x)", "2: error: x is bound twice"},
               {"(lambda (1) 1)", "2: error: bad syntax: a variable's name must be an identifier"},
               {"(list (define x 1))", "2: error: bad syntax: define is not allowed in an expression"},
               {"(list if)", "2: error: if is syntax, not a variable"},
               {"(list . 1)", "2: error: bad syntax: expected (procedure argument ...)"},
               {"(do 5)", "2: error: bad syntax: no rule of do fits this use"},
               {"(define-syntax m (syntax-rules () ((_ a ...) a)))\n(m 1)",
                "3: error: missing ellipsis after a in a template"},
               {"(define-syntax m (syntax-rules () ((_ a) (syntax-error \"not\" a))))\n(m (1))", "3: error: not (1)"},
               {"(import (no such))", "2: error: library not found: no definition, and no file no/such.sld"},
               {"(import (only (scheme base) nope))", "2: error: the library does not export nope"},
               {"(define-library (a) (export x))", "2: error: the library exports x, which it does not define"},
               {"(include \"absent.scm\")", "2: error: cannot open absent.scm: No such file or directory"},
           });
}

TEST(SchemeErrors, WhileReading) {
  expect_errors(
      "", {
              {"(define (f)\n (list 1)\n", "2: error: missing closing parenthesis for the list that starts here"},
              {"\n)", "3: error: unexpected closing parenthesis"},
              {"\"open\n\n", "2: error: missing closing quote for the text that starts here"},
              {"#| open\n", "2: error: missing |# for the comment that starts here"},
              {"'(1 . 2 3)", "2: error: misplaced dot"},
              {"#\\nonsense", "2: error: unknown character: #\\nonsense"},
              {"#u8(256)", "2: error: a bytevector holds only integers from 0 to 255"},
              {"#what", "2: error: unknown syntax: #what"},
              {"99999999999999999999", "2: error: integer overflow: exact integers have 63 bits: 99999999999999999999"},
              {"\x01\x02", "2: error: unexpected control character; source text must be UTF-8"},
          });
}

}  // namespace
}  // namespace tally::test
