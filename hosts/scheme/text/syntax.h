// Source code and data as the reader gives them: trees outside the heap. They never move, so the reader, the macro
// expander and the code generator need no roots. Only `to_value` and the linker allocate in the heap.
#pragma once

#include <memory_resource>
#include <string>
#include <vector>

#include "vm/heap.h"

namespace scheme {

struct Scope;

// How deep lists may nest in a source file or in what `read` reads. It bounds their use of the C stack.
constexpr int kMaxNesting = 10000;

struct Syntax {
  enum class Kind : std::uint8_t {
    kImmediate,   // `immediate`
    kFlonum,      // `number`
    kString,      // `text`
    kBytevector,  // `text`
    kSymbol,      // `text`. If a macro inserted it: `car` is the template's identifier, and `scope` the macro's.
    kPair,        // `car` and `cdr`
    kVector,      // The elements are the list `car`.
    kLabel,       // #n=, with n in `immediate` and the datum in `car`.
    kLabelUse,    // #n#
    kObject,      // Any other value given to `eval`, in `handle`.
  };

  Kind kind = Kind::kImmediate;
  Location where = {};
  Value immediate = kUndefined;
  double number = 0;
  std::string_view text = {};
  const Syntax* car = nullptr;
  const Syntax* cdr = nullptr;
  Scope* scope = nullptr;
  tally_handle* handle = nullptr;

  [[nodiscard]] bool is_pair() const { return kind == Kind::kPair; }
  [[nodiscard]] bool is_symbol() const { return kind == Kind::kSymbol; }
  [[nodiscard]] bool is_nil() const { return kind == Kind::kImmediate && immediate == kNil; }
  [[nodiscard]] bool is_named(std::string_view name) const { return is_symbol() && text == name; }
  [[nodiscard]] bool starts_with(std::string_view name) const { return is_pair() && car->is_named(name); }
};

using Forms = std::vector<const Syntax*>;
inline constexpr Syntax kNilSyntax = {.immediate = kNil};

// Adds the elements of a list to `out`, and gives what ends it.
const Syntax* append_elements(const Syntax* list, Forms& out);

// Memory for trees that die together, in the `compiler` space. It runs no destructors. At the limit it collects.
class Arena final : std::pmr::memory_resource {
 public:
  // For code that points into the heap while it builds a tree. What the limit refuses meanwhile comes from `malloc`,
  // up to as much again.
  class NoCollection {
   public:
    explicit NoCollection(Arena& arena) : arena_(arena) { arena_.no_collection_++; }
    ~NoCollection() { arena_.no_collection_--; }

   private:
    Arena& arena_;
  };

  explicit Arena(Heap& heap);
  ~Arena() override;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  std::pmr::memory_resource* memory() { return this; }
  template <class T>
  T* make(T value) {
    made_++;
    return new (do_allocate(sizeof(T), alignof(T))) T(std::move(value));
  }
  [[nodiscard]] std::size_t made() const { return made_; }

  std::string_view copy(std::string_view text);
  const Syntax* text(Syntax::Kind kind, std::string_view text, Location where);
  const Syntax* list(std::span<const Syntax* const> elements, const Syntax* end, Location where);
  const Syntax* from_value(Value value, Location where, int depth = 0);

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    void* block = tally_arena_alloc_aligned(arena_, size, alignment);
    return block != nullptr ? block : allocate_at_limit(size, alignment);
  }
  void do_deallocate(void* /*block*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  void* allocate_at_limit(std::size_t size, std::size_t alignment);

  Heap& heap_;
  tally_arena* arena_;
  int no_collection_ = 0;
  std::pmr::monotonic_buffer_resource overflow_;
  std::uint64_t overflow_bytes_ = 0;
  std::vector<tally_handle*> handles_;
  std::size_t made_ = 0;
};

Value to_value(Heap& heap, const Syntax* syntax);

[[noreturn]] void fail_at(const Syntax* form, const std::string& message);

}  // namespace scheme
