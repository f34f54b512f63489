#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "snapshot/text_stream.h"

namespace tally::snapshot {

// Numbers the file's strings, which come last in it. Names are shared, and are kept until then. A label belongs to one
// object, and only takes a number: the writer asks the VM for its text again.
class StringTable {
 public:
  // Runs inside the VM's callbacks, so it only notes a lack of memory.
  [[nodiscard]] std::uint32_t number_of(std::string_view name) noexcept {
    const auto found = numbers_.find(name);
    return found != numbers_.end() ? found->second : add(name);
  }
  [[nodiscard]] std::uint32_t number_label() noexcept { return count_++; }

  [[nodiscard]] bool has_labels() const noexcept { return count_ != names_.size(); }
  [[nodiscard]] bool ran_out_of_memory() const noexcept { return ran_out_; }

  // Each label in order, and then the rest, which says whether the labels were as many as before. They throw bad_alloc.
  void write_label(std::string_view label, TextStream& out);
  [[nodiscard]] bool write_rest(TextStream& out);

 private:
  struct Name {
    std::string text;
    std::uint32_t number;
  };

  std::uint32_t add(std::string_view name) noexcept;
  void write_names_due(TextStream& out);
  void write(std::string_view text, TextStream& out);

  std::deque<Name> names_;  // Their texts stay in place.
  tsl::robin_map<std::string_view, std::uint32_t> numbers_;
  std::uint32_t count_ = 0;
  bool ran_out_ = false;

  std::size_t written_ = 0, names_written_ = 0;
  std::string line_;
};

}  // namespace tally::snapshot
