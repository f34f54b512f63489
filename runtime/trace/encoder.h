#pragma once

#include <protozero/varint.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/format.h"

struct ZSTD_CCtx_s;

namespace tally::trace {

// The fields of a record that has a length, in the order that docs/trace-format.md gives.
class Fields {
 public:
  Fields& number(std::uint64_t value);
  Fields& real(double value);
  Fields& text(std::string_view value);  // Cut to kMostTextBytes.

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Turns records into the bytes of a trace: `file_header`, then each `take_chunk`. It checks no id, and interns nothing.
// Throws bad_alloc, and runtime_error if zstd does not load.
class Encoder {
 public:
  using Slot = std::uint32_t;  // Names a block while it lives.

  Encoder();
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder();

  [[nodiscard]] static std::string file_header();

  void record(Record kind, const Fields& fields = {});

  // Each kind of definition numbers its own from 1, and 0 means none.
  std::uint32_t add_string(std::string_view text);
  std::uint32_t add_module(std::string_view path, std::uint64_t bias, std::uint64_t start, std::uint64_t end,
                           std::string_view build_id);
  std::uint32_t add_guest_frame(std::uint32_t function, std::uint32_t file, std::uint32_t line);
  std::uint32_t add_native_frame(std::uint32_t module, std::uint64_t address, std::uint32_t name = 0);
  std::uint32_t add_stack(std::uint32_t caller, std::uint32_t frame);
  std::uint32_t add_site(const Site& site);
  std::uint32_t add_owner(std::uint32_t parent, std::uint32_t label);

  // These hold for the records that follow, and write nothing unless they change something. Time never goes back.
  void set_time(std::uint64_t time_us) {
    if (time_us > time_us_) put(code::kTime, time_us - std::exchange(time_us_, time_us));
  }
  void set_thread(std::uint32_t thread) {
    if (thread != thread_) put(code::kThread, thread_ = thread);
  }
  void set_owner_scope(std::uint32_t owner) {
    if (owner != owner_) put(code::kOwnerScope, owner_ = owner);
  }

  void allocate(Slot slot, std::uint32_t site, std::uint64_t address, std::uint64_t size);
  void free(Slot slot, FreeCause cause) { put(code::kFree + static_cast<std::uint8_t>(cause), touch(slot)); }
  void move(Slot slot, std::uint64_t address, std::uint64_t size);
  void move_part(Slot slot, std::uint64_t address, std::uint64_t copied_bytes);
  void access(Slot slot, bool writes, std::uint64_t offset, std::uint64_t bytes) {
    put(writes ? code::kWrite : code::kRead, touch(slot), offset, bytes);
  }
  void set_owner(Slot slot, std::uint32_t owner) { put(code::kSetOwner, touch(slot), owner); }

  [[nodiscard]] bool is_empty() const { return used_ == 0; }
  // A chunk should be taken once this holds, and must be before it reaches kMostChunkBytes.
  [[nodiscard]] bool is_full() const { return used_ >= kUsualChunkBytes; }
  // All records since the last one, packed. Good until the next.
  [[nodiscard]] std::string_view take_chunk();

 private:
  static constexpr std::size_t kUsualChunkBytes = std::size_t{256} << 10;
  static constexpr std::size_t kMostNumberBytes = protozero::max_varint_length;

  struct SiteState {
    std::uint64_t size;  // Of its last block.
    std::uint8_t space;
  };

  static char* put_number(char* at, std::uint64_t value) { return at + protozero::add_varint_to_buffer(at, value); }

  char* room_for(std::size_t bytes) {
    if (used_ + bytes > raw_.size()) [[unlikely]]
      raw_.resize(2 * (used_ + bytes));
    return raw_.data() + used_;
  }

  void put(std::uint8_t kind, auto... numbers) {
    char* at = room_for(1 + sizeof...(numbers) * kMostNumberBytes);
    *at++ = static_cast<char>(kind);
    ((at = put_number(at, numbers)), ...);
    used_ = at - raw_.data();
  }

  std::uint64_t touch(Slot slot) { return zigzag(slot - std::exchange(predictions_.touched_slot, slot)); }

  std::string raw_, packed_;
  std::size_t used_ = 0;
  ZSTD_CCtx_s* packer_;
  Predictions predictions_;
  std::vector<SiteState> sites_{1};
  std::uint64_t time_us_ = 0;
  std::uint32_t thread_ = 0, owner_ = 0;
  std::uint32_t strings_ = 0, modules_ = 0, frames_ = 0, stacks_ = 0, owners_ = 0;
};

}  // namespace tally::trace
