#include "text/syntax.h"

#include <algorithm>
#include <map>

#include "vm/utf8.h"

namespace scheme {
namespace {

using Kind = Syntax::Kind;

constexpr std::size_t kMaxEvalNodes = std::size_t{1} << 22;
constexpr std::uint64_t kLeastOverflowBytes = std::uint64_t{64} << 20;

class ValueBuilder {
 public:
  explicit ValueBuilder(Heap& heap) : heap_(heap), labelled_(heap, kNil) {}

  // A pair or vector is made before its parts, so that they can refer to it by `label`.
  Value build(const Syntax* syntax, int depth, const Syntax* label = nullptr) {
    if (depth > 2 * kMaxNesting) fail_at(syntax, "constant is nested too deeply");
    switch (syntax->kind) {
      case Kind::kImmediate:
        return syntax->immediate;
      case Kind::kFlonum:
        return heap_.flonum(syntax->number);
      case Kind::kString:
        return heap_.string(decode_utf8(syntax->text));
      case Kind::kBytevector:
        return heap_.bytes(Type::kBytevector, syntax->text);
      case Kind::kSymbol:
        return heap_.symbol(syntax->text);
      case Kind::kObject:
        return Value{tally_handle_get_value(syntax->handle)};
      case Kind::kLabel:
        return remember(syntax, build(syntax->car, depth + 1, syntax));
      case Kind::kPair:
        return build_list(syntax, depth + 1, label);
      case Kind::kVector:
        return build_vector(syntax, depth + 1, label);
      case Kind::kLabelUse:
        break;
    }
    const auto found = labels_.find(syntax->immediate);
    if (found == labels_.end()) {
      throw Failure{"undefined datum label:", syntax->immediate, ErrorKind::kRead, syntax->where};
    }
    return slot(labelled_, found->second);
  }

 private:
  Value build_list(const Syntax* syntax, int depth, const Syntax* label) {
    const Root first(heap_, remember(label, heap_.cons(kNil, kNil)));
    for (Root pair(heap_, first);; pair = cdr(pair)) {
      const Value element = build(syntax->car, depth);
      heap_.store(pair, pair_of(pair)->car, element);
      syntax = syntax->cdr;
      const Value rest = syntax->is_pair() ? heap_.cons(kNil, kNil) : build(syntax, depth);
      heap_.store(pair, pair_of(pair)->cdr, rest);
      if (!syntax->is_pair()) return first;
    }
  }

  Value build_vector(const Syntax* syntax, int depth, const Syntax* label) {
    Forms parts;
    append_elements(syntax->car, parts);
    const Root vector(heap_, remember(label, heap_.filled(Type::kVector, parts.size(), kFalse)));
    for (std::size_t i = 0; i < parts.size(); i++) {
      const Value element = build(parts[i], depth);
      heap_.store(vector, slot(vector, i), element);
    }
    return vector;
  }

  Value remember(const Syntax* label, Value value) {
    if (label == nullptr) return value;
    const Root kept(heap_, value);
    const std::size_t index = labels_.try_emplace(label->immediate, labels_.size()).first->second;
    if (labelled_ == kNil || index == slots(labelled_).size()) {
      const Value larger = heap_.filled(Type::kVector, 2 * index + 1, kFalse);
      if (index > 0) std::ranges::copy(slots(labelled_), slots(larger).data());
      labelled_ = larger;
    }
    heap_.store(labelled_, slot(labelled_, index), kept);
    return kept;
  }

  Heap& heap_;
  Root labelled_;  // A vector, indexed through `labels_`.
  std::map<Value, std::size_t> labels_;
};

}  // namespace

const Syntax* append_elements(const Syntax* list, Forms& out) {
  for (; list->is_pair(); list = list->cdr) out.push_back(list->car);
  return list;
}

Arena::Arena(Heap& heap)
    : heap_(heap), arena_(heap.collecting_if_refused([&] { return tally_arena_new(heap.tally()); })) {}

void* Arena::allocate_at_limit(std::size_t size, std::size_t alignment) {
  if (no_collection_ == 0) {
    return heap_.collecting_if_refused([&] { return tally_arena_alloc_aligned(arena_, size, alignment); });
  }
  overflow_bytes_ += size;
  const std::uint64_t limit = tally_limit_read(heap_.tally()).bytes;
  if (overflow_bytes_ > std::max(limit, kLeastOverflowBytes)) fail_out_of_memory();
  return overflow_.allocate(size, alignment);
}

Arena::~Arena() {
  tally_arena_free(arena_);
  for (tally_handle* handle : handles_) tally_handle_free(heap_.mutator(), handle);
}

std::string_view Arena::copy(std::string_view text) {
  auto* bytes = static_cast<char*>(do_allocate(text.size() + 1, 1));
  return {bytes, text.copy(bytes, text.size())};
}

const Syntax* Arena::text(Kind kind, std::string_view text, Location where) {
  return make(Syntax{.kind = kind, .where = where, .text = copy(text)});
}

const Syntax* Arena::list(std::span<const Syntax* const> elements, const Syntax* end, Location where) {
  for (std::size_t i = elements.size(); i-- > 0;) {
    end = make(Syntax{.kind = Kind::kPair, .where = where, .car = elements[i], .cdr = end});
  }
  return end;
}

const Syntax* Arena::from_value(Value value, Location where, int depth) {
  if (depth > kMaxNesting || made_ > kMaxEvalNodes) fail("eval: the expression is circular, too deep or too large");
  const NoCollection value_stays_put(*this);
  Forms parts;
  if (is_pair(value)) {
    for (; is_pair(value); value = cdr(value)) parts.push_back(from_value(car(value), where, depth + 1));
    return list(parts, from_value(value, where, depth + 1), where);
  }
  if (is(value, Type::kVector)) {
    for (const Value element : slots(value)) parts.push_back(from_value(element, where, depth + 1));
    return make(Syntax{.kind = Kind::kVector, .where = where, .car = list(parts, &kNilSyntax, where)});
  }
  if (is(value, Type::kSymbol)) return text(Kind::kSymbol, bytes_of(value), where);
  if (is(value, Type::kString)) return text(Kind::kString, encode_utf8(chars_of(value)), where);
  if (is_flonum(value)) return make(Syntax{.kind = Kind::kFlonum, .where = where, .number = flonum_of(value)});
  if (!is_object(value)) return make(Syntax{.where = where, .immediate = value});
  handles_.push_back(tally_handle_new_value(heap_.mutator(), bits(value)));
  if (handles_.back() == nullptr) fail_out_of_memory();
  return make(Syntax{.kind = Kind::kObject, .where = where, .handle = handles_.back()});
}

Value to_value(Heap& heap, const Syntax* syntax) { return ValueBuilder(heap).build(syntax, 0); }

void fail_at(const Syntax* form, const std::string& message) {
  throw Failure{.message = message, .where = form->where};
}

}  // namespace scheme
