#include "vm/stack.h"

#include <algorithm>
#include <cstring>

namespace scheme {
namespace {

constexpr std::size_t kWindowSlots = 1900;  // A spill of this many is, as a rule, still a small object.
constexpr std::size_t kSpareSlots = 8;      // For a callee's closure and link, or a primitive's operands.
constexpr std::size_t kUsualFrameSlots = 256;
constexpr std::size_t kRefillSlots = 48;  // More makes deep returns cheaper, and repeated call/cc dearer.
constexpr std::int64_t kMaxDepthSlots = std::int64_t{1} << 27;

}  // namespace

Stack::Stack(Heap& heap) : heap_(heap), windows_(heap.tally()) {
  if (!windows_) fail_out_of_memory();
  reserve(0);
  end_interrupt();
  restart(kFalse, kFalse);
  tally_stack_roots_set(heap.mutator(), visit_roots, this);
  tally_idle_allow_callbacks(heap.tally());  // They read nothing that is one thread's.
}

Stack::~Stack() { tally_stack_roots_set(heap_.mutator(), nullptr, nullptr); }

void Stack::visit_roots(tally_visitor* visitor, void* data) {
  Stack& stack = *static_cast<Stack*>(data);
  const auto below_frame = static_cast<std::size_t>(stack.fp - stack.slots_.data());
  tally_visit_values(visitor, stack.slots_.data(), below_frame + stack.pc->top + stack.extra);
  tally_visit_value(visitor, &stack.callers_.frames);
}

void Stack::restart(Value procedure, Value argument) {
  fp = slots_.data();
  pc = &kStart;
  extra = 0;
  callers_ = {};
  fp[0] = procedure;
  fp[1] = link_to(kBottom);
  fp[2] = argument;
}

// A frame that starts at the limit may call one more, and that one may spread a list above itself.
std::size_t Stack::slots_for(std::size_t frame_size) { return kWindowSlots + 2 * (frame_size + kSpareSlots); }

// An outgrown window stays beneath the new one, so each is at least twice the last.
void Stack::reserve(std::size_t frame_size) {
  if (has_room(frame_size)) return;
  const std::size_t count = std::max(slots_for(std::max(frame_size, kUsualFrameSlots)), 2 * slots_.size());
  auto* window = static_cast<Value*>(heap_.collecting_if_refused([&] { return windows_.push(count * sizeof(Value)); }));
  std::fill(std::ranges::copy(slots_, window).out, window + count, Value{});
  fp = window + (fp - slots_.data());
  slots_ = {window, count};
  if (!is_interrupted()) limit = window + kWindowSlots;
}

void Stack::end_interrupt() { limit = slots_.data() + kWindowSlots; }

void Stack::slide_frame_to_bottom() {
  std::memmove(slots_.data(), fp, pc->top * sizeof(Value));
  fp = slots_.data();
  fp[pc->self + 1] = link_to(kBottom);
}

void Stack::spill() {
  if (fp[pc->self + 1] == link_to(kBottom)) return;
  const std::span<const Value> older(slots_.data(), fp);
  const std::int64_t depth =
      callers_.frames == kNil ? 0 : fixnum_of(as<Frames>(callers_.frames)->depth) + fixnum_of(callers_.length);
  if (depth > kMaxDepthSlots) fail("stack overflow: recursion needs more than 1 GiB of frames");
  auto* frames = allocate<Frames>(heap_.mutator(), Type::kFrames, sizeof(Frames) + older.size_bytes());
  frames->below = callers_;
  frames->depth = fixnum(depth);
  std::ranges::copy(older, tail<Value>(frames));
  callers_ = {value_of(frames), fixnum(older.size()), fp[pc->self + 1]};
  slide_frame_to_bottom();
}

bool Stack::refill(Value result) {
  if (callers_.frames == kNil) return false;
  auto* frames = as<Frames>(callers_.frames);
  const Value* saved = tail<Value>(frames);
  const auto end = static_cast<std::size_t>(fixnum_of(callers_.length));
  const Instruction* newest = call_of(callers_.link);

  std::size_t start = end - newest->a;
  std::size_t link = start + newest->self + 1;  // Of the oldest frame taken.
  while (start > 0 && end - start + call_of(saved[link])->a <= kRefillSlots) {
    const Instruction* call = call_of(saved[link]);
    start -= call->a;
    link = start + call->self + 1;
  }
  std::copy(saved + start, saved + end, slots_.data());
  slots_[link - start] = link_to(kBottom);
  slots_[end - start] = result;
  callers_ = start == 0 ? frames->below : Callers{callers_.frames, fixnum(start), saved[link]};
  fp = &slots_[end - start - newest->a];
  pc = newest + 1;
  return true;
}

Value Stack::capture() {
  spill();
  auto* continuation = allocate<Continuation>(heap_.mutator(), Type::kContinuation);
  continuation->callers = callers_;
  return value_of(continuation);
}

void Stack::resume(Value continuation) {
  callers_ = as<Continuation>(continuation)->callers;
  slide_frame_to_bottom();
}

Location Stack::program_location() const {
  Location where;
  walk([&](Value /*closure*/, const Instruction& at) {
    where = {at.line, at.file};
    return !where.in_program();
  });
  return where;
}

}  // namespace scheme
