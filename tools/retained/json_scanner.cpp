#include "retained/json_scanner.h"

#include <array>
#include <charconv>
#include <cstring>
#include <tuple>

#include "io/errors.h"

namespace tally::tool {
namespace {

constexpr std::size_t kScannedBytes = 128 << 10;

bool is_decimal(char letter) { return static_cast<unsigned char>(letter - '0') < 10; }

}  // namespace

JsonScanner::JsonScanner(InputFile& file)
    : file_(file),
      buffer_(kScannedBytes, '\0'),
      at_(buffer_.data()),
      end_(at_),
      buffer_offset_(file.skip_byte_order_mark()) {}

void JsonScanner::refuse(std::string_view problem) const {
  fail("{}: {}, at byte {}{}", file_.path(), problem, buffer_offset_ + (at_ - buffer_.data()),
       member_.empty() ? "" : fmt::format(" in \"{:.40}\"", member_));
}

void JsonScanner::refuse_expecting(std::string_view what) {
  if (!has(1)) refuse("the file is cut short");
  refuse(fmt::format("expected {} and found {}", what,
                     *at_ >= ' ' && *at_ <= '~' ? fmt::format("'{}'", *at_) : fmt::format("{:#04x}", *at_ & 0xFF)));
}

// For a few bytes.
bool JsonScanner::has(std::size_t bytes) {
  std::size_t left = end_ - at_;
  if (left >= bytes) return true;
  buffer_offset_ += at_ - buffer_.data();
  at_ = static_cast<char*>(std::memmove(buffer_.data(), at_, left));
  left += file_.read(std::span(buffer_).subspan(left));
  buffer_[left] = '\0';
  end_ = at_ + left;
  return left >= bytes;
}

char JsonScanner::peek() {
  while (has(1) && (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t')) ++at_;
  return *at_;
}

bool JsonScanner::try_take(std::string_view letters) {
  if (!has(letters.size()) && letters.starts_with({at_, end_})) at_ = end_;  // The file is cut inside them.
  if (!std::string_view(at_, end_).starts_with(letters)) return false;
  at_ += letters.size();
  return true;
}

void JsonScanner::expect(char mark) {
  if (peek() != mark) refuse_expecting(fmt::format("'{}'", mark));
  ++at_;
}

bool JsonScanner::open(char opener, char closer) {
  expect(opener);
  if (peek() != closer) return true;
  ++at_;
  return false;
}

bool JsonScanner::goes_on(char closer) {
  const char mark = peek();
  if (mark != ',' && mark != closer) refuse_expecting(fmt::format("',' or '{}'", closer));
  ++at_;
  return mark == ',';
}

std::uint64_t JsonScanner::number() {
  if (!is_decimal(peek())) refuse_expecting("a whole number");
  std::uint64_t value = 0;
  for (; has(1) && is_decimal(*at_); ++at_) {
    value = value * 10 + (*at_ - '0');
    if (value > kMostNumber) refuse("a number is above 2^53");
  }
  return value;
}

// Takes numbers and their commas for as long as they are laid out as V8 does it. The zero at the end stops it.
std::size_t JsonScanner::read_plain_numbers(std::span<std::uint64_t> out) {
  constexpr std::ptrdiff_t kSafeDigits = 15;
  const char* start = at_;
  std::size_t count = 0;
  for (; count < out.size() && is_decimal(*start); ++count) {
    const char* at = start;
    std::uint64_t value = *at++ - '0';
    for (; is_decimal(*at); ++at) value = value * 10 + (*at - '0');
    if (at - start > kSafeDigits) break;
    if (*at != ',' && (*at++ != '\n' || *at != ',')) break;
    out[count] = value;
    start = at + 1;
  }
  at_ = start;
  return count;
}

void JsonScanner::numbers(std::span<std::uint64_t> batch,
                          const std::function<void(std::span<const std::uint64_t>)>& take) {
  for (bool more = open('[', ']'); more;) {
    std::size_t count = 0;
    while (more && (count += read_plain_numbers(batch.subspan(count))) < batch.size()) {
      batch[count++] = number();
      more = goes_on(']');
    }
    take(batch.first(count));
  }
}

bool JsonScanner::boolean() {
  if (peek() == 't' && try_take("true")) return true;
  if (try_take("false")) return false;
  refuse_expecting("true or false");
}

std::string_view JsonScanner::string() {
  expect('"');
  text_.clear();
  for (;;) {
    const char* start = at_;
    while (static_cast<unsigned char>(*at_) >= ' ' && *at_ != '"' && *at_ != '\\') ++at_;
    keep({start, at_});
    if (at_ == end_ && has(1)) continue;
    if (*at_ != '"' && *at_ != '\\') refuse_expecting("the rest of a string");
    if (*at_++ == '"') return text_;
    read_escape();
  }
}

void JsonScanner::keep(std::string_view letters) { text_ += letters.substr(0, kMostKeptBytes - text_.size()); }

char32_t JsonScanner::read_hex() {
  if (!has(4)) at_ = end_;
  std::uint16_t unit = 0;
  if (at_ == end_ || std::from_chars(at_, at_ + 4, unit, 16).ptr != at_ + 4) refuse_expecting("four hex digits");
  at_ += 4;
  return unit;
}

// Half of a surrogate pair becomes U+FFFD.
void JsonScanner::read_escape() {
  constexpr std::string_view kEscapes = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
  if (!try_take("u")) {
    const std::size_t which = kEscapes.find(*at_);
    if (which == std::string_view::npos) refuse_expecting("an escape");
    ++at_;
    return keep(kMeanings.substr(which, 1));
  }
  char32_t code = read_hex();
  while (code >> 10 == 0xD800 >> 10 && try_take("\\u")) {
    const char32_t next = read_hex();
    const bool is_pair = next >> 10 == 0xDC00 >> 10;
    if (!is_pair) keep(kReplacement);
    code = is_pair ? 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF)) : next;
  }
  if (code >> 11 == 0xD800 >> 11) return keep(kReplacement);
  const std::size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::array<char, 4> bytes{};
  for (std::size_t i = length - 1; i > 0; --i, code >>= 6) bytes[i] = static_cast<char>(0x80 | (code & 0x3F));
  bytes[0] = static_cast<char>(length == 1 ? code : 0xFF00U >> length | code);
  keep({bytes.data(), length});
}

void JsonScanner::skip(int depth) {
  if (depth == kMostNesting) refuse("values are nested more than 1,000 deep");
  const char first = peek();
  if (first == '{') return object([&](const std::string&) { skip(depth + 1); });
  if (first == '[') return array([&] { skip(depth + 1); });
  if (first == '"') {
    std::ignore = string();
  } else if (first == '-' || is_decimal(first)) {
    while (has(1) && (is_decimal(*at_) || std::string_view("+-.eE").contains(*at_))) ++at_;
  } else if (!try_take("true") && !try_take("false") && !try_take("null")) {
    refuse_expecting("a value");
  }
}

}  // namespace tally::tool
