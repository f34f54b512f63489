#include "vm/snapshot_names.h"

#include <array>
#include <charconv>
#include <tally/snapshot.hpp>

#include "vm/hash_table.h"
#include "vm/machine.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

using tally::add_to_name;

void add_symbol(tally_name* name, Value symbol, std::string_view otherwise = "") {
  add_to_name(name, is(symbol, Type::kSymbol) && !bytes_of(symbol).empty() ? bytes_of(symbol) : otherwise);
}

void add_chars(tally_name* name, std::u32string_view chars) {
  std::string bytes;  // One character at a time, so it never allocates.
  for (const char32_t code : chars) {
    bytes.clear();
    append_utf8(bytes, code);
    if (!add_to_name(name, bytes)) return;
  }
}

void add_flonum(tally_name* name, double number) {
  std::array<char, 32> text{};
  add_to_name(name, {text.data(), std::to_chars(text.begin(), text.end(), number).ptr});
}

bool holds_globals(const void* object, void* machine) {
  return static_cast<Machine*>(machine)->heap.retains_in(object);
}

tally_object_kind name_object(const void* object, tally_name* name, void* machine) {
  const Value value = value_of(object);
  switch (type_of(value)) {
    case Type::kString:
      add_chars(name, chars_of(value));
      return TALLY_OBJECT_STRING;
    case Type::kSymbol:
      add_symbol(name, value);
      return TALLY_OBJECT_SYMBOL;
    case Type::kFlonum:
      add_flonum(name, as<Flonum>(value)->number);
      return TALLY_OBJECT_NUMBER;
    case Type::kClosure:
      add_symbol(name, code_of(value)->name, "lambda");
      return TALLY_OBJECT_CLOSURE;
    case Type::kPrimitive:
      add_symbol(name, slot(value, 1));
      return TALLY_OBJECT_CLOSURE;
    case Type::kCode:
      add_symbol(name, as<Code>(value)->name, "lambda");
      return TALLY_OBJECT_CODE;
    case Type::kRecord:
      add_symbol(name, slot(value, 0) == kFalse ? kFalse : slot(slot(value, 0), 1), "record-type");
      break;
    default:
      if (holds_globals(object, machine)) add_to_name(name, "globals");
  }
  return TALLY_OBJECT_PLAIN;
}

// Of the words after the header, or empty.
std::string_view fixed_field(Type type, std::size_t index) {
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return index < names.size() ? names.begin()[index] : "";
  };
  switch (type) {
    case Type::kPair:
      return index == 0 ? "car" : "cdr";
    case Type::kBox:
      return among({"value", "name"});
    case Type::kClosure:
      return among({"code"});
    case Type::kCode:
      return among({"name"});
    case Type::kPrimitive:
      return among({"", "name"});
    case Type::kError:
      return among({"message", "irritants"});
    case Type::kPort:
      return among({"buffer"});
    case Type::kFrames:
    case Type::kContinuation:
      return among({"callers"});
    case Type::kHashTable:
      return among({"entries", "chains", "equivalence", "hash", "custom-hash"});
    case Type::kTicket:
      return among({"representative", "guardian", "next"});
    default:
      return "";
  }
}

void name_field(const void* object, std::size_t offset, const void* target, tally_name* name, void* /*machine*/) {
  const Value holder = value_of(object);
  const Type type = type_of(holder);
  const std::size_t index = offset / sizeof(Value) - 1;
  if (type == Type::kRecord) {
    const Value record_type = slot(holder, 0);
    if (record_type == kFalse) return add_symbol(name, kFalse, index == 1 ? "name" : "");
    return add_symbol(name, index + 1 < slots(record_type).size() && index != 0 ? slot(record_type, index + 1) : kFalse,
                      index == 0 ? "(type)" : "");
  }
  if (type == Type::kHashEntries) {
    return add_symbol(name, kFalse, index % (sizeof(HashTable::Entry) / sizeof(Value)) == 0 ? "key" : "value");
  }
  if (const std::string_view field = fixed_field(type, index); !field.empty()) {
    add_to_name(name, field);
  } else if (type_of(value_of(target)) == Type::kBox) {  // A variable: a global, or one that is captured.
    add_symbol(name, static_cast<const Box*>(target)->name);
  }
}

void name_root(const void* variable, const void* target, tally_name* name, void* data) {
  const Machine& machine = *static_cast<Machine*>(data);
  if (holds_globals(target, data)) add_to_name(name, "globals");
  if (machine.current_input.is_at(variable)) add_to_name(name, "current-input-port");
  if (machine.current_output.is_at(variable)) add_to_name(name, "current-output-port");
  if (machine.current_error.is_at(variable)) add_to_name(name, "current-error-port");
}

}  // namespace

tally_snapshot_names snapshot_names(Machine& machine) { return {name_object, name_field, name_root, &machine}; }

}  // namespace scheme
