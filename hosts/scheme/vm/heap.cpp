#include "vm/heap.h"

#include <algorithm>
#include <array>
#include <utility>

#include "vm/bytecode.h"
#include "vm/hash_table.h"
#include "vm/port.h"

namespace scheme {
namespace {

constexpr std::size_t kFirstTableSize = 64;

// Code holds its constants inside its instructions. No bitmap can describe that, so it has a trace callback.
void trace_code(void* object, tally_visitor* visitor) {
  auto* code = static_cast<Code*>(object);
  tally_visit_value(visitor, &code->name);
  const std::size_t count = (tally_size_of(code) - sizeof(Code)) / sizeof(Instruction);
  for (Instruction& instruction : std::span(tail<Instruction>(code), count)) tally_visit_value(visitor, &instruction.x);
}

constexpr tally_type_info all_values(const char* name) { return {.name = name, .tail_values = sizeof(tally_header)}; }

// A weak box is an ephemeron too, because a plain weak reference would lose an object that a guardian saves.
constexpr tally_type_info ephemeron(const char* name) {
  return {.name = name,
          .values = TALLY_REF(Ephemeron, key) | TALLY_REF(Ephemeron, datum),
          .weak = TALLY_REF(Ephemeron, key),
          .dependents = TALLY_REF(Ephemeron, datum),
          .cleared_value = bits(kUndefined)};
}

// In the order of `Type`. The names appear in `--mem-stats`.
constexpr std::array kTypes = {
    tally_type_info{.name = "pair", .values = TALLY_REF(Pair, car) | TALLY_REF(Pair, cdr)},
    tally_type_info{.name = "flonum"},
    all_values("vector"),
    tally_type_info{.name = "string"},
    tally_type_info{.name = "bytevector"},
    tally_type_info{.name = "symbol"},
    all_values("closure"),
    all_values("case-lambda"),
    all_values("primitive"),
    all_values("record"),
    all_values("values"),
    all_values("box"),
    tally_type_info{.name = "error", .values = TALLY_REF(ErrorObject, message) | TALLY_REF(ErrorObject, irritants)},
    tally_type_info{.name = "port", .values = TALLY_REF(Port, buffer)},
    tally_type_info{.name = "bytecode", .trace = trace_code},
    all_values("stack-segment"),
    all_values("continuation"),
    tally_type_info{.name = "hash-table",
                    .values = TALLY_REF(HashTable, entries) | TALLY_REF(HashTable, chains) |
                              TALLY_REF(HashTable, same_procedure) | TALLY_REF(HashTable, hash_procedure) |
                              TALLY_REF(HashTable, custom_hash)},
    all_values("hash-entries"),
    tally_type_info{.name = "hash-chains"},
    ephemeron("ephemeron"),
    ephemeron("weak-box"),
    all_values("guardian-ticket"),
};
static_assert(kTypes.size() == std::to_underlying(Type::kTicket));

tally_mutator* attach(tally_heap* heap) {
  if (tally_encoding_set(heap, &kEncoding) != TALLY_OK) fail(tally_last_error());
  for (const tally_type_info& type : kTypes) {
    if (tally_type_register(heap, &type) == 0) fail(tally_last_error());
  }
  tally_mutator* mutator = tally_attach(heap);
  if (mutator == nullptr) fail(tally_last_error());
  return mutator;
}

}  // namespace

void fail_out_of_memory() { throw Failure{.message = "out of memory", .kind = ErrorKind::kOutOfMemory}; }

Heap::Heap(tally_heap* heap)
    : mutator_(attach(heap)), tables_{heap, heap, heap, heap}, symbols_(*this), retained_(*this, kNil) {
  retained_ = filled(Type::kVector, kFirstTableSize, kFalse);
}

Value Heap::filled(Type type, std::size_t count, Value fill) {
  const Root kept(*this, fill);
  auto* object = allocate<tally_header>(mutator_, type, tally_array_size(sizeof(tally_header), count, sizeof(Value)));
  std::fill_n(tail<Value>(object), count, Value{kept});
  return value_of(object);
}

Value Heap::object(Type type, std::span<const Value> values) {
  auto* object = allocate<tally_header>(mutator_, type, sizeof(tally_header) + values.size_bytes());
  auto* next = tail<Value>(object);
  for (const Value value : values) *next++ = value;
  return value_of(object);
}

Value Heap::list(std::span<const Value> values, Value end) {
  Root list(*this, end);
  for (std::size_t i = values.size(); i-- > 0;) list = cons_rooted(mutator_, values[i], list);
  return list;
}

Value Heap::box(Value value, Value name) {
  const Root kept(*this, value);
  const Value box = filled(Type::kBox, 2, name);
  as<Box>(box)->value = kept;
  return box;
}

Value Heap::error(ErrorKind kind, Value message, Value irritants, Location where) {
  const Root kept_message(*this, message);
  const Root kept_irritants(*this, irritants);
  auto* error = allocate<ErrorObject>(mutator_, Type::kError);
  *error = {error->header, kept_message, kept_irritants, where, kind};
  return value_of(error);
}

Value Heap::sequence(Type type, std::size_t length) {
  const std::size_t size = tally_array_size(sizeof(Sequence), length, type == Type::kString ? sizeof(char32_t) : 1);
  auto* sequence = static_cast<Sequence*>(tally_alloc(mutator_, static_cast<tally_type>(type), size));
  if (sequence == nullptr) fail_out_of_memory();
  sequence->length = length;
  return value_of(sequence);
}

Value Heap::string(std::u32string_view chars) {
  const Value string = sequence(Type::kString, chars.size());
  std::ranges::copy(chars, elements<char32_t>(string).data());
  return string;
}

Value Heap::bytes(Type type, std::string_view bytes) {
  const Value object = sequence(type, bytes.size());
  std::ranges::copy(bytes, elements<char>(object).data());
  return object;
}

std::size_t Heap::retain(Value value) {
  const Root kept(*this, value);
  if (retained_count_ == slots(retained_).size()) {
    void* larger =
        tally_resize(mutator_, as<void>(retained_), sizeof(tally_header) + 2 * slots(retained_).size_bytes());
    if (larger == nullptr) fail_out_of_memory();
    retained_ = value_of(larger);
  }
  store(retained_, slot(retained_, retained_count_), kept);
  return retained_count_++;
}

std::int64_t list_length(Value list) {
  std::int64_t length = 0;
  for (Value landmark = kNil; is_pair(list); list = cdr(list)) {
    if (list == landmark) return -1;
    length++;
    if ((length & (length - 1)) == 0) landmark = list;  // Brent's cycle test.
  }
  return list == kNil ? length : -1;
}

}  // namespace scheme
