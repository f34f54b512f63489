// The sequences of docs/language.md for x86-64. jit_test.cpp says what the two functions do.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "support/test_heap.h"

namespace tally::test::machine {

class Assembler {
 public:
  void bytes(std::initializer_list<std::uint8_t> some) { code.insert(code.end(), some); }
  void with(std::initializer_list<std::uint8_t> opcode, std::uint64_t operand, std::size_t size) {
    bytes(opcode);
    for (std::size_t i = 0; i < size; ++i) code.push_back(static_cast<std::uint8_t>(operand >> 8 * i));
  }
  // A short jump forward, to the `land` that is given its result.
  std::size_t jump(std::uint8_t opcode) {
    bytes({opcode, 0});
    return code.size();
  }
  void land(std::size_t jump) { code[jump - 1] = static_cast<std::uint8_t>(code.size() - jump); }
  template <class Function>
  void call(Function* function) {
    bytes({0x48, 0x89, 0xdf});                                          // mov rdi, rbx
    with({0x48, 0xb8}, reinterpret_cast<std::uintptr_t>(function), 8);  // mov rax, function
    bytes({0xff, 0xd0});                                                // call rax
  }

  std::vector<std::uint8_t> code;
  std::size_t constant = 0;  // The offset of a reference.
};

inline constexpr std::uint8_t kJump = 0xeb;
inline constexpr std::uint8_t kJumpIfAbove = 0x77;
inline constexpr std::uint8_t kJumpIfZero = 0x74;

inline void emit_poll(Assembler& a, const tally_jit_info& jit) {
  a.with({0x83, 0xbb}, jit.stop_flag_offset, 5);  // cmp dword [rbx + flag], 0
  const std::size_t go_on = a.jump(kJumpIfZero);
  a.call(jit.poll);
  a.land(go_on);
}

// Leaves the node in rax.
inline void emit_allocation(Assembler& a, const tally_jit_info& jit) {
  a.with({0x48, 0x8b, 0x83}, jit.cursor_offset, 4);                     // mov rax, [rbx + cursor]
  a.with({0x48, 0x8d, 0x88}, sizeof(Node) << jit.cursor_shift | 1, 4);  // lea rcx, [rax + step]
  a.with({0x48, 0x3b, 0x8b}, jit.limit_offset, 4);                      // cmp rcx, [rbx + limit]
  const std::size_t slow = a.jump(kJumpIfAbove);
  a.with({0x48, 0x89, 0x8b}, jit.cursor_offset, 4);  // mov [rbx + cursor], rcx
  a.with({0x48, 0xc1, 0xe8}, jit.cursor_shift, 1);   // shr rax, shift
  a.with({0x48, 0xb9}, std::uint64_t{kNode} << jit.header_type_shift | sizeof(Node) << jit.header_size_shift, 8);
  a.bytes({0x48, 0x89, 0x08});  // mov rcx, header; mov [rax], rcx
  const std::size_t done = a.jump(kJump);
  a.land(slow);
  a.with({0xbe}, kNode, 4);         // mov esi, type
  a.with({0xba}, sizeof(Node), 4);  // mov edx, size
  a.bytes({0x31, 0xc9});            // xor ecx, ecx
  a.call(jit.alloc);
  a.land(done);
}

// Stores rax at rdx, a slot of rsi.
inline void emit_store(Assembler& a, const tally_jit_info& jit) {
  a.bytes({0x48, 0x89, 0x02});                            // mov [rdx], rax
  a.with({0x48, 0x2b, 0x83}, jit.young_start_offset, 4);  // sub rax, [rbx + young_start]
  a.with({0x48, 0x3b, 0x83}, jit.young_span_offset, 4);   // cmp rax, [rbx + young_span]
  const std::size_t not_young = a.jump(kJumpIfAbove);
  a.with({0xf6, 0x06}, jit.old_mask, 1);  // test byte [rsi], old
  const std::size_t young_holder = a.jump(kJumpIfZero);
  a.call(jit.barrier);
  a.land(not_young);
  a.land(young_holder);
}

inline Assembler push(const tally_jit_info& jit, const Node* list) {
  Assembler a;
  a.bytes({0x53, 0x55, 0x50, 0x48, 0x89, 0xfb, 0x48, 0x89, 0xf5});  // push rbx, rbp, rax; mov rbx, rdi; mov rbp, rsi
  emit_poll(a, jit);
  emit_allocation(a, jit);
  a.bytes({0x48, 0x89, 0x68, offsetof(Node, number)});      // mov [rax + number], rbp
  a.with({0x48, 0xc7, 0x40, offsetof(Node, other)}, 0, 4);  // mov qword [rax + other], 0
  a.with({0x48, 0xbe}, address_of(list), 8);                // mov rsi, list
  a.constant = a.code.size() - 8;
  a.bytes({0x48, 0x8d, 0x56, offsetof(Node, next)});                    // lea rdx, [rsi + next]
  a.bytes({0x48, 0x8b, 0x0a, 0x48, 0x89, 0x48, offsetof(Node, next)});  // mov rcx, [rdx]; mov [rax + next], rcx
  emit_store(a, jit);
  a.bytes({0x58, 0x5d, 0x5b, 0xc3});  // pop rax, rbp, rbx; ret
  return a;
}

inline Assembler spin(const tally_jit_info& jit, const std::atomic<std::uint32_t>& done) {
  Assembler a;
  a.bytes({0x53, 0x48, 0x89, 0xfb});  // push rbx; mov rbx, rdi
  const std::size_t loop = a.code.size();
  emit_poll(a, jit);
  a.with({0xa1}, address_of(&done), 8);                            // mov eax, [done]
  a.with({0x85, 0xc0, kJumpIfZero}, loop - a.code.size() - 4, 1);  // test eax, eax; jz loop
  a.bytes({0x5b, 0xc3});                                           // pop rbx; ret
  return a;
}

}  // namespace tally::test::machine
