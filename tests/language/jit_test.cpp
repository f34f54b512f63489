// The inline paths, and references in code, from machine code that is generated with nothing but tally_jit_info.
#include <atomic>
#include <cstring>

#include "base/address.h"
#include "language/support.h"

#if defined(__x86_64__)
#include "language/jit_x86_64.h"
#else
#include "language/jit_aarch64.h"
#endif

namespace tally::test {
namespace {

tally_code* publish(tally_heap* heap, const machine::Assembler& assembled) {
  const std::size_t size = assembled.code.size() * sizeof assembled.code[0];
  tally_code* block = tally_code_alloc(heap, size);
  require(block != nullptr && tally_code_write(block, 0, assembled.code.data(), size) == TALLY_OK &&
          tally_code_publish(block) == TALLY_OK);
  return block;
}

template <class Function>
Function* entry_of(const tally_code* code) {
  return Address::of(tally_code_address(code)).as<Function>();
}

// void push(tally_mutator* self, uint64_t number): polls, allocates a node, and stores it at the head of the list that
// hangs from a constant in the code.
class CompiledPush {
 public:
  CompiledPush(tally_mutator* self, const Node* list, const void* owner = nullptr) {
    const machine::Assembler assembled = machine::push(tally_jit_info_read(tally_heap_of(self)), list);
    constant_ = assembled.constant;
    code_.reset(publish(tally_heap_of(self), assembled));
    const tally_code_refs refs{.refs = &constant_, .ref_count = 1, .owner = owner};
    require(tally_code_track(self, code_.get(), &refs) == TALLY_OK);
  }

  void operator()(tally_mutator* self, std::uint64_t number) const {
    entry_of<void(tally_mutator*, std::uint64_t)>(code_.get())(self, number);
  }

  [[nodiscard]] Node* list() const {
    Address list{};
    std::memcpy(&list, static_cast<const char*>(tally_code_address(code_.get())) + constant_, sizeof list);
    return list.as<Node>();
  }

  void repoint(tally_mutator* self, const Node* list) const {
    const tally_code_refs refs{.refs = &constant_, .ref_count = 1};
    require(tally_code_patch(code_.get(), constant_, &list, 8) == TALLY_OK &&
            tally_code_track(self, code_.get(), &refs) == TALLY_OK);
  }

 private:
  std::unique_ptr<tally_code, decltype(&tally_code_free)> code_{nullptr, tally_code_free};
  std::size_t constant_ = 0;
};

TEST(GeneratedCode, AllocatesStoresAndPollsWithExactBooks) {
  constexpr std::uint64_t kCount = 60'000;
  for (const char* flag : {"--gc-nursery=copying", "--gc-nursery=in-place", "--gc-stress=5000"}) {
    const TestHeap heap({flag, "--gc-verify"});
    const CompiledPush push(heap.self(), new_node(heap.self()));
    for (std::uint64_t i = 1; i <= kCount; ++i) push(heap.self(), i);
    EXPECT_GT(heap.gc().collections, 0U);
    EXPECT_TRUE(counts_down_from(push.list()->next, kCount));
    EXPECT_EQ(heap.space().allocated_objects, kCount + 1);
    EXPECT_EQ(heap.space().footprint_bytes, (kCount + 1) * sizeof(Node));
  }
}

TEST(GeneratedCode, ItsPollAloneLetsAnotherThreadCollect) {
  const TestHeap heap({"--gc-verify"});
  const tally_jit_info jit = tally_jit_info_read(heap.get());
  std::atomic<std::uint32_t> done = 0;
  // void spin(tally_mutator* self): polls until `done`.
  const tally_code* code = publish(heap.get(), machine::spin(jit, done));
  std::atomic<bool> spinning = false;
  heap.run_threads(2, [&](tally_mutator* self, std::size_t index) {
    if (index == 0) {
      spinning = true;
      return entry_of<void(tally_mutator*)>(code)(self);
    }
    while (!spinning) std::this_thread::yield();
    for (int i = 0; i < 10; ++i) tally_collect(self, TALLY_COLLECT_FULL);
    done = 1;
  });
  EXPECT_EQ(heap.gc().collections, 10U);
}

using CodeReferences = InEveryWay;
INSTANTIATE_TEST_SUITE_P(, CodeReferences, kEveryWay, testing::PrintToStringParamName());

TEST_P(CodeReferences, FollowMovesAndPatchesAndEndWithTheBlock) {
  {
    const CompiledPush push(self, new_node(self, 1));
    const Node* before = push.list();
    collect();
    EXPECT_EQ(push.list() != before, GetParam().moves);
    EXPECT_EQ(push.list()->number, 1U);
    push.repoint(self, new_node(self, 2));
    collect();
    push(self, 1);
    heap.collect(TALLY_COLLECT_COMPACT);
    EXPECT_EQ(push.list()->number + push.list()->next->number, 3U);
    EXPECT_EQ(objects(), 2U);
  }
  heap.collect();
  EXPECT_EQ(objects(), 0U);
}

TEST_P(CodeReferences, DoNotKeepTheirOwnOwnerAlive) {
  Rooted<Node> owner(self, new_node(self));
  Node* constant = new_node(self);
  constant->other = owner.get();
  const CompiledPush push(self, constant, owner.get());
  collect();
  EXPECT_EQ(push.list()->other, owner.get());
  owner.set(nullptr);
  heap.collect();
  EXPECT_EQ(objects(), 0U);
}

}  // namespace
}  // namespace tally::test
