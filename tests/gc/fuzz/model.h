// What the heap should hold and what its books should say, worked out from the public headers alone.
#pragma once

#include <tally/tally.h>

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gc/fuzz/shapes.h"

namespace tally::fuzz {

struct Object;

// A field or root: `bits`, or-ed with the target's address if it has one.
struct Word {
  std::uint64_t bits = 0;
  Object* target = nullptr;

  [[nodiscard]] std::uint64_t encoded() const;
};

struct Object {
  tally_type type = 0;
  tally_space space = TALLY_SPACE_OBJECT;
  bool asked_non_movable = false;
  std::uint8_t vm_bits = 0;
  tally_word* address = nullptr;
  std::vector<Word> words;  // The first stands for the header, and is unused.
  bool is_old = false;
  bool is_reached = false;

  [[nodiscard]] std::uint64_t bytes() const { return words.size() * sizeof(tally_word); }
  [[nodiscard]] WordKind kind_of(std::size_t word) const { return layouts()[type - 1].kind_of(word); }
  [[nodiscard]] tally_header& header() const { return *reinterpret_cast<tally_header*>(address); }
};

struct Root {
  WordKind kind = WordKind::kRef;
  Word expected;
  std::uint64_t variable = 0;      // What the heap sees...
  tally_handle* handle = nullptr;  // ...unless this is set.
};

// Not thread-safe.
class Model {
 public:
  Model(tally_heap* heap, const Encoding& encoding) : heap_(heap), encoding_(encoding) {}

  Root& add_root(WordKind kind) { return roots_.emplace_back(Root{.kind = kind, .expected = {}}); }
  // Books a new object whose words are zero.
  Object& add_object(void* address, tally_type type, std::size_t size, bool non_movable);

  // Collects the model as `end` says that the heap was, learns the new addresses, and compares everything.
  void follow_collection(const tally_gc_event& end);
  // These need the mutators quiet.
  void check_books();
  void check_object(const Object& object);

  void expect_equal(std::uint64_t actual, std::uint64_t expected, std::string_view what);
  // The first disagreement, or nothing.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] std::size_t object_count() const { return objects_.size(); }

 private:
  static constexpr std::size_t kSpaces = TALLY_SPACE_NON_MOVABLE + 1;

  void trace(bool is_full);
  void reach(const Word& expected, std::uint64_t actual, bool is_full);
  void sweep(bool is_full);
  void check_event(const tally_gc_event& end, const tally_space_stats& before);
  void check_space(const tally_space_stats& actual, const tally_space_stats& expected, std::string_view name);

  tally_heap* heap_;
  const Encoding& encoding_;
  std::vector<std::unique_ptr<Object>> objects_;  // The footprint: garbage stays until a collection frees it.
  std::deque<Root> roots_;
  std::vector<Object*> unscanned_;

  std::array<tally_space_stats, kSpaces> spaces_{};
  tally_space_stats sum_{};
  std::vector<tally_type_stats> types_{layouts().size()};
  std::uint64_t collections_ = 0, promoted_bytes_ = 0;
  std::string failure_;
};

}  // namespace tally::fuzz
