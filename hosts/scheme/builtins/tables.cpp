// Hash functions, and what prelude/tables.scm builds hash tables from.
#include <tally/identity.h>

#include <array>
#include <bit>

#include "builtins/builtins.h"
#include "vm/hash_table.h"

namespace scheme {
namespace {

// The high half of the product depends on every bit.
std::uint64_t mix(std::uint64_t word) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  word *= kGoldenRatio;
  word = (word ^ word >> 32) * kGoldenRatio;
  return word ^ word >> 32;
}

std::uint64_t hash_bytes(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }
std::uint64_t hash_string(Value string) { return std::hash<std::u32string_view>{}(string_arg(string)); }

std::uint64_t hash_eq(Value value) {
  return is_reference(value) ? tally_identity_hash(as<void>(value, bits(value) & kTagMask)) : mix(bits(value));
}

std::uint64_t hash_eqv(Value value) {
  return is_flonum(value) ? mix(std::bit_cast<std::uint64_t>(flonum_of(value))) : hash_eq(value);
}

// A hash may outlive a symbol, and must hold for the next one of that name.
std::uint64_t hash_lasting(Value value) {
  return is(value, Type::kSymbol) ? hash_bytes(bytes_of(value)) : hash_eqv(value);
}

// Reads the data as a tree, up to a fixed size and depth. So it ends on cycles, and does not depend on what is shared.
class ContentHash {
 public:
  std::uint64_t of(Value value, int depth = 0) {
    constexpr int kMostDepth = 1000;
    std::uint64_t hash = 0;
    if (--fuel_ < 0 || depth > kMostDepth) return hash;
    if (is_pair(value)) {
      for (; is_pair(value) && fuel_ > 0; value = cdr(value)) hash = mix(hash + 1 + of(car(value), depth + 1));
      return hash + of(value, depth + 1);
    }
    if (is(value, Type::kVector)) {
      for (std::size_t i = 0; i < slots(value).size() && fuel_ > 0; i++) {
        hash = mix(hash + 2 + of(slot(value, i), depth + 1));
      }
      return hash;
    }
    const bool is_string = is(value, Type::kString);
    if (!is_string && !is(value, Type::kBytevector)) return hash_lasting(value);
    fuel_ -= static_cast<std::int64_t>(as<Sequence>(value)->length / kElementsPerStep);
    return is_string ? hash_string(value) : hash_bytes(bytes_of(value));
  }

 private:
  static constexpr std::size_t kElementsPerStep = 16;
  std::int64_t fuel_ = 1 << 16;
};

std::uint64_t hash_equal(Value value) { return ContentHash().of(value); }

// (hash object [bound])
template <std::uint64_t (*hash)(Value)>
Value bounded(Machine& /*m*/, Arguments a) {
  constexpr std::size_t kUsualBound = std::size_t{1} << 32;  // Leaves a program room to multiply and add hashes.
  if (a.size() > 1) checked(a[1], is_fixnum(a[1]) && fixnum_of(a[1]) > 0, "a positive exact integer");
  return fixnum(hash(a[0]) % (a.size() > 1 ? count_arg(a[1]) : kUsualBound));
}

HashTable& table_arg(Value value) {
  return *as<HashTable>(checked(value, is(value, Type::kHashTable), "a hash table"));
}

std::uint32_t narrow(std::uint64_t hash) { return static_cast<std::uint32_t>(hash) | 1; }

std::uint64_t hash_given(Value hash) {
  return mix(bits(checked(hash, is_fixnum(hash), "an exact integer from the hash function")));
}

struct Lookup {
  HashTable& table;
  std::uint32_t hash;
  HashTable::Entry* entry;
};

// The arguments start with a table, a key, and the key's hash if the table is kCustom.
[[gnu::always_inline]] inline Lookup look_up(Arguments a) {
  HashTable& table = table_arg(a[0]);
  const Value key = a[1];
  const auto by = [&](std::uint64_t hash, auto same) {
    return Lookup{table, narrow(hash), table.find(narrow(hash), [&](Value held) { return same(key, held); })};
  };
  switch (table.equivalence) {
    case Equivalence::kEq:
      return by(hash_eq(key), std::equal_to());
    case Equivalence::kString:
      return by(hash_string(key), is_equal);
    case Equivalence::kCustom:
      return by(hash_given(a[2]), std::equal_to());
    case Equivalence::kEqual:
      if (is_reference(key) && !is(key, Type::kSymbol)) return by(hash_equal(key), is_equal);
      break;
    case Equivalence::kEqv:
      break;
  }
  return by(hash_eqv(key), is_eqv);
}

Value table_ref(Machine& /*m*/, Arguments a) {
  const Lookup found = look_up(a);
  return found.entry != nullptr ? found.table.datum_of(*found.entry) : a[3];
}

Value table_set(Machine& m, Arguments a) {
  if (const Lookup found = look_up(a); found.entry != nullptr) {
    found.table.set_datum(m.heap, *found.entry, a[3]);
  } else {
    add_to_table(m.heap, m.housekeeper.epoch(), Root(m.heap, a[0]), found.hash, a[1], a[3]);
  }
  return kUnspecified;
}

Value table_delete(Machine& m, Arguments a) {
  if (const Lookup found = look_up(a); found.entry != nullptr) {
    found.table.remove(*found.entry);
    // Only now and then, since in a full heap each attempt costs a collection.
    if (std::has_single_bit(found.table.count)) try_shrink_table(m.heap, Root(m.heap, a[0]));
  }
  return kUnspecified;
}

// The keys that a kCustom table holds under a hash. Collections leave the chain as it is.
Value table_candidates(Machine& m, Arguments a) {
  const std::uint32_t hash = narrow(hash_given(a[1]));
  Root keys(m.heap, kNil);
  for (std::uint32_t number = table_arg(a[0]).chain(hash); number != 0;) {
    const HashTable::Entry entry = as<HashTable>(a[0])->used_entries()[number - 1];
    const Value key = entry.hash == hash ? as<HashTable>(a[0])->key_of(entry) : kUndefined;
    if (key != kUndefined) keys = m.heap.cons(key, keys);
    number = entry.next;
  }
  return keys;
}

std::size_t size_of_table(Machine& m, Value table) {
  table_arg(table).drop_broken(m.housekeeper.epoch());
  return as<HashTable>(table)->count;
}

// #(end key value key value ...), oldest first. The keys that die while it is allocated leave slots past `end`.
Value table_contents(Machine& m, Arguments a) {
  const Value contents = m.heap.filled(Type::kVector, 1 + 2 * size_of_table(m, a[0]), kFalse);
  const HashTable& table = *as<HashTable>(a[0]);
  std::size_t end = 1;
  for (const HashTable::Entry& entry : table.used_entries()) {
    if (entry.key == kUndefined || table.key_of(entry) == kUndefined) continue;
    slot(contents, end++) = table.key_of(entry);
    slot(contents, end++) = table.datum_of(entry);
  }
  slot(contents, 0) = fixnum(end);
  return contents;
}

Value table_clear(Machine& m, Arguments a) {
  table_arg(a[0]);
  clear_table(m.heap, Root(m.heap, a[0]));
  return kUnspecified;
}

// (%make-table equivalence weak? same-procedure hash-procedure custom-hash)
Value make_table(Machine& m, Arguments a) {
  auto* fresh = allocate<HashTable>(m.heap.mutator(), Type::kHashTable);
  *fresh = {.header = fresh->header,
            .same_procedure = a[2],
            .hash_procedure = a[3],
            .custom_hash = a[4],
            .equivalence = static_cast<Equivalence>(fixnum_of(a[0])),
            .is_weak = a[1] != kFalse};
  const Root table(m.heap, value_of(fresh));
  clear_table(m.heap, table);
  if (a[1] != kFalse) m.housekeeper.watch_weak_table(table);
  return table;
}

Value needs_two_arguments(Machine& m, Arguments a) {
  if (is(a[0], Type::kPrimitive)) return boolean(m.primitives[count_arg(slot(a[0], 0))].min_arguments == 2);
  return boolean(is(a[0], Type::kClosure) && code_of(a[0])->required == 2);
}

constexpr auto kTablePrimitives = std::to_array<Primitive>({
    {"hash", 1, 2, bounded<hash_equal>},
    {"string-hash", 1, 2, bounded<hash_string>},
    {"hash-by-identity", 1, 2, bounded<hash_lasting>},
    {"hash-table?", 1, 1, RETURNING(boolean(is(a[0], Type::kHashTable)))},
    {"hash-table-weak?", 1, 1, RETURNING(boolean(table_arg(a[0]).is_weak))},
    {"hash-table-size", 1, 1, RETURNING(fixnum(size_of_table(m, a[0])))},
    {"hash-table-equivalence-function", 1, 1, RETURNING(table_arg(a[0]).same_procedure)},
    {"hash-table-hash-function", 1, 1, RETURNING(table_arg(a[0]).hash_procedure)},
    {"hash-table-clear!", 1, 2, table_clear},
    {"%make-table", 5, 5, make_table},
    {"%table-custom-hash", 1, 1, RETURNING(table_arg(a[0]).custom_hash)},
    {"%table-ref", 4, 4, table_ref},
    {"%table-set!", 4, 4, table_set},
    {"%table-delete!", 3, 3, table_delete},
    {"%table-candidates", 2, 2, table_candidates},
    {"%table-contents", 1, 1, table_contents},
    {"%needs-two-arguments?", 1, 1, needs_two_arguments},
});

}  // namespace

Primitives table_primitives() { return kTablePrimitives; }

}  // namespace scheme
