// Ports on files, strings and bytevectors. All carry bytes; text is UTF-8.
#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "builtins/builtins.h"
#include "text/printer.h"
#include "text/reader.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

constexpr std::size_t kFileBufferSize = 4096;
constexpr std::int64_t kTextIn = Port::kInput | Port::kTextual, kBytesIn = Port::kInput | Port::kBinary;
constexpr std::int64_t kTextOut = Port::kOutput | Port::kTextual, kBytesOut = Port::kOutput | Port::kBinary;

Port& any_port(Value value) { return *as<Port>(checked(value, is(value, Type::kPort), "a port")); }

Value make_port(Heap& heap, std::int64_t flags, Value buffer, Cursor cursor) {
  const Root kept(heap, buffer);
  auto* port = allocate<Port>(heap.mutator(), Type::kPort);
  *port = {port->header, kept, cursor, flags | Port::kOpen};
  return value_of(port);
}

Value make_file_port(Heap& heap, std::int64_t flags, std::FILE* file) {
  if ((flags & Port::kInput) == 0) return make_port(heap, flags, heap.sequence(Type::kBytevector, 0), {.file = file});
  auto* bytes = allocate_non_movable<Sequence>(heap.mutator(), Type::kBytevector, sizeof(Sequence) + kFileBufferSize);
  bytes->length = kFileBufferSize;
  const Root buffer(heap, value_of(bytes));
  auto* port = allocate_non_movable<Port>(heap.mutator(), Type::kPort, sizeof(Port));
  *port = {port->header, buffer, {.file = file, .reader = heap.mutator()}, flags | Port::kOpen};
  return value_of(port);
}

// The current input (0), output (1) or error (2) port. Each is made on first use.
Root& current_port(Machine& m, std::size_t number) {
  Root& port = *std::array{&m.current_input, &m.current_output, &m.current_error}.at(number);
  if (port == kFalse) {
    port = make_file_port(m.heap, (number == 0 ? kTextIn : kTextOut) | Port::kBinary,
                          std::array{stdin, stdout, stderr}.at(number));
  }
  return port;
}

// The optional argument `a[index]`, or else the current port. May allocate.
Value port_arg(Machine& m, Arguments a, std::size_t index, std::int64_t flags) {
  const bool is_input = (flags & Port::kInput) != 0;
  const Value port = index < a.size() ? a[index] : current_port(m, is_input ? 0 : 1);
  if ((any_port(port).flags & flags) != flags) {
    const std::string kind = (flags & Port::kBinary) != 0 ? "a binary " : "a textual ";
    fail_expecting((kind + (is_input ? "input port" : "output port")).c_str(), port);
  }
  if ((any_port(port).flags & Port::kOpen) == 0) fail("the port is closed");
  return port;
}

Input input_arg(Machine& m, Arguments a, std::size_t index, std::int64_t flags) {
  Port& port = *as<Port>(port_arg(m, a, index, flags));
  return {elements<char>(port.buffer), port.cursor};
}

// `bytes` must lie outside the heap.
Value put(Machine& m, Arguments a, std::size_t index, std::int64_t flags, std::string_view bytes) {
  const Root port(m.heap, port_arg(m, a, index, flags));
  if (std::FILE* file = as<Port>(port)->cursor.file) {
    if (file == stderr) std::fflush(stdout);
    if (std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) fail_on_file("cannot write");
    return kUnspecified;
  }
  const std::size_t used = as<Port>(port)->cursor.end;
  if (used + bytes.size() > bytes_of(as<Port>(port)->buffer).size()) {
    const Value larger = m.heap.sequence(Type::kBytevector, 2 * used + bytes.size());
    bytes_of(as<Port>(port)->buffer).copy(elements<char>(larger).data(), used);
    m.heap.store(port, as<Port>(port)->buffer, larger);
  }
  as<Port>(port)->cursor.end += bytes.copy(elements<char>(as<Port>(port)->buffer).data() + used, bytes.size());
  return kUnspecified;
}

template <Style style>
Value write(Machine& m, Arguments a) {
  return put(m, a, 1, kTextOut, print(a[0], style));
}

std::atomic<bool> closing_has_failed = false;  // Tally's idle timer may be the thread that closes a file.

void close_dropped(void* file) {
  if (std::fclose(static_cast<std::FILE*>(file)) != 0) closing_has_failed = true;
}

// A finalizer would close the file of a port that a guardian has saved. A tie lasts until the port is really gone.
template <std::int64_t flags>
Value open_on_file(Machine& m, Arguments a) {
  constexpr bool kIsInput = (flags & Port::kInput) != 0;
  constexpr std::size_t kLibraryBytes = sizeof(std::FILE) + (kIsInput ? 0 : kFileBufferSize);
  File file = open_file(m.heap, encode_utf8(string_arg(a[0])), kIsInput ? "rb" : "wb");
  const Root port(m.heap, make_file_port(m.heap, flags, file.get()));
  tally_external* tie = m.heap.collecting_if_refused(
      [&] { return tally_external_tie(m.heap.mutator(), as<Port>(port), kLibraryBytes, close_dropped, file.get()); });
  as<Port>(port)->tie = tie;
  as<Port>(port)->cursor.file = file.release();
  if (flags == kTextIn) Input(elements<char>(as<Port>(port)->buffer), as<Port>(port)->cursor).accept(U'\uFEFF');
  return port;
}

Value open_on_bytes(Heap& heap, std::int64_t flags, const std::string& bytes) {
  return make_port(heap, flags, heap.bytes(Type::kBytevector, bytes), {.end = bytes.size()});
}

std::string written_to(Value value) {
  const Port& port = any_port(value);
  checked(value, (port.flags & Port::kOutput) != 0 && port.cursor.file == nullptr, "an output port in memory");
  return std::string(bytes_of(port.buffer).substr(0, port.cursor.end));
}

Value close(Machine& m, Arguments a) {
  Port& port = any_port(a[0]);
  port.flags &= ~Port::kOpen;
  tally_external_untie(m.heap.mutator(), std::exchange(port.tie, nullptr));
  std::FILE* file = std::exchange(port.cursor.file, nullptr);
  if (file != nullptr && file != stdin && file != stdout && file != stderr && std::fclose(file) != 0)
    fail_on_file("cannot write");
  return kUnspecified;
}

Value char_or_eof(char32_t code) { return code == Input::kEnd ? kEof : character(code); }
Value byte_or_eof(char32_t byte) { return byte == Input::kEnd ? kEof : fixnum(byte); }

Value read_line(Machine& m, Arguments a) {
  Input in = input_arg(m, a, 0, kTextIn);
  if (in.peek() == Input::kEnd) return kEof;
  std::u32string line;
  char32_t code = in.next();
  for (; code != Input::kEnd && code != '\n' && code != '\r'; code = in.next()) line += code;
  if (code == '\r') in.accept('\n');
  return m.heap.string(line);
}

Value read_string(Machine& m, Arguments a) {
  Input in = input_arg(m, a, 1, kTextIn);
  std::u32string chars;
  while (chars.size() < count_arg(a[0]) && in.peek() != Input::kEnd) chars += in.next();
  return chars.empty() && a[0] != fixnum(0) ? kEof : m.heap.string(chars);
}

Value read_bytevector(Machine& m, Arguments a) {
  Input in = input_arg(m, a, 1, kBytesIn);
  std::string bytes;
  while (bytes.size() < count_arg(a[0]) && in.peek_byte() != Input::kEnd) bytes += static_cast<char>(in.next_byte());
  return bytes.empty() && a[0] != fixnum(0) ? kEof : m.heap.bytes(Type::kBytevector, bytes);
}

Value set_current_port(Machine& m, Arguments a) {
  Root& port = current_port(m, count_arg(a[0]));
  return port = checked(a[1], is(a[1], Type::kPort), "a port");
}

Value read_value(Machine& m, Arguments a) {
  Arena arena(m.heap);
  const Arena::NoCollection input_stays_put(arena);
  const Syntax* datum = read_datum(input_arg(m, a, 0, kTextIn), arena, 0);
  return datum == nullptr ? kEof : to_value(m.heap, datum);
}

Value write_string(Machine& m, Arguments a) {
  const auto [start, count] = range_args(a, 2, string_arg(a[0]).size());
  return put(m, a, 1, kTextOut, encode_utf8(chars_of(a[0]).substr(start, count)));
}

Value write_bytevector(Machine& m, Arguments a) {
  const auto [start, count] = range_args(a, 2, bytes_of(bytevector_arg(a[0])).size());
  return put(m, a, 1, kBytesOut, std::string(bytes_of(a[0]).substr(start, count)));
}

Value flush_output_port(Machine& m, Arguments a) {
  std::FILE* file = as<Port>(port_arg(m, a, 0, Port::kOutput))->cursor.file;
  if (file != nullptr && std::fflush(file) != 0) fail_on_file("cannot write");
  return kUnspecified;
}

constexpr auto kPortPrimitives = std::to_array<Primitive>({
    {"%current-port", 1, 1, RETURNING(current_port(m, count_arg(a[0])))},
    {"%set-current-port!", 2, 2, set_current_port},
    {"%port-has?", 2, 2, RETURNING(boolean((any_port(a[0]).flags & fixnum_of(a[1])) == fixnum_of(a[1])))},
    {"open-input-file", 1, 1, open_on_file<kTextIn>},
    {"open-output-file", 1, 1, open_on_file<kTextOut>},
    {"open-binary-input-file", 1, 1, open_on_file<kBytesIn>},
    {"open-binary-output-file", 1, 1, open_on_file<kBytesOut>},
    {"open-input-string", 1, 1, RETURNING(open_on_bytes(m.heap, kTextIn, encode_utf8(string_arg(a[0]))))},
    {"open-input-bytevector", 1, 1,
     RETURNING(open_on_bytes(m.heap, kBytesIn, std::string(bytes_of(bytevector_arg(a[0])))))},
    {"open-output-string", 0, 0, RETURNING(open_on_bytes(m.heap, kTextOut, ""))},
    {"open-output-bytevector", 0, 0, RETURNING(open_on_bytes(m.heap, kBytesOut, ""))},
    {"get-output-string", 1, 1, RETURNING(m.heap.string(decode_utf8(written_to(a[0]))))},
    {"get-output-bytevector", 1, 1, RETURNING(m.heap.bytes(Type::kBytevector, written_to(a[0])))},
    {"close-port", 1, 1, close},
    {"eof-object", 0, 0, RETURNING(kEof)},
    {"eof-object?", 1, 1, RETURNING(boolean(a[0] == kEof))},
    {"read-char", 0, 1, RETURNING(char_or_eof(input_arg(m, a, 0, kTextIn).next()))},
    {"peek-char", 0, 1, RETURNING(char_or_eof(input_arg(m, a, 0, kTextIn).peek()))},
    {"char-ready?", 0, 1, RETURNING(boolean(input_arg(m, a, 0, kTextIn).is_ready()))},
    {"read-u8", 0, 1, RETURNING(byte_or_eof(input_arg(m, a, 0, kBytesIn).next_byte()))},
    {"peek-u8", 0, 1, RETURNING(byte_or_eof(input_arg(m, a, 0, kBytesIn).peek_byte()))},
    {"u8-ready?", 0, 1, RETURNING(boolean(input_arg(m, a, 0, kBytesIn).is_ready()))},
    {"read-line", 0, 1, read_line},
    {"read-string", 1, 2, read_string},
    {"read-bytevector", 1, 2, read_bytevector},
    {"read", 0, 1, read_value},
    {"display", 1, 2, write<Style::kDisplay>},
    {"write", 1, 2, write<Style::kWrite>},
    {"write-shared", 1, 2, write<Style::kWriteShared>},
    {"newline", 0, 1, RETURNING(put(m, a, 0, kTextOut, "\n"))},
    {"write-char", 1, 2, RETURNING(put(m, a, 1, kTextOut, encode_utf8(std::u32string(1, char_arg(a[0])))))},
    {"write-u8", 1, 2, RETURNING(put(m, a, 1, kBytesOut, std::string(1, static_cast<char>(byte_arg(a[0])))))},
    {"write-string", 1, 4, write_string},
    {"write-bytevector", 1, 4, write_bytevector},
    {"flush-output-port", 0, 1, flush_output_port},
});

}  // namespace

bool flush_all_ports() { return std::fflush(nullptr) == 0 && !closing_has_failed; }

Primitives port_primitives() { return kPortPrimitives; }

}  // namespace scheme
