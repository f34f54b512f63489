// The chunk map outgrows its table under a mutator's and a collector's feet.

#include <gtest/gtest.h>
#include <tally/tally.h>

#include <vector>

#include "api/heap.h"

namespace tally {
namespace {

// Puts each of the first reservations further from the last than the map's table reaches.
class SpreadingOs final : public Os {
 public:
  ~SpreadingOs() override {
    for (const auto& [start, bytes] : gaps_) Os::unreserve(start, bytes);
  }

  Address try_reserve(std::size_t bytes, std::size_t alignment) noexcept override {
    if (gaps_.size() == kGaps) return Os::try_reserve(bytes, alignment);
    const std::size_t gap_bytes = (std::size_t{3} << 30) << gaps_.size();
    const Address start = Os::try_reserve(bytes + gap_bytes, alignment);
    if (start) gaps_.emplace_back(start + bytes, gap_bytes);
    return start;
  }
  [[nodiscard]] bool has_spread() const { return gaps_.size() == kGaps; }

 private:
  static constexpr std::size_t kGaps = 4;
  std::vector<std::pair<Address, std::size_t>> gaps_;
};

struct Link {
  tally_header header;
  Link* next;
  std::uint64_t number;
};

class FarChunks : public testing::TestWithParam<NurseryMode> {};

TEST_P(FarChunks, LoseNoOldToYoungReference) {
  constexpr std::uint64_t kLinks = 100'000;
  constexpr std::size_t kLinkBytes = 200;
  SpreadingOs os;
  tally_options options;
  options.gc.nursery = GetParam();
  options.gc.verify = true;
  tally_heap* heap = nullptr;
  ASSERT_EQ(create_heap(options, os, &heap), TALLY_OK);
  const tally_type_info info{.name = "link", .refs = TALLY_REF(Link, next)};
  const tally_type type = tally_type_register(heap, &info);
  tally_mutator* self = tally_attach(heap);

  // Appending makes each collection's survivors hang from one old object.
  auto* first = static_cast<Link*>(tally_alloc(self, type, kLinkBytes));
  Link* last = first;
  tally_root first_root;
  tally_root last_root;
  tally_root_push(self, &first_root, &first);
  tally_root_push(self, &last_root, &last);
  for (std::uint64_t number = 1; number < kLinks; ++number) {
    auto* link = static_cast<Link*>(tally_alloc(self, type, kLinkBytes));
    link->number = number;
    tally_store(self, last, &last->next, link);
    last = link;
    if (number % 7000 == 0) tally_collect(self, TALLY_COLLECT_YOUNG);
  }

  std::uint64_t found = 0;
  for (const Link* link = first; link != nullptr && link->number == found; link = link->next) ++found;
  EXPECT_EQ(found, kLinks);
  EXPECT_TRUE(os.has_spread());
  tally_heap_destroy(heap);
}

// The mutator's copy of the table says that a chunk is all old, and is outgrown before that changes.
TEST_P(FarChunks, DoNotLeaveAMutatorWithOldNews) {
  SpreadingOs os;
  tally_options options;
  options.gc.nursery = GetParam();
  tally_heap* heap = nullptr;
  ASSERT_EQ(create_heap(options, os, &heap), TALLY_OK);
  const tally_type_info info{.name = "link", .refs = TALLY_REF(Link, next)};
  const tally_type type = tally_type_register(heap, &info);
  tally_mutator* self = tally_attach(heap);
  const tally_handle* holder = tally_handle_new(self, tally_alloc(self, type, sizeof(Link)));
  for (int round = 0; round < 3; ++round) {
    tally_collect(self, TALLY_COLLECT_FULL);
    if (round == 2) tally_alloc(self, type, 20 * kKiB);  // In a far chunk.
    const void* young = tally_alloc(self, type, sizeof(Link));
    auto* old = static_cast<Link*>(tally_handle_get(holder));
    tally_store(self, old, &old->next, young);
    const std::uint64_t before = tally_space_stats_read(heap, TALLY_SPACE_OBJECT).footprint_objects;
    tally_collect(self, TALLY_COLLECT_YOUNG);
    ASSERT_EQ(tally_space_stats_read(heap, TALLY_SPACE_OBJECT).footprint_objects, before) << "round " << round;
  }
  tally_heap_destroy(heap);
}

INSTANTIATE_TEST_SUITE_P(Modes, FarChunks, testing::Values(NurseryMode::kInPlace, NurseryMode::kCopying));

}  // namespace
}  // namespace tally
