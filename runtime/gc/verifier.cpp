#include "gc/verifier.h"

#include <array>
#include <bitset>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/check.h"
#include "gc/roots.h"
#include "gc/verified_heaps.h"

namespace tally {
namespace {

constexpr std::array<const char*, kRootKinds.size()> kRootNames = {"a scoped root",
                                                                   "a slot of a thread's stack callback",
                                                                   "a handle",
                                                                   "a slot of a root callback",
                                                                   "a root of a stack or of code",
                                                                   "the object of a queued finalizer"};

class Verifier {
 public:
  Verifier(HeapState& heap, VerifyWhen when) : heap_(heap), when_(when), chunks_(heap.spaces.chunk_map().view()) {}

  void run() {
    find_objects();
    compare_with_books();
    heap_.remembered.for_each_batch([&](auto entries) {
      for (const RememberedSet::Entry& entry : entries) {
        if (chunk_kind(chunks_, entry.object) == ChunkKind::kOutside) {
          fail("wrong heap: a reference was stored into " + hex(entry.object.bits) +
               " with a mutator of this heap, but that is no object of it");
        }
        remembered_.insert(entry.slot().bits);
      }
    });
    verify_scoped_roots(heap_);
    trace();
    if (has_run_out_) throw std::bad_alloc();
    if (when_ == VerifyWhen::kAfterFull && !has_conservative_roots_ && reached_ != found_total_) {
      fail("the collection kept " + std::to_string(found_total_) + " objects, but " + std::to_string(reached_) +
           " are reachable: does a callback visit different slots each time?");
    }
  }

 private:
  // For a humongous object, these are for the block of a region's size that it starts in.
  struct Block {
    std::bitset<kRegionWords> starts, reached;
  };

  static std::size_t bit_of(Address address) { return address.offset_in(kRegionBytes) / kWordBytes; }

  Block& block_of(Address address) {
    const Address start = address.align_down(kRegionBytes);
    if (start != last_block_start_) last_block_ = &blocks_[start.bits];
    last_block_start_ = start;
    return *last_block_;
  }

  void add_object(Address object, tally_space space, bool old) {
    const Header header = Header::of(object);
    const bool small = space != TALLY_SPACE_HUMONGOUS;
    const std::size_t bytes = header.small_bytes();
    const bool sound_size = small ? bytes != 0 && bytes % kWordBytes == 0 && bytes <= TALLY_MAX_SMALL_SIZE : bytes == 0;
    if (!heap_.types.has(header.type()) || !sound_size ||
        header.has(Header::kForwarded | Header::kHeld | Header::kAwaited) || header.has(Header::kOld) != old ||
        (small && header.has(Header::kNonMovable) != (space != TALLY_SPACE_OBJECT))) {
      fail("the object at " + hex(object.bits) + " has the bad header " + hex(header.bits) +
           ": its type was never registered, or something wrote over it" +
           (previous_ ? "; the object before it is " + describe(previous_) : ""));
    }
    block_of(object).starts.set(bit_of(object));
    found_[space] += Count::one(size_of(object));
    ++found_total_;
    previous_ = object;
  }

  void find_objects() {
    heap_.spaces.regions().for_each_in_use([&](const Region& region) {
      previous_ = {};
      for_each_old_object(region, [&](Address object, Header) { add_object(object, region.space, true); });
      previous_ = {};
      for_each_young_object(region, [&](Address object, Header header) {
        add_object(object, region.space, false);
        return header.small_bytes();
      });
    });
    heap_.spaces.for_each_humongous([&](const Humongous& humongous) {
      previous_ = {};
      add_object(humongous.object(), TALLY_SPACE_HUMONGOUS, humongous.marked.load(std::memory_order_relaxed));
    });
  }

  void compare_with_books() {
    const CollectedCounts books = heap_.books.footprints();
    for (std::size_t space = 0; space < kCollectedSpaces; ++space) {
      if (books[space] == found_[space]) continue;
      fail("the books have " + describe(books[space]) + " in space " + std::to_string(space) + ", but a walk finds " +
           describe(found_[space]) + ": was a header overwritten?");
    }
  }

  // No exception may pass through the walk of the roots, or the VM's callbacks.
  auto without_throwing(auto visit) {
    return [this, visit](Edge edge) { has_run_out_ = has_run_out_ || !try_grow([&] { visit(edge); }); };
  }

  void trace() {
    const auto visit = without_throwing([&](Edge edge) { check_edge(edge); });
    CallbackVisitor adapter(heap_.world.decoder(), visit, false);
    for (const RootKind kind : kRootKinds) {
      root_name_ = kRootNames[std::to_underlying(kind)];
      visit_roots(heap_, kind, adapter);
    }
    // A collection leaves no weak reference to the dead, so here they all count as strong.
    root_name_ = kRootNames[std::to_underlying(RootKind::kFiber)];
    heap_.stacks.for_each(false, [&](const RootSet& set) { visit_root_set(set, adapter); });
    root_name_ = "a pinned object";
    heap_.pins.for_each(false, [&](Address object) { check_edge({&object.bits, object}); });
    root_name_ = "a weak handle, finalizer or owner";
    for (const WeakTable* table : {&heap_.weak, &heap_.weak_before_finalizers}) {
      table->for_each([&](WeakEntry& entry) { expect_object({&entry.object.bits, entry.object}); });
    }
    trace_conservative_roots();
    while (!stack_.empty()) {
      holder_ = stack_.back();
      stack_.pop_back();
      const Layout& layout = heap_.types.layouts()[Header::of(holder_).type()];
      for_each_slot(holder_, size_of(holder_) / kWordBytes, layout, heap_.world.decoder(), visit);
    }
  }

  // It finds the objects from its own list of them.
  void trace_conservative_roots() {
    const auto visit = without_throwing([&](Edge edge) {
      Address object = edge.target.align_down(kWordBytes);
      if (const Humongous* humongous = heap_.spaces.humongous_at(object)) object = humongous->object();
      const Block& block = block_of(object);
      const std::size_t lowest = saturating_sub(bit_of(object), TALLY_MAX_SMALL_SIZE / kWordBytes);
      while (!block.starts.test(bit_of(object)) && bit_of(object) != lowest) object = object - kWordBytes;
      if (block.starts.test(bit_of(object)) && edge.target - object < size_of(object))
        check_edge({&object.bits, object});
    });
    CallbackVisitor adapter(heap_.world.decoder(), visit, false);
    ConservativeScan scan(heap_, adapter);
    scan.scan_roots();
    has_conservative_roots_ = heap_.scans_threads || !heap_.scanned_ranges.empty();
    heap_.stacks.for_each(false, [&](const RootSet& set) {
      has_conservative_roots_ |= set.machine.is_scanned();
      if (Stacks::is_conditional(set)) scan.scan_stack(set.machine);
    });
  }

  bool is_object(Address address) {
    return address.offset_in(kWordBytes) == 0 && block_of(address).starts.test(bit_of(address));
  }

  // For an edge that leads to no object. Read in the heap's encoding, it might.
  void expect_not_encoded(Edge edge) {
    const Address decoded{tally_impl_decode(&heap_.world.decoder(), edge.target.bits)};
    if (*edge.slot != edge.target.bits || chunk_kind(chunks_, decoded) == ChunkKind::kOutside || !is_object(decoded))
      return;
    fail("a value in a ref: " + describe(edge) + " holds " + hex(edge.target.bits) + ", which encodes " +
         describe(decoded) + "; a tagged word needs `values`, `tail_values` or a call that ends in _value");
  }

  void expect_object(Edge edge) {
    if (is_object(edge.target)) return;
    expect_not_encoded(edge);
    fail("stale reference: " + describe(edge) + " points to " + hex(edge.target.bits) +
         ", where no object starts; was it kept without a root across a call that may collect, or does "
         "it point past a header?");
  }

  void check_edge(Edge edge) {
    const Address target = edge.target;
    if (heap_.config.stress_interval != 0 && *edge.slot == kPoisonWord) {
      fail("stale reference: " + describe(edge) + " holds poison, so it was never set, or was read from an object " +
           "that had died or moved");
    }
    if (chunk_kind(chunks_, target) == ChunkKind::kOutside) {
      expect_not_encoded(edge);
      if (!target || !VerifiedHeap::any_may_move(target)) return;
      fail("wrong heap: " + describe(edge) + " points to " + hex(target.bits) + ", a movable object of another heap");
    }
    expect_object(edge);
    Block& block = block_of(target);
    if (holder_ && has_flag(holder_, Header::kOld) && !has_flag(target, Header::kOld) && !is_remembered(edge)) {
      fail("missed barrier: " + describe(edge) + " points to the young " + describe(target) +
           ", but was not written with tally_store or its kin, by a mutator of this heap");
    }
    if (block.reached.test(bit_of(target))) return;
    block.reached.set(bit_of(target));
    ++reached_;
    stack_.push_back(target);
  }

  [[nodiscard]] bool is_remembered(Edge edge) const {
    const Address logged = has_flag(holder_, Header::kRememberWhole) ? holder_ : Address::of(edge.slot);
    return heap_.remembered.overflowed() || remembered_.contains(logged.bits);
  }

  static std::string hex(std::uint64_t word) {
    std::array<char, 24> text{};
    std::snprintf(text.data(), text.size(), "%#" PRIx64, word);
    return text.data();
  }
  static std::string describe(Count count) {
    return std::to_string(count.objects) + " objects of " + std::to_string(count.bytes) + " bytes";
  }
  [[nodiscard]] std::string describe(Address object) const {
    return std::string("`") + heap_.types.stats(Header::of(object).type()).name + "` at " + hex(object.bits);
  }
  [[nodiscard]] std::string describe(Edge edge) const {
    const Address slot = Address::of(edge.slot);
    if (!holder_) return root_name_ + (" at " + hex(slot.bits));
    if (slot - holder_ >= size_of(holder_)) return "the slot at " + hex(slot.bits) + " of " + describe(holder_);
    return "the field at offset " + std::to_string(slot - holder_) + " of " + describe(holder_);
  }

  [[noreturn]] void fail(const std::string& fault) const {
    die("--gc-verify, %s a collection: %s", when_ == VerifyWhen::kBefore ? "before" : "after", fault.c_str());
  }

  static constexpr std::uint64_t kPoisonWord = Bits::kAll / 0xff * Spaces::kPoisonByte;

  HeapState& heap_;
  const VerifyWhen when_;
  const tally_impl_chunk_map chunks_;
  std::unordered_map<std::uintptr_t, Block> blocks_;
  Address last_block_start_{};
  Block* last_block_ = nullptr;
  std::unordered_set<std::uintptr_t> remembered_;
  std::vector<Address> stack_;
  CollectedCounts found_;
  std::uint64_t found_total_ = 0;
  std::uint64_t reached_ = 0;
  bool has_run_out_ = false;
  bool has_conservative_roots_ = false;  // They may differ from one look to the next.
  Address previous_{};                   // In the walk.
  Address holder_{};                     // Of the slots being checked. Null for roots.
  const char* root_name_ = "";
};

}  // namespace

void verify_heap(HeapState& heap, VerifyWhen when) noexcept {
  if (!try_grow([&] { Verifier(heap, when).run(); })) {
    warn("--gc-verify ran out of memory, and skipped one check");
  }
}

}  // namespace tally
