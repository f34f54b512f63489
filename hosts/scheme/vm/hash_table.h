// A hash table keeps its entries in one array, in the order they were added, and chains them by their hashes.
// It stores each hash, so it never looks at a key to grow, and does not care where the collector moves one.
#pragma once

#include "vm/weak.h"

namespace scheme {

// The prelude knows these numbers. In a kCustom table it applies the program's procedures, and then passes on the
// hash, with the very key that the table holds.
enum class Equivalence : std::uint8_t { kEq, kEqv, kEqual, kString, kCustom };

struct HashTable {
  struct Entry {
    Value key, value;    // In a weak table, `key` is an ephemeron of both. Once removed, it is kUndefined.
    std::uint32_t hash;  // Odd, so that the collector takes this word for a fixnum.
    std::uint32_t next;  // Entries are numbered from 1, and 0 ends a chain.
  };

  tally_header header;
  Value entries = kFalse, chains = kFalse;  // `capacity` entries, and twice as many chains.
  Value same_procedure, hash_procedure;     // For the program to ask for.
  Value custom_hash;                        // A procedure of the key, or #f unless the table is kCustom.
  std::uint32_t capacity = 0;
  std::uint32_t used = 0;     // With the removed entries.
  std::uint32_t count = 0;    // With those broken since `swept`.
  std::uint32_t settled = 0;  // The keys of this many entries are old.
  Epoch swept = {};
  Equivalence equivalence;
  bool is_weak;

  [[nodiscard]] std::span<Entry> used_entries() const { return {tail<Entry>(as<tally_header>(entries)), used}; }
  [[nodiscard]] std::uint32_t& chain(std::uint32_t hash) const {
    return tail<std::uint32_t>(as<tally_header>(chains))[hash >> 1 & (2 * capacity - 1)];
  }

  // For an entry that has not been removed. They are kUndefined if its key has died.
  [[nodiscard]] Value key_of(const Entry& entry) const { return is_weak ? as<Ephemeron>(entry.key)->key : entry.key; }
  [[nodiscard]] Value datum_of(const Entry& entry) const {
    return is_weak ? as<Ephemeron>(entry.key)->datum : entry.value;
  }

  // The newest entry with this hash whose key `matches`, or null.
  Entry* find(std::uint32_t hash, auto matches) const {
    for (std::uint32_t number = chain(hash); number != 0;) {
      Entry& entry = used_entries()[number - 1];
      if (entry.hash == hash && matches(key_of(entry))) return &entry;
      number = entry.next;
    }
    return nullptr;
  }

  void set_datum(Heap& heap, Entry& entry, Value datum) const;
  void remove(Entry& entry);
  // Removes the entries whose keys have died, which makes `count` exact.
  void drop_broken(const Epoch& now);
};

// These may collect. Their values are references to roots.

// Gives the table empty arrays.
void clear_table(Heap& heap, const Root& table);
// The table has no such key.
void add_to_table(Heap& heap, const Epoch& now, const Root& table, std::uint32_t hash, const Value& key,
                  const Value& datum);
// Moves a table that is mostly empty to smaller arrays. False if there was no room for them.
bool try_shrink_table(Heap& heap, const Root& table);

}  // namespace scheme
