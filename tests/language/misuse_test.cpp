// Each misuse gets a message that names it.
#include <gmock/gmock.h>
#include <ucontext.h>

#include "base/address.h"
#include "language/support.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

// One collector thread, so that the forked child of a death test lacks none.
TestHeap verified_heap(unsigned scanned = 0) { return TestHeap({"--gc-verify", "--gc-threads=1"}, scanned); }

TEST(Misuse, AnObjectOfAnotherHeapIsRefused) {
  const TestHeap other;
  const Node* node = new_node(other.self());
  tally_leave(other.self());
  const TestHeap heap;
  const auto refused = [](bool failed) { return failed ? tally_last_error() : ""; };
  const auto says_so = HasSubstr("no object of this heap");
  const tally_stack_info owned{.owner = node};
  EXPECT_THAT(refused(tally_pin(heap.self(), node) == TALLY_ERROR_INVALID), says_so);
  EXPECT_THAT(refused(tally_weak_new(heap.self(), node) == nullptr), says_so);
  EXPECT_THAT(refused(tally_weak_new(heap.self(), nullptr) == nullptr), says_so);
  EXPECT_THAT(refused(tally_finalizer_add(heap.self(), node, nullptr, nullptr) == nullptr), says_so);
  EXPECT_THAT(refused(tally_stack_new(heap.self(), &owned) == nullptr), says_so);
}

TEST(MisuseDeathTest, TheWrongHeap) {
  const TestHeap other = verified_heap();
  const Rooted<Node> foreign(other.self(), new_node(other.self()));
  tally_weak* weak = tally_weak_new(other.self(), foreign.get());
  tally_handle* handle = tally_handle_new(other.self(), nullptr);
  other.collect();
  tally_leave(other.self());
  const TestHeap heap = verified_heap();
  const Rooted<Node> node(heap.self(), new_node(heap.self()));
  EXPECT_DEATH(tally_weak_free(heap.self(), weak), "wrong heap: a weak handle");
  EXPECT_DEATH(tally_handle_set(heap.self(), handle, node.get()), "wrong heap: a handle");
  EXPECT_DEATH((tally_store(heap.self(), foreign.get(), &foreign->next, node.get()), heap.collect()),
               "wrong heap: a reference was stored into");
  node->other = foreign.get();
  EXPECT_DEATH(heap.collect(), "wrong heap: the field at offset 16 of `node`.* movable object of another heap");
}

TEST(MisuseDeathTest, AnUnattachedThreadOrOneThatHasLeft) {
  const TestHeap heap = verified_heap();
  EXPECT_DEATH(std::thread([&] { new_node(heap.self()); }).join(), "unattached thread");
  EXPECT_DEATH((tally_leave(heap.self()), tally_handle_new(heap.self(), nullptr)),
               "between tally_leave and tally_enter");
  EXPECT_DEATH((tally_detach(heap.self()), new_node(heap.self())), "unattached thread");
}

TEST(MisuseDeathTest, ADoubleUnpin) {
  const auto unpin_twice = [](const TestHeap& heap) {
    const Node* node = new_node(heap.self());
    require(tally_pin(heap.self(), node) == TALLY_OK && tally_unpin(heap.self(), node) == TALLY_OK);
    return tally_unpin(heap.self(), node);
  };
  EXPECT_EQ(unpin_twice(TestHeap()), TALLY_ERROR_INVALID);
  EXPECT_THAT(tally_last_error(), HasSubstr("unpinned twice"));
  EXPECT_DEATH(unpin_twice(verified_heap()), "unpinned twice");
}

enum class Then : std::uint8_t { kCollect, kPushAgain, kReturn };

[[gnu::noinline]] void pop_out_of_order(tally_mutator* self, Then then) {
  std::array<Node*, 2> variables{};
  std::array<tally_root, 2> roots{};
  for (std::size_t i = 0; i < roots.size(); ++i) tally_root_push(self, &roots[i], &variables[i]);
  for (tally_root& root : roots) tally_root_pop(self, &root);
  if (then == Then::kPushAgain) tally_root_push(self, roots.data(), variables.data());
  if (then != Then::kReturn) tally_collect(self, TALLY_COLLECT_YOUNG);
}

TEST(MisuseDeathTest, RootsPoppedOutOfOrder) {
  EXPECT_DEATH(pop_out_of_order(TestHeap().self(), Then::kCollect), "popped out of order");
  EXPECT_DEATH(pop_out_of_order(TestHeap().self(), Then::kPushAgain), "popped out of order");
  const TestHeap heap = verified_heap();
  EXPECT_DEATH((pop_out_of_order(heap.self(), Then::kReturn), heap.collect()), "popped out of order");
}

TEST(MisuseDeathTest, ARootWhoseFrameWasUsedAgain) {
  const TestHeap heap = verified_heap();
  Node* variable = nullptr;
  const auto collect_with = [&](std::uintptr_t below, std::uintptr_t slot) {
    tally_root root;
    tally_root_push(heap.self(), &root, &variable);
    root = {Address{below}.as<tally_root>(), slot};
    heap.collect();
  };
  for (const std::uintptr_t stray : {0xbUL, 0x1000UL, 0x2d6d656d2d2d0048UL}) {
    EXPECT_DEATH(collect_with(stray, Address::of(&variable).bits), "or not at all");
    EXPECT_DEATH(collect_with(0, stray), "or not at all");
  }
}

TEST(MisuseDeathTest, AValueInARef) {
  const auto keep_as_ref = [](std::uint64_t mask, std::uint64_t tag) {
    const auto heap = make_heap({"--gc-verify", "--gc-threads=1"});
    const tally_encoding encoding{.test_mask = mask, .test_bits = tag};
    const tally_type_info info{.name = "blob"};
    require(tally_encoding_set(heap.get(), &encoding) == TALLY_OK);
    const tally_type blob = tally_type_register(heap.get(), &info);
    tally_mutator* self = tally_attach(heap.get());
    tally_handle_new(self, Address{Address::of(tally_alloc(self, blob, 16)).bits | tag}.as());
    tally_collect(self, TALLY_COLLECT_FULL);
  };
  EXPECT_DEATH(keep_as_ref(7, 1), "a value in a ref: a handle .* encodes `blob`");
  EXPECT_DEATH(keep_as_ref(0xFFFFULL << 48, 0xFFFCULL << 48), "a value in a ref: a handle .* encodes `blob`");
}

TEST(MisuseDeathTest, AReferenceIntoDeadMemoryIsNamedWhereverItIsKept) {
  const TestHeap heap = verified_heap();
  tally_mutator* self = heap.self();
  const Rooted<Node> keeps_the_region(self, new_node(self));
  const Node* dead = new_node(self);
  heap.collect();
  const tally_finalize_fn ignore = [](tally_mutator*, void*, void*) {};
  const char* const named = "stale reference|use-after-poison";  // ASan may be first.
  EXPECT_DEATH((tally_pin(self, dead), heap.collect()), "stale reference");
  EXPECT_DEATH((tally_weak_new(self, dead), heap.collect()), named);
  EXPECT_DEATH((tally_finalizer_add(self, dead, ignore, nullptr), heap.collect()), named);
}

TEST(MisuseDeathTest, Stacks) {
  const TestHeap heap = verified_heap(TALLY_SCAN_THREADS);
  tally_mutator* self = heap.self();
  std::vector<char> memory(256 * kKiB);
  const tally_stack_info with_memory{.memory = memory.data(), .size = memory.size()};
  EXPECT_DEATH(tally_stack_switch(self, tally_stack_new(self, &with_memory), nullptr, nullptr), "no `jump`");

  const tally_stack_info plain{};
  tally_stack* stack = tally_stack_new(self, &plain);
  EXPECT_DEATH((tally_stack_switch(self, stack, nullptr, nullptr), tally_stack_free(self, stack)), "is running");

  static tally_mutator* on_unknown_stack = self;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  const auto collect = +[] { tally_collect(on_unknown_stack, TALLY_COLLECT_FULL); };
  makecontext(&context, collect, 0);
  EXPECT_DEATH(setcontext(&context), "a stack that Tally does not know of");
}

TEST(Misuse, BadDescriptionsAreRefusedByName) {
  const TestHeap heap;
  const auto error_for = [&](std::uint64_t refs, std::uint64_t weak, std::uint64_t dependents) {
    const tally_type_info info{.name = "entry", .refs = refs, .weak = weak, .dependents = dependents};
    return tally_type_register(heap.get(), &info) == 0 ? tally_last_error() : "";
  };
  EXPECT_THAT(error_for(0b1100, 0b1100, 0), HasSubstr("one key"));
  EXPECT_THAT(error_for(0b1000, 0b0100, 0), HasSubstr("not among its `refs`"));
  EXPECT_THAT(error_for(0b1100, 0b1000, 0b0100), HasSubstr("must come after"));
  EXPECT_THAT(error_for(0b0110, 0b0010, 0b0100), HasSubstr("tally_weak_link"));
  EXPECT_THAT(error_for(0b1100, 0, 0b1000), HasSubstr("no `weak`"));

  EXPECT_EQ(tally_scan_conservatively(heap.get(), TALLY_SCAN_THREADS), TALLY_ERROR_INVALID);
  EXPECT_THAT(tally_last_error(), HasSubstr("before the first tally_attach"));
  const tally_stack_info sizeless{.memory = &heap};
  EXPECT_EQ(tally_stack_new(heap.self(), &sizeless), nullptr);
  EXPECT_THAT(tally_last_error(), HasSubstr("given together"));
  const std::size_t offset = 57;
  const tally_code_refs past_the_end{.refs = &offset, .ref_count = 1};
  EXPECT_EQ(tally_code_track(heap.self(), tally_code_alloc(heap.get(), 64), &past_the_end), TALLY_ERROR_INVALID);
  EXPECT_THAT(tally_last_error(), HasSubstr("offset 57: the block has 64 bytes"));
}

}  // namespace
}  // namespace tally::test
