#include "soak/workshop.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "trace_reader/reader.h"

namespace tally::soak {
namespace {

constexpr std::size_t kShelfBytes = test::Array::size_for(Workshop::kShelfSlots);

std::string name_of(int space, const char* figure) {
  return std::string(tally_space_name(static_cast<tally_space>(space))) + '.' + figure;
}

struct Walk {
  static bool visit(void* object, void* data) {
    Walk& walk = *static_cast<Walk*>(data);
    if (walk.stats.collections == 0) walk.stats = tally_stats_read(walk.workshop.heap.get());
    const std::size_t size = tally_size_of(object);
    tally_space space =
        tally_type_of(object) == walk.workshop.fixed_type ? TALLY_SPACE_NON_MOVABLE : TALLY_SPACE_OBJECT;
    if (size > TALLY_MAX_SMALL_SIZE) space = TALLY_SPACE_HUMONGOUS;
    walk.bytes[space] += size;
    ++walk.objects[space];
    return true;
  }

  const Workshop& workshop;
  tally_stats stats{};  // Read while the world is stopped.
  std::array<std::uint64_t, TALLY_SPACE_MANUAL> bytes{}, objects{};
};

}  // namespace

void expect_equal(std::uint64_t found, std::uint64_t expected, const std::string& what) {
  if (found == expected) return;
  throw std::runtime_error(what + " is " + std::to_string(found) + ", not " + std::to_string(expected));
}

Workshop::Workshop(const test::Flags& flags) : heap(flags) {
  shelf_ = tally_handle_new(heap.self(), test::new_array(heap.self(), kShelfSlots));
  test::require(shelf_ != nullptr && manual_ != nullptr && internal_ != nullptr);
  tallied[TALLY_SPACE_OBJECT].allocate(kShelfBytes);
}

Workshop::~Workshop() {
  for (std::atomic<Parcel*>& mailbox : mailboxes) {
    if (Parcel* parcel = mailbox.load()) tally_pool_free(pool(parcel->space), parcel, parcel->size);
  }
  // The ties' callbacks need `tallied`, which goes before the heap does.
  tally_handle_free(heap.self(), shelf_);
  tally_finalizers_drain(heap.self());
  heap.collect();
}

void Workshop::open(Parcel* parcel) {
  if (parcel == nullptr) return;
  const auto [space, size] = *parcel;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(parcel);
  if (bytes[sizeof(Parcel)] != size % 256 || bytes[size - 1] != size % 256) {
    throw std::runtime_error("a block changed on its way between threads");
  }
  tally_pool_free(pool(space), parcel, size);
  tallied[space].free(size);
}

void Workshop::compare_with_walk(tally_mutator* self) const {
  Walk walk{*this};
  tally_walk(self, Walk::visit, &walk);
  for (int space = 0; space < TALLY_SPACE_MANUAL; ++space) {
    const tally_space_stats& books = walk.stats.spaces[space];
    if (books.footprint_bytes == walk.bytes[space] && books.footprint_objects == walk.objects[space] &&
        books.live_bytes == walk.bytes[space]) {
      continue;  // With no call to `malloc`, which under a sanitizer does not survive another thread's fork.
    }
    expect_equal(books.footprint_bytes, walk.bytes[space], "against a walk, " + name_of(space, "footprint_bytes"));
    expect_equal(books.footprint_objects, walk.objects[space],
                 "against a walk, " + name_of(space, "footprint_objects"));
    expect_equal(books.live_bytes, walk.bytes[space], "against a walk, " + name_of(space, "live_bytes"));
  }
}

void Workshop::compare_with_workers() const {
  compare_with_walk(heap.self());
  const tally_stats stats = heap.stats();
  for (int space = 0; space < TALLY_SPACE_METADATA; ++space) {
    const tally_space_stats& books = stats.spaces[space];
    expect_equal(books.allocated_bytes, tallied[space].allocated_bytes, name_of(space, "allocated_bytes"));
    expect_equal(books.allocated_objects, tallied[space].allocated_objects, name_of(space, "allocated_objects"));
    if (space >= TALLY_SPACE_MANUAL) {
      expect_equal(books.freed_bytes, tallied[space].freed_bytes, name_of(space, "freed_bytes"));
    }
  }
}

void Workshop::clear() {
  for (std::atomic<Parcel*>& mailbox : mailboxes) open(mailbox.exchange(nullptr));
  tally_fill(heap.self(), shelf(), shelf()->slots(), nullptr, kShelfSlots);
  heap.collect();
  tally_finalizers_run(heap.self(), SIZE_MAX);
  expect_equal(finalizers_due, 0, "the number of finalizers that never ran");
  compare_with_workers();
  const tally_stats stats = heap.stats();
  expect_equal(stats.total.footprint_bytes - stats.spaces[TALLY_SPACE_METADATA].footprint_bytes, kShelfBytes,
               "the footprint with everything dropped");
}

TraceSummary TraceSummary::of_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw std::runtime_error("there is no trace at " + path);
  trace::Reader reader([&](char* into, std::size_t room) { return std::fread(into, 1, room, file.get()); });
  TraceSummary summary;
  bool has_lost = false;
  for (trace::Event event{}; (event = reader.next()) != trace::Event::kEnd;) {
    has_lost |= event == trace::Event::kLoss;
    if (event != trace::Event::kAllocate && event != trace::Event::kFree) continue;
    auto& bytes = event == trace::Event::kAllocate ? summary.allocated_bytes : summary.freed_bytes;
    bytes[reader.tables().sites[reader.block().site].space] += reader.block().size;
  }
  summary.is_whole = reader.is_complete() && !has_lost;
  summary.collections = reader.collections();
  return summary;
}

}  // namespace tally::soak
