#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "memory/stretch.h"

namespace tally {

// A vector of plain cells for tables that may have millions. It grows in place, where `std::vector` would fault in its
// pages twice over and hold two copies for a while.
template <class Cell>
class Column {
 public:
  Column() = default;
  explicit Column(std::size_t size) { resize(size); }
  Column(std::size_t size, const Cell& fill) { resize(size, fill); }
  Column(const Column& other) { append({other.data(), other.size()}); }
  Column(Column&& other) noexcept { swap(other); }
  Column& operator=(Column other) noexcept {
    swap(other);
    return *this;
  }

  [[nodiscard]] Cell* data() { return static_cast<Cell*>(memory_.start()); }
  [[nodiscard]] const Cell* data() const { return static_cast<const Cell*>(memory_.start()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Cell* begin() { return data(); }
  [[nodiscard]] Cell* end() { return data() + size_; }
  [[nodiscard]] const Cell* begin() const { return data(); }
  [[nodiscard]] const Cell* end() const { return data() + size_; }
  [[nodiscard]] Cell& operator[](std::size_t index) { return data()[index]; }
  [[nodiscard]] const Cell& operator[](std::size_t index) const { return data()[index]; }
  [[nodiscard]] Cell& back() { return data()[size_ - 1]; }
  [[nodiscard]] const Cell& back() const { return data()[size_ - 1]; }

  // Growing may move the cells.
  void push_back(Cell cell) { std::construct_at(extend(1), cell); }
  void append(std::span<const Cell> cells) {
    std::uninitialized_copy(cells.begin(), cells.end(), extend(cells.size()));
  }
  void resize(std::size_t size) { resize(size, Cell()); }
  void resize(std::size_t size, Cell fill) {
    const std::size_t more = size - std::min(size, size_);
    std::uninitialized_fill_n(extend(more), more, fill);
    size_ = size;
  }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }

 private:
  Cell* extend(std::size_t more) {
    static_assert(std::is_trivially_copyable_v<Cell>);
    memory_.grow_to((size_ + more) * sizeof(Cell));
    return data() + std::exchange(size_, size_ + more);
  }
  void swap(Column& other) noexcept {
    memory_.swap(other.memory_);
    std::swap(size_, other.size_);
  }

  Stretch memory_;
  std::size_t size_ = 0;
};

}  // namespace tally
