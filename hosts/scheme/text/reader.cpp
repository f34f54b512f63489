#include "text/reader.h"

#include <charconv>
#include <cwctype>

#include "text/number_text.h"
#include "vm/utf8.h"

namespace scheme {
namespace {

using Kind = Syntax::Kind;

// Tokens that are no datum.
constexpr Syntax kEndToken, kCloseToken, kDotToken, kCommentToken;

bool is_blank(char32_t code) {
  constexpr char32_t kByteOrderMark = 0xFEFF, kNoBreakSpace = 0xA0;
  return std::iswspace(code) != 0 || code == kByteOrderMark || code == kNoBreakSpace;
}

class Reader {
 public:
  Reader(Input input, Arena& arena, std::uint16_t file) : in_(input), arena_(arena), file_(file) {}

  const Syntax* read_top() {
    const Syntax* item = read_item(0);
    if (item == &kCloseToken) reject(here(), "unexpected closing parenthesis");
    if (item == &kDotToken) reject(here(), "unexpected dot");
    return item == &kEndToken ? nullptr : item;
  }

 private:
  [[nodiscard]] Location here() const { return {in_.cursor().line, file_}; }
  [[noreturn]] static void reject(Location where, std::string_view message, std::string_view token = {}) {
    throw Failure{.message = std::string(message).append(token), .kind = ErrorKind::kRead, .where = where};
  }
  const Syntax* immediate(Value value) { return arena_.make(Syntax{.where = here(), .immediate = value}); }

  void append(std::string& token, char32_t code) const {
    if (token.size() >= kMaxTextBytes) reject(here(), "a string, symbol or number is longer than 64 MiB");
    append_utf8(token, code);
  }

  const Syntax* read_item(int depth) {
    if (depth > kMaxNesting) reject(here(), "data is nested more than 10000 deep");
    const Syntax* item = &kCommentToken;
    while (item == &kCommentToken) item = read_token(depth + 1);
    return item;
  }

  const Syntax* read_required(int depth) {
    const Syntax* item = read_item(depth);
    if (item == &kEndToken || item == &kCloseToken || item == &kDotToken) reject(here(), "expected a datum");
    return item;
  }

  const Syntax* read_token(int depth) {
    while (is_blank(in_.peek())) in_.next();
    const Location start = here();
    switch (const char32_t first = in_.next()) {
      case Input::kEnd:
        return &kEndToken;
      case ';':
        return skip_line();
      case '(':
      case '[':
        return read_list(start, depth);
      case ')':
      case ']':
        return &kCloseToken;
      case '\'':
        return read_abbreviation("quote", start, depth);
      case '`':
        return read_abbreviation("quasiquote", start, depth);
      case ',':
        return read_abbreviation(in_.accept('@') ? "unquote-splicing" : "unquote", start, depth);
      case '"':
        return read_quoted(Kind::kString, '"');
      case '|':
        return read_quoted(Kind::kSymbol, '|');
      case '#':
        return read_hash(start, depth);
      default:
        return read_atom(first);
    }
  }

  const Syntax* read_list(Location start, int depth) {
    Forms parts;
    const Syntax* end = &kNilSyntax;
    for (const Syntax* item = read_item(depth); item != &kCloseToken; item = read_item(depth)) {
      if (item == &kEndToken) reject(start, "missing closing parenthesis for the list that starts here");
      if (end != &kNilSyntax || (item == &kDotToken && parts.empty())) reject(here(), "misplaced dot");
      if (item == &kDotToken) {
        end = read_required(depth);
      } else {
        parts.push_back(item);
      }
    }
    return parts.empty() ? immediate(kNil) : arena_.list(parts, end, start);
  }

  const Syntax* read_abbreviation(std::string_view name, Location start, int depth) {
    return arena_.list(std::array{arena_.text(Kind::kSymbol, name, start), read_required(depth)}, &kNilSyntax, start);
  }

  const Syntax* read_hash(Location start, int depth) {
    if (in_.accept('(')) return read_vector(start, depth);
    if (in_.accept('\\')) return read_char();
    if (in_.accept('|')) return skip_block_comment(start);
    if (in_.accept(';')) {
      read_required(depth);
      return &kCommentToken;
    }
    if (std::iswdigit(in_.peek()) != 0) return read_label(start, depth);
    const std::string word = read_word('#', true);
    if (word == "#t" || word == "#true") return immediate(kTrue);
    if (word == "#f" || word == "#false") return immediate(kFalse);
    if (word == "#u8" && in_.accept('(')) return to_bytevector(read_vector(start, depth));
    if (start.line == 1 && (word == "#!" || word.starts_with("#!/"))) return skip_line();
    if (word == "#!fold-case" || word == "#!no-fold-case") {
      in_.cursor().fold_case = word == "#!fold-case";
      return &kCommentToken;
    }
    const Syntax* number = to_number(word);
    if (number == nullptr) reject(start, "unknown syntax: ", word);
    return number;
  }

  const Syntax* read_vector(Location start, int depth) {
    const Syntax* list = read_list(start, depth);
    if (Forms parts; !append_elements(list, parts)->is_nil()) reject(start, "misplaced dot");
    return arena_.make(Syntax{.kind = Kind::kVector, .where = start, .car = list});
  }

  const Syntax* to_bytevector(const Syntax* vector) {
    std::string bytes;
    for (const Syntax* rest = vector->car; rest->is_pair(); rest = rest->cdr) {
      const Value byte = rest->car->immediate;
      if (rest->car->kind != Kind::kImmediate || !is_fixnum(byte) || bits(byte) > bits(fixnum(255))) {
        reject(rest->car->where, "a bytevector holds only integers from 0 to 255");
      }
      bytes += static_cast<char>(fixnum_of(byte));
    }
    return arena_.text(Kind::kBytevector, bytes, vector->where);
  }

  const Syntax* read_label(Location start, int depth) {
    std::int64_t number = 0;
    while (std::iswdigit(in_.peek()) != 0 && number < INT32_MAX) number = 10 * number + (in_.next() - '0');
    if (in_.accept('#'))
      return arena_.make(Syntax{.kind = Kind::kLabelUse, .where = start, .immediate = fixnum(number)});
    if (!in_.accept('=')) reject(start, "a datum label must end in = or #");
    const Syntax* datum = read_required(depth);
    return arena_.make(Syntax{.kind = Kind::kLabel, .where = start, .immediate = fixnum(number), .car = datum});
  }

  const Syntax* skip_line() {
    while (in_.peek() != Input::kEnd && in_.peek() != '\n' && in_.peek() != '\r') in_.next();
    return &kCommentToken;
  }

  const Syntax* skip_block_comment(Location start) {
    for (std::size_t open = 1; open > 0;) {
      const char32_t code = in_.next();
      if (code == Input::kEnd) reject(start, "missing |# for the comment that starts here");
      if (code == '|' && in_.accept('#')) open--;
      if (code == '#' && in_.accept('|')) open++;
    }
    return &kCommentToken;
  }

  std::string read_word(char32_t first, bool fold_case) {
    std::string word;
    for (char32_t code = first;; code = in_.next()) {
      if (code < ' ') reject(here(), "unexpected control character; source text must be UTF-8");
      append(word, fold_case ? std::towlower(code) : code);
      if (is_delimiter(in_.peek())) return word;
    }
  }

  const Syntax* read_atom(char32_t first) {
    const std::string word = read_word(first, in_.cursor().fold_case);
    if (word == ".") return &kDotToken;
    const Syntax* number = to_number(word);
    return number != nullptr ? number : arena_.text(Kind::kSymbol, word, here());
  }

  const Syntax* to_number(const std::string& word) {
    try {
      std::optional<Syntax> number = parse_number(word);
      if (!number) return nullptr;
      number->where = here();
      return arena_.make(*number);
    } catch (const Failure& failure) {
      reject(here(), failure.message + ": ", word);
    }
  }

  [[nodiscard]] char32_t from_hex(std::string_view digits, std::string_view token) const {
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, 16);
    if (error != std::errc{} || end != digits.end() || !is_scalar(code)) reject(here(), "unknown character: ", token);
    return code;
  }

  const Syntax* read_char() {
    const char32_t first = in_.next();
    if (first == Input::kEnd) reject(here(), "expected a character after #\\");
    if (is_delimiter(first) || is_delimiter(in_.peek())) return immediate(character(first));
    const std::string word = read_word(first, in_.cursor().fold_case);
    for (const auto& [name, code] : kCharNames) {
      if (name == word) return immediate(character(code));
    }
    return immediate(character(from_hex(word[0] == 'x' ? word.substr(1) : "", "#\\" + word)));
  }

  char32_t next_with_plain_newlines() {
    const char32_t code = in_.next();
    if (code != '\r') return code;
    in_.accept('\n');
    return '\n';
  }

  const Syntax* read_quoted(Kind kind, char32_t quote) {
    const Location start = here();
    std::string text;
    for (char32_t code = next_with_plain_newlines(); code != quote; code = next_with_plain_newlines()) {
      if (code == Input::kEnd) reject(start, "missing closing quote for the text that starts here");
      if (code == '\\') {
        read_escape(text);
      } else {
        append(text, code);
      }
    }
    return arena_.text(kind, text, start);
  }

  void read_escape(std::string& text) {
    char32_t code = next_with_plain_newlines();
    if (const std::size_t which = kEscapeLetters.find(code); which < kEscapeLetters.size()) {
      append(text, kEscapedChars[which]);
    } else if (code == '"' || code == '\\' || code == '|') {
      append(text, code);
    } else if (code == 'x' || code == 'X') {
      std::string digits;
      while (std::iswxdigit(in_.peek()) != 0) append(digits, in_.next());
      if (!in_.accept(';')) reject(here(), "missing semicolon after \\x", digits);
      append(text, from_hex(digits, "\\x" + digits));
    } else {
      while (code == ' ' || code == '\t') code = next_with_plain_newlines();
      if (code != '\n') reject(here(), "unknown escape after a backslash");
      while (in_.peek() == ' ' || in_.peek() == '\t') in_.next();
    }
  }

  Input in_;
  Arena& arena_;
  std::uint16_t file_;
};

}  // namespace

bool is_delimiter(char32_t code) {
  return code == Input::kEnd || is_blank(code) || std::u32string_view(U"()[]\";|").contains(code);
}

const Syntax* read_datum(Input input, Arena& arena, std::uint16_t file) {
  return Reader(input, arena, file).read_top();
}

Forms read_all(std::string text, Arena& arena, std::uint16_t file, bool fold_case) {
  Cursor cursor = {.end = text.size(), .fold_case = fold_case};
  Forms forms;
  while (const Syntax* form = read_datum({text, cursor}, arena, file)) forms.push_back(form);
  return forms;
}

}  // namespace scheme
