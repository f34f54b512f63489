// Rows with typed ids, and the sets that give equal values one id.
#pragma once

#include <tsl/robin_map.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "memory/column.h"

namespace tally::tool {

template <class Id>
[[nodiscard]] constexpr std::size_t index_of(Id id) {
  return static_cast<std::size_t>(id);
}

// Ids count from zero, in the order of `add`.
template <class Id, class Row>
class Table {
 public:
  Table() = default;
  explicit Table(std::size_t size) : rows_(size) {}

  Id add(Row row) {
    rows_.push_back(std::move(row));
    return static_cast<Id>(rows_.size() - 1);
  }
  // Adds default rows as needed.
  Row& grow_to(Id id) {
    if (index_of(id) >= rows_.size()) [[unlikely]] {
      rows_.resize(index_of(id) + 1);
    }
    return (*this)[id];
  }

  [[nodiscard]] Row& operator[](Id id) { return rows_[index_of(id)]; }
  [[nodiscard]] const Row& operator[](Id id) const { return rows_[index_of(id)]; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] auto begin() const { return rows_.begin(); }
  [[nodiscard]] auto end() const { return rows_.end(); }

  // For `for (Id id : table.ids())`.
  struct Ids {
    struct Iterator {
      std::size_t index;
      Id operator*() const { return static_cast<Id>(index); }
      void operator++() { ++index; }
      bool operator==(const Iterator&) const = default;
    };
    std::size_t count;
    [[nodiscard]] Iterator begin() const { return {0}; }
    [[nodiscard]] Iterator end() const { return {count}; }
  };
  [[nodiscard]] Ids ids() const { return {rows_.size()}; }

 private:
  std::conditional_t<std::is_trivially_copyable_v<Row>, Column<Row>, std::vector<Row>> rows_;
};

// Rows for only some ids, in the order of their first use.
template <class Id, class Row>
class SparseTable {
 public:
  // Adds a default row if the id has none.
  Row& operator[](Id id) {
    std::uint32_t& number = numbers_.grow_to(id);
    if (number == 0) {
      rows.emplace_back();
      number = rows.size();
    }
    return rows[number - 1];
  }

  std::vector<Row> rows;

 private:
  Table<Id, std::uint32_t> numbers_;  // Of each id's row, from one.
};

// Hashes a key by its bytes, so the key must have no padding.
struct HashBytes {
  template <class Key>
  std::size_t operator()(const Key& key) const {
    static_assert(std::has_unique_object_representations_v<Key> && sizeof(Key) % sizeof(std::uint32_t) == 0);
    using Word = std::conditional_t<sizeof(Key) % sizeof(std::uint64_t) == 0, std::uint64_t, std::uint32_t>;
    std::uint64_t hash = 0;
    for (std::size_t offset = 0; offset < sizeof(Key); offset += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, reinterpret_cast<const char*>(&key) + offset, sizeof(Word));
      const __uint128_t product = __uint128_t{hash ^ word} * 0x9E3779B97F4A7C15U;
      hash = static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
    }
    return hash;
  }
};

template <class Key, class Value>
using HashMap = tsl::robin_map<Key, Value, HashBytes>;

enum class NameId : std::uint32_t { kNone };  // The empty name.

// Each distinct string once. They are as the trace has them: any bytes, to be escaped on output.
class Names {
 public:
  Names() { intern(""); }
  // A deque's elements stay in place, so the keys stay valid.
  Names(Names&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque's may throw.
  Names& operator=(Names&&) = default;

  NameId intern(std::string_view text);
  [[nodiscard]] std::string_view operator[](NameId id) const { return texts_[index_of(id)]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  tsl::robin_map<std::string_view, NameId> ids_;
};

}  // namespace tally::tool
