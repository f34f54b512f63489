// Makes calls of the C library fail. The program defines those functions itself, so the calls that libstdc++, zstd,
// mimalloc and the loader make for Tally are refused too.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tally::test {

enum class Call : std::uint8_t { kMalloc, kMap, kUnmap, kProtect, kAdvise, kThread, kHandler, kFile, kWrite };
inline constexpr std::array kCallNames{"malloc", "map",     "unmap", "protect", "advise",
                                       "thread", "handler", "file",  "write"};

constexpr unsigned bit_of(Call call) { return 1U << static_cast<unsigned>(call); }

// Each side's calls are numbered apart, so that timing does not change which is the nth.
enum class Side : std::uint8_t { kCaller, kOtherThreads };

// What else fails, on every thread, after the first refusal.
enum class Aftermath : std::uint8_t { kNothing, kItsKind, kEverything };

struct RefusalPlan {
  std::uint64_t nth = 0;  // From 1. Zero refuses nothing.
  Side side = Side::kCaller;
  Aftermath aftermath = Aftermath::kNothing;
};

// It is shared with forked children, so it outlives one that crashes.
struct RefusalRecord {
  RefusalPlan plan;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<Call> first{};
  std::atomic<unsigned> kinds = 0;  // A bit for each that was refused.
};

RefusalRecord& refusals();

// The calling thread becomes the plan's caller.
void begin_refusals();
void end_refusals();

// Meanwhile this thread's calls are neither counted nor refused.
class Truce {
 public:
  Truce();
  Truce(const Truce&) = delete;
  Truce& operator=(const Truce&) = delete;
  ~Truce();
};

// Zero under ASan, whose own leak check takes over.
std::int64_t malloced_blocks();
std::int64_t mapped_bytes();

}  // namespace tally::test
