#include "text/printer.h"

#include <algorithm>
#include <cwctype>
#include <unordered_map>
#include <vector>

#include "text/number_text.h"
#include "text/reader.h"
#include "vm/bytecode.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

// The values that are printed inside this one.
std::span<const Value> parts_of(Value value) {
  if (is_pair(value)) return {&pair_of(value)->car, 2};
  return is(value, Type::kVector) ? slots(value) : std::span<Value>();
}

// Whether the reader would take this name for something else.
bool needs_bars(std::u32string_view name) {
  if (name.empty() || name == U"." || name.find_first_of(U"#'`,") == 0) return true;
  if (std::ranges::any_of(name, [](char32_t c) { return is_delimiter(c) || is_control(c) || c == '\\'; })) return true;
  try {
    return parse_number(encode_utf8(name)).has_value();
  } catch (const Failure&) {
    return true;  // A number too large to read.
  }
}

class Printer {
 public:
  explicit Printer(Style style) : style_(style) {}

  std::string print(Value root, std::size_t limit) {
    find_labels(root, limit);
    start(root);
    while (!open_.empty() && out_.size() <= limit) step();
    if (out_.size() <= limit) return std::move(out_);
    while ((out_[limit] & 0xC0) == 0x80) limit--;
    return out_.substr(0, limit) + "...";
  }

 private:
  struct Open {
    Value container;
    std::size_t done;  // How many of its parts.
  };
  static constexpr std::int64_t kUnnumbered = -1;

  // A depth-first search: a container that is met again while it is still open lies on a cycle.
  void find_labels(Value root, std::size_t limit) {
    std::unordered_map<Value, bool> is_open;
    const auto meet = [&](Value value) {
      if (parts_of(value).empty() || is_open.size() > limit) return;
      const auto [entry, is_new] = is_open.try_emplace(value, true);
      if (is_new) open_.push_back({value, 0});
      if (!is_new && (entry->second || style_ == Style::kWriteShared)) labels_[value] = kUnnumbered;
    };
    for (meet(root); !open_.empty();) {
      auto& [container, done] = open_.back();
      if (done < parts_of(container).size()) {
        meet(parts_of(container)[done++]);
      } else {
        is_open[container] = false;
        open_.pop_back();
      }
    }
  }

  void start(Value value) {
    if (const auto label = labels_.find(value); label != labels_.end()) {
      const bool is_first = label->second == kUnnumbered;
      if (is_first) label->second = next_label_++;
      out_.append("#").append(std::to_string(label->second)).append(is_first ? "=" : "#");
      if (!is_first) return;
    }
    if (!is_pair(value) && !is(value, Type::kVector)) return atom(value);
    out_ += is_pair(value) ? "(" : "#(";
    open_.push_back({value, 0});
  }

  void step() {
    auto& [container, done] = open_.back();
    const bool at_cdr = is_pair(container) && done == 1;
    if (done == parts_of(container).size() || (at_cdr && cdr(container) == kNil)) {
      out_ += ')';
      open_.pop_back();
    } else if (at_cdr && is_pair(cdr(container)) && !labels_.contains(cdr(container))) {
      out_ += ' ';
      open_.back() = {cdr(container), 0};
    } else {
      if (done > 0) out_ += at_cdr ? " . " : " ";
      start(parts_of(container)[done++]);
    }
  }

  void atom(Value value) {
    if (is_object(value)) return object(value);
    if (is_char(value))
      return style_ == Style::kDisplay ? append_utf8(out_, char_of(value)) : name_char(char_of(value));
    if (is_fixnum(value) || is_flonum(value)) out_ += format_number(value);
    if (value == kTrue) out_ += "#t";
    if (value == kFalse) out_ += "#f";
    if (value == kNil) out_ += "()";
    if (value == kEof) out_ += "#<eof>";
    if (value == kUnspecified) out_ += "#<unspecified>";
  }

  void object(Value value) {
    switch (type_of(value)) {
      case Type::kString:
        return text(chars_of(value), style_ == Style::kDisplay ? '\0' : '"');
      case Type::kSymbol: {
        const std::u32string name = decode_utf8(bytes_of(value));
        return text(name, style_ != Style::kDisplay && needs_bars(name) ? '|' : '\0');
      }
      case Type::kBytevector:
        out_ += "#u8(";
        for (const std::uint8_t byte : elements<std::uint8_t>(value)) out_.append(std::to_string(byte)).append(" ");
        if (out_.back() == ' ') out_.pop_back();
        out_ += ')';
        return;
      case Type::kClosure:
        return opaque("procedure", code_of(value)->name);
      case Type::kCaseLambda:
        return opaque("procedure", slots(value).empty() ? kFalse : code_of(slot(value, 0))->name);
      case Type::kPrimitive:
        return opaque("procedure", slot(value, 1));
      case Type::kRecord:
        return slot(value, 0) == kFalse ? opaque("record-type", slot(value, 1))
                                        : opaque("record", slot(slot(value, 0), 1));
      case Type::kError:
        return opaque("error", as<ErrorObject>(value)->message);
      case Type::kPort:
        return opaque("port", kFalse);
      case Type::kHashTable:
        return opaque("hash-table", kFalse);
      case Type::kEphemeron:
        return opaque("ephemeron", kFalse);
      case Type::kWeakBox:
        return opaque("weak-box", kFalse);
      default:
        return opaque("values", kFalse);
    }
  }

  void opaque(std::string_view kind, Value name) {
    out_.append("#<").append(kind);
    if (is(name, Type::kSymbol) || is(name, Type::kString)) {
      out_ += ' ';
      object(name);
    }
    out_ += '>';
  }

  void name_char(char32_t code) {
    out_ += "#\\";
    const auto* named = std::ranges::find(kCharNames, code, &CharName::code);
    if (named != kCharNames.end()) {
      out_ += named->name;
    } else if (is_control(code)) {
      out_.append("x").append(format_number(fixnum(code), 16));
    } else {
      append_utf8(out_, code);
    }
  }

  void text(std::u32string_view chars, char quote) {
    if (quote == '\0') {
      out_ += encode_utf8(chars);
      return;
    }
    out_ += quote;
    for (const char32_t code : chars) {
      if (const std::size_t which = kEscapedChars.find(code); which < kEscapedChars.size()) {
        append_utf8(out_ += '\\', kEscapeLetters[which]);
      } else if (is_control(code)) {
        out_.append("\\x").append(format_number(fixnum(code), 16)).append(";");
      } else {
        if (code == static_cast<char32_t>(quote) || code == '\\') out_ += '\\';
        append_utf8(out_, code);
      }
    }
    out_ += quote;
  }

  Style style_;
  std::string out_;
  std::vector<Open> open_;
  std::unordered_map<Value, std::int64_t> labels_;
  std::int64_t next_label_ = 0;
};

}  // namespace

std::string print(Value value, Style style, std::size_t limit) { return Printer(style).print(value, limit); }

}  // namespace scheme
