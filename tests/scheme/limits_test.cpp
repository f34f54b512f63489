// Programs at the edges of memory, depth and size.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "scheme/run_scheme.h"

namespace tally::test {
namespace {

std::string repeat(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; i++) all += text;
  return all;
}

Outcome failure(const std::string& message) { return {1, "", "p.scm:1: error: " + message + "\n"}; }

TEST(SchemeLimits, RecursionGoesTenMillionDeep) {
  EXPECT_EQ(run_source("(define (depth n) (if (= n 0) 0 (+ 1 (depth (- n 1))))) (display (depth 10000000))"),
            (Outcome{0, "10000000"}));
}

TEST(SchemeLimits, RunawayRecursionCanBeCaught) {
  const std::string source =
      "(define (f a b c d) (+ 1 (f a b c d))) (display (guard (e (#t (error-object-message e))) (f 1 2 3 4)))";
  EXPECT_EQ(run_source(source, "--mem-limit=32M"), (Outcome{0, "out of memory"}));
  EXPECT_EQ(run_source(source, "--mem-limit=2G"),
            (Outcome{0, "stack overflow: recursion needs more than 1 GiB of frames"}));
}

TEST(SchemeLimits, TheReportShowsTheVmsOwnMemory) {
  const std::string report = run_source("(display 1)", "--mem-stats=json").err;
  for (const char* space : {"compiler", "frames", "internal"}) {
    const nlohmann::json usage = nlohmann::json::parse(report).at("spaces").at(space);
    EXPECT_GT(usage.at("peak_bytes"), 4000) << space;
    EXPECT_EQ(usage.at("footprint_bytes"), 0) << space;
  }
}

TEST(SchemeLimits, TheCompilerAndTheStackTakeRoomFromGarbageAndMeetTheLimit) {
  EXPECT_EQ(run_source(R"(
    (define (litter) (guard (e (#t #f)) (let loop ((all '())) (loop (cons 0 all)))))
    (define ones (make-list 10000 1))
    (define-syntax grow (syntax-rules () ((_ a ...) (grow 1 a ...))))
    (litter)
    (display (eval (cons '+ ones) (interaction-environment)))
    (litter)
    (display (apply + (append ones ones ones ones)))
    (display (guard (e (#t (out-of-memory-error? e))) (eval '(grow) (interaction-environment))))
    (display (eval '(+ 1 2) (interaction-environment))))",
                       "--mem-limit=12M --gc-verify"),
            (Outcome{0, "1000040000#t3"}));
}

TEST(SchemeLimits, TailCallsTakeNoSpace) {
  EXPECT_EQ(run_source(R"(
    (define (a n) (cond ((= n 0) 'done) ((- n 1) => b)))
    (define (b n) (and #t (or #f (when #t (case n ((-1) 0) (else (apply c (list n))))))))
    (define (c n) (call/cc (lambda (k) (call-with-values (lambda () n) d))))
    (define (d n) (let-values (((m) n)) (do () (#t (a m)))))
    (define (chain n) (if (= n 0) (delay 'forced) (delay-force (chain (- n 1)))))
    (display (list (a 500000) (force (chain 500000)))))",
                       "--mem-limit=8M"),
            (Outcome{0, "(done forced)"}));
}

TEST(SchemeLimits, TheProgramCarriesOnAfterRunningOutOfMemory) {
  const std::string fill = "(define (fill make) (let loop ((all '())) (loop (cons (make) all))))";
  EXPECT_EQ(run_source(fill + R"(
    (do ((round 0 (+ round 1))) ((= round 5))
      (for-each (lambda (make) (display (guard (e ((out-of-memory-error? e) round)) (fill make))))
                (list list (lambda () (make-vector 50000 0)) (lambda () (make-string 100)))))
    (display (length (make-list 100000 0))))",
                       "--mem-limit=8M"),
            (Outcome{0, "000111222333444100000"}));
  EXPECT_EQ(run_source(fill + "(fill list)", "--mem-limit=8M"), failure("out of memory"));
}

TEST(SchemeLimits, AHandlerHasRoomWhileTheHeapIsStillFull) {
  EXPECT_EQ(run_source(R"(
    (define all '())
    (do ((round 0 (+ round 1))) ((= round 3))
      (guard (e (#t (display (error-object-message e)) (set! all '())))
        (let loop () (set! all (cons 0 all)) (loop)))))",
                       "--mem-limit=8M"),
            (Outcome{0, repeat("out of memory", 3)}));
}

TEST(SchemeLimits, DataMayBeDeepOrLong) {
  EXPECT_EQ(run_source(R"(
    (define (nest n) (do ((i 0 (+ i 1)) (data '() (if (odd? i) (list data) (vector data)))) ((= i n) data)))
    (define out (open-output-string))
    (write (nest 200000) out)
    (display (list (equal? (nest 1000000) (nest 1000000)) (string-length (get-output-string out))
                   (apply + (map abs (read))))))",
                       "", std::string("(").append(repeat("-1 ", 300000)).append(")")),
            (Outcome{0, "(#t 500002 300000)"}));
}

TEST(SchemeLimits, NestingIsLimited) {
  const auto nested = [](int depth) { return repeat("(- ", depth).append("1").append(repeat(")", depth)); };
  EXPECT_EQ(run_source("(display " + nested(9990).append(")")), (Outcome{0, "1"}));
  EXPECT_EQ(run_source(nested(200000)), failure("data is nested more than 10000 deep"));
  EXPECT_EQ(run_source("(display (guard (e (#t (read-error? e))) (read)))", "", repeat("'", 200000)),
            (Outcome{0, "#t"}));
  EXPECT_EQ(run_source("(define-syntax m (syntax-rules () ((_) (- (m))))) (m)"),
            failure("code is nested more than 10000 deep"));
}

TEST(SchemeLimits, CodeSizeIsLimited) {
  EXPECT_EQ(run_source("(display (length (list" + repeat(" 1", 60000) + ")))"), (Outcome{0, "60000"}));
  EXPECT_EQ(run_source("(list" + repeat(" 1", 70000) + ")"),
            failure("procedure is too large: it may have 65000 variables and arguments at once"));
  EXPECT_EQ(run_source("(define-syntax m (syntax-rules () ((_ a ...) (m 1 a ...)))) (m)"),
            failure("macro expansion is too large, or does not end"));
  EXPECT_EQ(run_source("(eval '#0=(list . #0#) (interaction-environment))"),
            failure("eval: the expression is circular, too deep or too large"));
}

TEST(SchemeLimits, EvaluatedCodeIsCollected) {
  EXPECT_EQ(run_source("(display (do ((i 0 (+ i 1)) (sum 0 (eval `((lambda (x) (+ x ,i)) ,sum)))) ((= i 40000) sum)))",
                       "--mem-limit=8M"),
            (Outcome{0, "799980000"}));
}

}  // namespace
}  // namespace tally::test
