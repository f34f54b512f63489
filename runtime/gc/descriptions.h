#pragma once

#include <tally/object.h>

#include "gc/layout.h"

namespace tally {

// Turn what a VM says of its types and values into what the collector uses.
// Each `problem_with` gives null for a good description, or else what is wrong with it.

const char* problem_with(const tally_type_info& info) noexcept;
Layout layout_of(const tally_type_info& info) noexcept;

const char* problem_with(const tally_encoding& encoding) noexcept;
Decoder decoder_of(const tally_encoding& encoding) noexcept;

inline constexpr tally_encoding kDefaultEncoding{.test_mask = kWordBytes - 1};

}  // namespace tally
