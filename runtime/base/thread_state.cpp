#include "base/thread_state.h"

#include <chrono>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include "base/kernel_files.h"

namespace tally {
namespace {

using namespace std::chrono_literals;

struct ThreadState {
  bool asleep;
  std::uint64_t user_ticks;  // Of 10 ms.
};

// PID (NAME) STATE, then ten more fields before the user time. The name may hold anything.
std::optional<ThreadState> read_state(pid_t thread) noexcept {
  std::array<char, 512> buffer;
  const std::string_view line = read_thread_line(thread, "stat", buffer);
  const std::size_t name_end = line.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  const std::string_view fields = line.substr(name_end + 2);
  return ThreadState{fields.starts_with('S'), number_at(fields, 11).value_or(0)};
}

}  // namespace

void ThreadWait::add(pid_t thread) noexcept {
  if (count_ == awaited_.size()) finish();
  const std::optional<ThreadState> first = read_state(thread);
  is_blind_ |= !first;
  if (first && !first->asleep) awaited_[count_++] = {thread, first->user_ticks};
}

void ThreadWait::finish() noexcept {
  if (std::exchange(is_blind_, false)) std::this_thread::sleep_for(10ms);  // With no /proc, time is all there is.
  for (const auto& [thread, first_ticks] : std::span(awaited_.data(), std::exchange(count_, 0))) {
    const auto deadline = std::chrono::steady_clock::now() + 5s;  // A debugger or a dead disk may hold it for good.
    for (auto now = read_state(thread); now && !now->asleep && now->user_ticks < first_ticks + 2;
         now = read_state(thread)) {
      if (std::chrono::steady_clock::now() > deadline) break;
      std::this_thread::sleep_for(50us);
    }
  }
}

}  // namespace tally
