// Call frame instructions that compilers seldom write, against section 6.4.2 of DWARF 5.
#include "trace/unwind_rule.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

#if defined(__x86_64__)
#define FP "6"
#define SP "7"
#define RA "16"
#else
#define FP "29"
#define SP "31"
#define RA "30"
#endif

// Code that never runs. It starts with the CFA at sp+16 and the return address at cfa-8, and then has the directives.
// Its row of the table has an address at which they all hold, and the rule there. Factored offsets count in -8s.
#define ODD_FRAME(directives, rule)                                                                  \
  asm(".pushsection .text\n"                                                                         \
      ".cfi_startproc simple; .cfi_def_cfa " SP ", 16; .cfi_offset " RA ", -8; .skip 4\n" directives \
      "\n1: .skip 4; .cfi_endproc; .popsection\n"                                                    \
      ".pushsection .rodata; 2: .asciz \"" rule                                                      \
      "\"; .popsection\n"                                                                            \
      ".pushsection odd_frames, \"aw\"; .balign 8; .quad 1b, 2b; .popsection")

ODD_FRAME("", "sp+16 cfa-8 same");
ODD_FRAME(".skip 300; .cfi_def_cfa_offset 24; .skip 2000; .cfi_def_cfa_offset 32", "sp+32 cfa-8 same");
ODD_FRAME(".skip 300000; .cfi_def_cfa_offset 4096", "sp+4096 cfa-8 same");
ODD_FRAME(".cfi_escape 0x05, " FP ", 3", "sp+16 cfa-8 cfa-24");                   // offset_extended
ODD_FRAME(".cfi_escape 0x11, " FP ", 0x7e", "sp+16 cfa-8 cfa+16");                // offset_extended_sf
ODD_FRAME(".cfi_offset " FP ", -16; .cfi_escape 0x06, " FP, "sp+16 cfa-8 same");  // restore_extended
ODD_FRAME(".cfi_offset " FP ", -16; .cfi_same_value " FP, "sp+16 cfa-8 same");
ODD_FRAME(".cfi_offset " FP ", -40000", "sp+16 cfa-8 unknown");
ODD_FRAME(".cfi_register " FP ", 3", "sp+16 cfa-8 unknown");
ODD_FRAME(".cfi_undefined " RA, "ends");
ODD_FRAME(".cfi_def_cfa 3, 8", "ends");
ODD_FRAME(".cfi_escape 0x12, " FP ", 0x7c", "fp+32 cfa-8 same");  // def_cfa_sf
ODD_FRAME(".cfi_escape 0x13, 0x7b", "sp+40 cfa-8 same");          // def_cfa_offset_sf
ODD_FRAME(".cfi_escape 0x2e, 0x20", "sp+16 cfa-8 same");          // GNU_args_size
ODD_FRAME(".cfi_escape 0x2d", "sp+16 cfa-8 same");                // AArch64's negate_ra_state
ODD_FRAME(".cfi_escape 0x14, " FP ", 1", "ends");                 // val_offset
// def_cfa_expression: a register plus an offset; that, dereferenced; that and more; and a literal.
ODD_FRAME(".cfi_escape 0x0f, 2, 0x70 + " FP ", 8", "fp+8 cfa-8 same");
ODD_FRAME(".cfi_escape 0x0f, 3, 0x70 + " FP ", 0x78, 0x06", "*fp-8 cfa-8 same");
ODD_FRAME(".cfi_escape 0x0f, 4, 0x70 + " SP ", 8, 0x38, 0x22", "ends");
ODD_FRAME(".cfi_escape 0x0f, 1, 0x38", "ends");
// expression, likewise.
ODD_FRAME(".cfi_escape 0x10, " FP ", 2, 0x70 + " SP ", 0x18", "sp+16 cfa-8 sp+24");
ODD_FRAME(".cfi_escape 0x10, " FP ", 3, 0x70 + " SP ", 0x18, 0x06", "sp+16 cfa-8 unknown");
ODD_FRAME(".cfi_escape 0x10, " FP ", 1, 0x38", "sp+16 cfa-8 unknown");
// remember_state too often, and restore_state with none.
ODD_FRAME(".cfi_escape 0x0a, 0x0a, 0x0a, 0x0a, 0x0a, 0x0a, 0x0a, 0x0a, 0x0a", "ends");
ODD_FRAME(".cfi_escape 0x0a, 0x0e, 64, 0x0b", "sp+16 cfa-8 same");

struct OddFrame {
  std::uintptr_t address;
  const char* rule;
};
extern "C" const OddFrame __start_odd_frames[], __stop_odd_frames[];

namespace tally::trace {
namespace {

std::string place_text(UnwindRule::Base base, int offset) {
  constexpr std::array kBases{"unknown", "same", "cfa", "sp", "fp"};
  const std::string name = kBases[static_cast<int>(base)];
  return base <= UnwindRule::Base::kUnchanged ? name : name + (offset < 0 ? "" : "+") + std::to_string(offset);
}

// The CFA, the return address and the frame pointer.
std::string rule_text(const UnwindRule& rule) {
  if (!rule.leads_on()) return "ends";
  return (rule.cfa_is_stored ? "*" : "") + place_text(rule.cfa_base, rule.cfa_offset) + ' ' +
         place_text(rule.return_base, rule.return_offset) + ' ' +
         place_text(rule.frame_pointer_base, rule.frame_pointer_offset);
}

TEST(UnwindRules, FollowEachInstructionOrEndTheWalk) {
  ASSERT_GT(__stop_odd_frames - __start_odd_frames, 20);
  for (const OddFrame* frame = __start_odd_frames; frame != __stop_odd_frames; ++frame) {
    EXPECT_EQ(rule_text(unwind_rule_at(frame->address)), frame->rule) << "row " << frame - __start_odd_frames;
  }
  EXPECT_EQ(rule_text(unwind_rule_at(4096)), "fp+16 cfa-8 cfa-16") << "code with no tables keeps a frame pointer";
}

}  // namespace
}  // namespace tally::trace
