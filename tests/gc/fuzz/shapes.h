// The object layouts and value encodings that the fuzzer draws from, each described twice: for the heap, and in plain
// terms for the model.
#pragma once

#include <tally/tally.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tally::fuzz {

enum class WordKind : std::uint8_t { kData, kRef, kValue };

struct Layout {
  tally_type_info info;
  WordKind (*kind_of)(std::size_t word);  // Word 0 is the header.
};

// In the order of their type numbers.
const std::vector<Layout>& layouts();

struct Encoding {
  std::optional<tally_encoding> description;  // Nothing for the heap's default.
  std::uint64_t address_mask;
  std::vector<std::uint64_t> pointer_tags;  // Or-ed with an address, each makes a reference...
  std::vector<std::uint64_t> other_tags;    // ...and each of these does not.
};

const std::vector<Encoding>& encodings();

}  // namespace tally::fuzz
