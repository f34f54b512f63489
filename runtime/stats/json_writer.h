// Writes JSON on one line, as it goes. A library's document would not do here: nlohmann-json's destructor allocates,
// and so ends the process when memory has run out.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace tally {

// With its quotes, and in ASCII, so that no name can reach a terminal as a control code. Invalid UTF-8 becomes U+FFFD.
// Throws bad_alloc.
void append_json_string(std::string& out, std::string_view text);

// Puts in the commas. `Out` has `append(std::string_view)`. Any call may throw bad_alloc.
template <class Out>
class BasicJsonWriter {
 public:
  explicit BasicJsonWriter(Out out) noexcept : out_(std::forward<Out>(out)) {}

  // The next value is this member's: `json.key("size").value(8)`.
  BasicJsonWriter& key(std::string_view name) {
    value(name);
    out_.append(":");
    follows_value_ = false;
    return *this;
  }

  void value(std::string_view text) {
    quoted_.clear();
    append_json_string(quoted_, text);
    token(quoted_);
  }
  void value(std::floating_point auto number) { token(fmt::to_string(number)); }
  void value(std::integral auto number) { token(fmt::to_string(number)); }  // A bool too.

  // `fill` writes the members or the elements.
  void object(const std::invocable auto& fill) { nest("{", fill, "}"); }
  void array(const std::invocable auto& fill) { nest("[", fill, "]"); }

 private:
  void token(std::string_view letters) {
    if (std::exchange(follows_value_, true)) out_.append(",");
    out_.append(letters);
  }
  void nest(std::string_view opening, const auto& fill, std::string_view closing) {
    token(opening);
    follows_value_ = false;
    ++depth_;
    fill();
    out_.append(closing);
    follows_value_ = --depth_ > 0;
    if constexpr (requires { out_.end_document(); }) {
      if (depth_ == 0) out_.end_document();
    }
  }

  Out out_;
  std::string quoted_;
  int depth_ = 0;
  bool follows_value_ = false;
};

// Appends to a string.
using JsonText = BasicJsonWriter<std::string&>;

}  // namespace tally
