// The prelude's hooks into the machine and the compiler, and the process around them.
#include <unistd.h>

#include <array>
#include <chrono>

#include "builtins/builtins.h"
#include "compiler/compiler.h"
#include "text/input.h"
#include "text/printer.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

const ErrorObject& error_arg(Value value) {
  return *as<ErrorObject>(checked(value, is(value, Type::kError), "an error object"));
}

template <ErrorKind kind>
Value is_error_of(Machine& /*m*/, Arguments a) {
  return boolean(is(a[0], Type::kError) && error_arg(a[0]).kind == kind);
}

Value report_uncaught(Machine& m, Arguments a) {
  if (!is(a[0], Type::kError)) {
    report_error(m, m.stack.program_location(), "uncaught exception: " + print_briefly(a[0]));
    throw Exit{1};
  }
  constexpr std::size_t kLongestMessage = 4000;
  const ErrorObject& error = error_arg(a[0]);
  std::string message = print(error.message, Style::kDisplay, kLongestMessage);
  for (Value rest = error.irritants; is_pair(rest) && message.size() < kLongestMessage; rest = cdr(rest)) {
    message.append(" ").append(print_briefly(car(rest)));
  }
  report_error(m, error.where, message);
  throw Exit{1};
}

Value list_of_strings(Heap& heap, const auto& texts) {
  ListBuilder list(heap);
  for (const auto& text : texts) list.add(heap.string(decode_utf8(text)));
  return list.finish();
}

Value environment_entries(Machine& m, Arguments /*a*/) {
  ListBuilder list(m.heap);
  for (char** entry = environ; *entry != nullptr; entry++) {
    const std::u32string text = decode_utf8(*entry);
    const std::size_t equals = text.find('=');
    const Root name(m.heap, m.heap.string(text.substr(0, equals)));
    const Value value = m.heap.string(text.substr(equals + 1));
    list.add(m.heap.cons(name, value));
  }
  return list.finish();
}

template <class Unit, class Clock>
auto now() {
  return std::chrono::duration_cast<Unit>(Clock::now().time_since_epoch()).count();
}

std::string path_arg(Value value) { return checked_path(encode_utf8(string_arg(value))); }

Value resume(Machine& m, Arguments a) {
  const Value result = a[1];
  m.stack.resume(a[0]);
  return result;
}

Value make_error(Machine& m, Arguments a) {
  const bool has_cause = a.size() > 2 && is(a[2], Type::kError);
  return m.heap.error(ErrorKind::kGeneral, a[0], a[1], has_cause ? error_arg(a[2]).where : m.stack.program_location());
}

Value collect(Machine& m, Arguments /*a*/) {
  tally_collect(m.heap.mutator(), TALLY_COLLECT_FULL);
  return kUnspecified;
}

Value emergency_exit(Machine& /*m*/, Arguments a) {
  const Value status = a.empty() ? kTrue : a[0];
  throw Exit{is_fixnum(status) ? static_cast<int>(fixnum_of(status) & 0xFF) : static_cast<int>(status == kFalse)};
}

Value delete_file(Machine& /*m*/, Arguments a) {
  if (unlink(path_arg(a[0]).c_str()) != 0) fail_on_file("cannot delete " + path_arg(a[0]));
  return kUnspecified;
}

constexpr auto kSystemPrimitives = std::to_array<Primitive>({
    {"values", 0, kVariadic, RETURNING(a.size() == 1 ? a[0] : m.heap.object(Type::kValues, a))},
    {"%case-lambda", 0, kVariadic, RETURNING(m.heap.object(Type::kCaseLambda, a))},
    {"%apply", 2, 2, nullptr},  // These two exist only as instructions, in tail position.
    {"%apply-values", 2, 2, nullptr},
    {"%capture", 0, 0, RETURNING(m.stack.capture())},
    {"%resume", 2, 2, resume},
    {"%on-error!", 1, 1, RETURNING(m.raise = a[0])},
    {"%uncaught", 1, 1, report_uncaught},
    {"%make-error", 2, 3, make_error},
    {"error-object-message", 1, 1, RETURNING(error_arg(a[0]).message)},
    {"error-object-irritants", 1, 1, RETURNING(error_arg(a[0]).irritants)},
    {"read-error?", 1, 1, is_error_of<ErrorKind::kRead>},
    {"file-error?", 1, 1, is_error_of<ErrorKind::kFile>},
    {"out-of-memory-error?", 1, 1, is_error_of<ErrorKind::kOutOfMemory>},
    {"%compile", 2, 2, RETURNING(m.compiler->compile_expression(a[0], a[1]))},
    {"%open-source", 2, 2, RETURNING(fixnum(m.compiler->open(path_arg(a[0]), a[1])))},
    {"%compile-next", 1, 1, RETURNING(m.compiler->compile_next(count_arg(a[0])))},
    {"gc", 0, 0, collect},
    {"emergency-exit", 0, 1, emergency_exit},
    {"command-line", 0, 0, RETURNING(list_of_strings(m.heap, m.command_line))},
    {"%features", 0, 0, RETURNING(list_of_strings(m.heap, kFeatures))},
    {"get-environment-variables", 0, 0, environment_entries},
    {"current-jiffy", 0, 0, RETURNING(fixnum(now<std::chrono::microseconds, std::chrono::steady_clock>()))},
    {"jiffies-per-second", 0, 0, RETURNING(fixnum(std::micro::den))},
    {"current-second", 0, 0, RETURNING(m.heap.flonum(now<std::chrono::duration<double>, std::chrono::system_clock>()))},
    {"file-exists?", 1, 1, RETURNING(boolean(access(path_arg(a[0]).c_str(), F_OK) == 0))},
    {"delete-file", 1, 1, delete_file},
});

}  // namespace

Primitives system_primitives() { return kSystemPrimitives; }

void report_error(const Machine& machine, Location where, std::string_view message) {
  std::string text = where.in_program() ? machine.files[where.file] + ":" + std::to_string(where.line) : "tally-scheme";
  std::u32string line = decode_utf8(text.append(": error: ").append(message).append("\n"));
  for (char32_t& code : line) {
    if (code != '\n' && code != '\t' && is_control(code)) code = '?';  // No terminal commands.
  }
  std::fflush(stdout);
  std::fputs(encode_utf8(line).c_str(), stderr);
}

}  // namespace scheme
