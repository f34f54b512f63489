// The sequences of docs/language.md for AArch64. jit_test.cpp says what the two functions do.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "support/test_heap.h"

namespace tally::test::machine {

// Registers, by number. The mutator stays in x19.
inline constexpr std::uint32_t kSelf = 19, kNumber = 20, kScratch = 9, kOther = 10, kZero = 31;

// Opcodes, with every operand zero.
inline constexpr std::uint32_t kAdd = 0x8b000000, kSubtract = 0xcb000000, kOr = 0xaa000000;
inline constexpr std::uint32_t kCompare = 0xeb000000, kTest = 0xea000000, kShiftRight = 0x9ac02400;
inline constexpr std::uint32_t kLoad = 0xf8400000, kLoad32 = 0xb8400000, kLoad8 = 0x38400000;
inline constexpr std::uint32_t kStore = 0xf8000000, kStoreRelease = 0xc89ffc00;
inline constexpr std::uint32_t kJump = 0x5400000e, kJumpIfAbove = 0x54000008, kJumpIfEqual = 0x54000000;
inline constexpr std::uint32_t kJumpIfZero32 = 0x34000000, kLoadLiteral = 0x58000000;

class Assembler {
 public:
  void operate(std::uint32_t opcode, std::uint32_t result, std::uint32_t left, std::uint32_t right) {
    code.push_back(opcode | right << 16 | left << 5 | result);
  }
  void access(std::uint32_t opcode, std::uint32_t value, std::uint32_t base, std::uint64_t offset = 0) {
    require(offset < 256);
    code.push_back(opcode | offset << 12 | base << 5 | value);
  }
  void set(std::uint32_t result, std::uint64_t value) {
    for (std::uint32_t part = 0; part < 4; ++part) {
      const std::uint32_t opcode = part == 0 ? 0xd2800000 : 0xf2800000;  // movz, movk
      code.push_back(opcode | part << 21 | (value >> 16 * part & 0xffff) << 5 | result);
    }
  }
  // An instruction that refers forward, to the `land` that is given its result.
  std::size_t jump(std::uint32_t instruction) {
    code.push_back(instruction);
    return code.size() - 1;
  }
  void land(std::size_t jump) { code[jump] |= (code.size() - jump) << 5; }
  template <class Function>
  void call(Function* function) {
    operate(kOr, 0, kZero, kSelf);
    set(kScratch, reinterpret_cast<std::uintptr_t>(function));
    operate(0xd63f0000, 0, kScratch, 0);  // blr
  }
  void enter() {
    code = {0xa9be7bfd, 0x910003fd, 0xa90153f3};  // stp x29, x30, [sp, -32]!; mov x29, sp; stp x19, x20, [sp, 16]
    operate(kOr, kSelf, kZero, 0);
  }
  void leave() {
    code.insert(code.end(), {0xa94153f3, 0xa8c27bfd, 0xd65f03c0});  // ldp x19, x20; ldp x29, x30; ret
  }

  std::vector<std::uint32_t> code;
  std::size_t constant = 0;  // The offset of a reference, in bytes.
};

inline void emit_poll(Assembler& a, const tally_jit_info& jit) {
  a.access(kLoad32, kScratch, kSelf, jit.stop_flag_offset);
  const std::size_t go_on = a.jump(kJumpIfZero32 | kScratch);
  a.call(jit.poll);
  a.land(go_on);
}

// Leaves the node in x0.
inline void emit_allocation(Assembler& a, const tally_jit_info& jit) {
  a.access(kLoad, 0, kSelf, jit.cursor_offset);
  a.set(kScratch, sizeof(Node) << jit.cursor_shift | 1);
  a.operate(kAdd, kScratch, 0, kScratch);
  a.access(kLoad, kOther, kSelf, jit.limit_offset);
  a.operate(kCompare, kZero, kScratch, kOther);
  const std::size_t slow = a.jump(kJumpIfAbove);
  a.access(kStore, kScratch, kSelf, jit.cursor_offset);
  a.set(kScratch, jit.cursor_shift);
  a.operate(kShiftRight, 0, 0, kScratch);
  a.set(kScratch, std::uint64_t{kNode} << jit.header_type_shift | sizeof(Node) << jit.header_size_shift);
  a.access(kStore, kScratch, 0);
  const std::size_t done = a.jump(kJump);
  a.land(slow);
  a.set(1, kNode);
  a.set(2, sizeof(Node));
  a.set(3, 0);
  a.call(jit.alloc);
  a.land(done);
}

// Stores x0 at x2, a slot of x1.
inline void emit_store(Assembler& a, const tally_jit_info& jit) {
  a.access(kStoreRelease, 0, 2);
  a.access(kLoad, kScratch, kSelf, jit.young_start_offset);
  a.operate(kSubtract, 0, 0, kScratch);
  a.access(kLoad, kScratch, kSelf, jit.young_span_offset);
  a.operate(kCompare, kZero, 0, kScratch);
  const std::size_t not_young = a.jump(kJumpIfAbove);
  a.access(kLoad8, kScratch, 1);
  a.set(kOther, jit.old_mask);
  a.operate(kTest, kZero, kScratch, kOther);
  const std::size_t young_holder = a.jump(kJumpIfEqual);
  a.call(jit.barrier);
  a.land(not_young);
  a.land(young_holder);
}

inline Assembler push(const tally_jit_info& jit, const Node* list) {
  Assembler a;
  a.enter();
  a.operate(kOr, kNumber, kZero, 1);
  emit_poll(a, jit);
  emit_allocation(a, jit);
  a.access(kStore, kNumber, 0, offsetof(Node, number));
  a.access(kStore, kZero, 0, offsetof(Node, other));
  const std::size_t literal = a.jump(kLoadLiteral | 1);
  a.set(kScratch, offsetof(Node, next));
  a.operate(kAdd, 2, 1, kScratch);
  a.access(kLoad, kScratch, 2);
  a.access(kStore, kScratch, 0, offsetof(Node, next));
  emit_store(a, jit);
  a.leave();
  a.land(literal);
  a.constant = a.code.size() * sizeof(std::uint32_t);
  a.code.push_back(static_cast<std::uint32_t>(address_of(list)));
  a.code.push_back(address_of(list) >> 32);
  return a;
}

inline Assembler spin(const tally_jit_info& jit, const std::atomic<std::uint32_t>& done) {
  Assembler a;
  a.enter();
  const std::size_t loop = a.code.size();
  emit_poll(a, jit);
  a.set(kScratch, address_of(&done));
  a.access(kLoad32, kScratch, kScratch);
  a.code.push_back(kJumpIfZero32 | ((loop - a.code.size()) & 0x7ffff) << 5 | kScratch);
  a.leave();
  return a;
}

}  // namespace tally::test::machine
