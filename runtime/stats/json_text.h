// Writes JSON on one line. A library's document would not do here: nlohmann-json's destructor allocates, and so ends
// the process when memory has run out.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace tally {

// With its quotes, and in ASCII, so that no name can reach a terminal as a control code. Throws bad_alloc.
void append_json_string(std::string& out, std::string_view text);

// Appends to a string, and puts in the commas. Any call may throw bad_alloc.
class JsonText {
 public:
  explicit JsonText(std::string& out) noexcept : out_(out) {}

  // In an object, before each value.
  JsonText& key(std::string_view name) {
    text(name);
    return open(':');
  }

  void text(std::string_view value) {
    literal("");
    append_json_string(out_, value);
  }
  void number(std::integral auto value) { literal(std::to_string(value)); }
  void boolean(bool value) { literal(value ? "true" : "false"); }

  // `fill` writes the contents.
  void object(const std::invocable auto& fill) { nest('{', fill, '}'); }
  void array(const std::invocable auto& fill) { nest('[', fill, ']'); }

 private:
  void literal(std::string_view letters) {
    if (follows_value_) out_ += ',';
    out_ += letters;
    follows_value_ = true;
  }
  JsonText& open(char mark) {
    out_ += mark;
    follows_value_ = false;
    return *this;
  }
  void nest(char opening, const auto& fill, char closing) {
    literal("");
    open(opening);
    fill();
    out_ += closing;
    follows_value_ = true;
  }

  std::string& out_;
  bool follows_value_ = false;
};

}  // namespace tally
