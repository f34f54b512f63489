#pragma once

#include <tally/snapshot.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

// What one of the VM's callbacks has said.
struct tally_name {
  void reset(std::uint32_t default_index) noexcept {
    length = 0;
    index = default_index;
    is_cut = false;
  }

  // Cuts between characters.
  bool add(std::string_view text) noexcept {
    if (is_cut) return false;
    std::size_t count = std::min(text.size(), letters.size() - length);
    is_cut = count < text.size();
    while (is_cut && count != 0 && (text[count] & 0xC0) == 0x80) --count;
    length += text.copy(letters.data() + length, count);
    return !is_cut;
  }

  [[nodiscard]] std::string_view text() const noexcept { return {letters.data(), length}; }

  std::size_t length = 0;
  std::uint32_t index = 0;
  bool is_cut = false;
  std::array<char, TALLY_NAME_BYTES> letters{};
};
