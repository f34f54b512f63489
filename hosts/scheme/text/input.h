// Bytes and characters from a buffer that refills from a file. It points into the buffer, so one that reads a port is
// good only until the next allocation. Refilling may collect.
#pragma once

#include <memory>
#include <string>

#include "vm/heap.h"
#include "vm/port.h"

namespace scheme {

// Of a source file, and of one string, symbol or number that `read` reads.
constexpr std::size_t kMaxTextBytes = std::size_t{64} << 20;

class Input {
 public:
  static constexpr char32_t kEnd = 0xFFFFFFFF;

  Input(std::span<char> buffer, Cursor& cursor) : buffer_(buffer), cursor_(cursor) {}

  [[nodiscard]] Cursor& cursor() const { return cursor_; }
  char32_t peek_byte() { return fill(1) ? static_cast<unsigned char>(buffer_[cursor_.position]) : kEnd; }
  char32_t next_byte();
  char32_t peek();
  char32_t next();
  bool accept(char32_t expected) { return peek() == expected && next() == expected; }
  [[nodiscard]] bool is_ready() const;

 private:
  bool fill(std::size_t count) { return cursor_.end - cursor_.position >= count || read_more(count); }
  bool read_more(std::size_t count);
  char32_t decode(std::size_t& length);

  std::span<char> buffer_;
  Cursor& cursor_;
};

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Fails on a null character, at which the C library would cut the name short and find another file.
std::string checked_path(std::string path);

// Both may collect, and fail with a file error that gives the cause.
File open_file(Heap& heap, const std::string& path, const char* mode);
std::string read_whole_file(Heap& heap, const std::string& path);
[[noreturn]] void fail_on_file(const std::string& action);

}  // namespace scheme
