#pragma once

#include <tally/base.h>

#include <cstdint>

namespace tally {

// Reads a word of a stack, unseen by the sanitizers: it may lie in a red zone or in a frame that has ended, and its
// thread may be writing it. Acquire: keeps such loads in their order.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline std::uint64_t load_unchecked(const void* word) {
  return __atomic_load_n(static_cast<const tally_word*>(word), __ATOMIC_ACQUIRE);
}

}  // namespace tally
