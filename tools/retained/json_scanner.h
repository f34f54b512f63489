#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "io/input_file.h"

namespace tally::tool {

// Reads JSON piece by piece, as its caller expects it. A snapshot is up to a billion numbers, so this has a loop for
// just those, where a general parser would take a call and a conversion for each. Anything wrong throws an Error that
// names the file and the byte.
class JsonScanner {
 public:
  static constexpr int kMostNesting = 1000;
  static constexpr std::size_t kMostKeptBytes = 4096;  // Of one string. The rest is checked, and dropped.
  static constexpr std::uint64_t kMostNumber = std::uint64_t{1} << 53;

  explicit JsonScanner(InputFile& file);

  // Says which member of the file an error is in.
  void enter(std::string_view member) { member_ = member; }
  [[noreturn]] void refuse(std::string_view problem) const;

  // The next character but for white space, or zero at the end.
  [[nodiscard]] char peek();
  [[nodiscard]] bool is_at_end() { return peek() == '\0' && at_ == end_; }

  // `read(key)` reads or skips each member's value, and `read()` each element.
  void object(const std::invocable<const std::string&> auto& read) {
    for (bool more = open('{', '}'); more; more = goes_on('}')) {
      const std::string key(string());
      expect(':');
      read(key);
    }
  }
  void array(const std::invocable auto& read) {
    for (bool more = open('[', ']'); more; more = goes_on(']')) read();
  }
  // An array of whole numbers. `take` gets a full `batch` each time but the last.
  void numbers(std::span<std::uint64_t> batch, const std::function<void(std::span<const std::uint64_t>)>& take);

  [[nodiscard]] std::string_view string();  // Good until the next.
  [[nodiscard]] std::uint64_t number();
  [[nodiscard]] bool boolean();
  void skip(int depth = 0);

 private:
  [[nodiscard]] bool has(std::size_t bytes);
  [[noreturn]] void refuse_expecting(std::string_view what);
  [[nodiscard]] bool try_take(std::string_view letters);
  void expect(char mark);
  [[nodiscard]] bool open(char opener, char closer);
  [[nodiscard]] bool goes_on(char closer);
  [[nodiscard]] std::size_t read_plain_numbers(std::span<std::uint64_t> out);
  void read_escape();
  [[nodiscard]] char32_t read_hex();
  void keep(std::string_view letters);

  InputFile& file_;
  std::string member_;
  std::string buffer_;
  const char* at_;
  const char* end_;  // A zero lies here.
  std::uint64_t buffer_offset_;
  std::string text_;
};

}  // namespace tally::tool
