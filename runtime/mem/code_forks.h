#pragma once

#include "mem/code_space.h"

// A fork is announced once for the whole process, so the code spaces that are in use share a list.
namespace tally::code_forks {

// Both do nothing the second time. Neither may be called with the space locked. False when out of memory.
[[nodiscard]] bool try_watch(CodeSpace& space) noexcept;
void forget(CodeSpace& space) noexcept;

}  // namespace tally::code_forks
