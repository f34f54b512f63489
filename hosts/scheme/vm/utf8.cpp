#include "vm/utf8.h"

#include "vm/value.h"

namespace scheme {
namespace {

std::size_t encoded_length(char32_t code) { return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4; }

}  // namespace

void append_utf8(std::string& out, char32_t code) {
  const std::size_t length = encoded_length(code);
  out += static_cast<char>(length == 1 ? code : 0xFF00U >> length | code >> 6 * (length - 1));
  for (std::size_t i = length - 1; i-- > 0;) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

std::string encode_utf8(std::u32string_view chars) {
  std::string out;
  for (const char32_t code : chars) append_utf8(out, code);
  return out;
}

char32_t take_utf8(std::string_view& bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const std::size_t length = utf8_length(lead);
  char32_t code = length == 1 ? lead : lead & 0xFFU >> length;
  std::size_t taken = 1;
  for (; taken < length && taken < bytes.size() && (bytes[taken] & 0xC0) == 0x80; taken++) {
    code = code << 6 | (static_cast<unsigned char>(bytes[taken]) & 0x3FU);
  }
  const bool is_valid = taken == length && encoded_length(code) == length && is_scalar(code);
  bytes.remove_prefix(is_valid ? length : 1);
  return is_valid ? code : U'\uFFFD';
}

std::u32string decode_utf8(std::string_view bytes) {
  std::u32string chars;
  while (!bytes.empty()) chars += take_utf8(bytes);
  return chars;
}

}  // namespace scheme
