#include "trace/encoder.h"

#include <dlfcn.h>
#include <zstd.h>

#include <protozero/buffer_string.hpp>

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>
#include <utility>

#include "base/check.h"

namespace tally::trace {
namespace {

constexpr int kCompressionLevel = 1;

// Loaded by the first trace, so that a process that records none neither links zstd nor waits for it at start-up.
class Zstd {
  void* library_ = checked(dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL));

  static void* checked(void* found) {
    if (found == nullptr) throw std::runtime_error(std::string("zstd did not load: ") + dlerror());
    return found;
  }

 public:
  static const Zstd& get() {
    static const Zstd loaded;
    return loaded;
  }

#define TALLY_BIND(name) reinterpret_cast<decltype(&(name))>(checked(dlsym(library_, #name)))
  decltype(&ZSTD_createCCtx) create = TALLY_BIND(ZSTD_createCCtx);
  decltype(&ZSTD_freeCCtx) destroy = TALLY_BIND(ZSTD_freeCCtx);
  decltype(&ZSTD_CCtx_setParameter) set = TALLY_BIND(ZSTD_CCtx_setParameter);
  decltype(&ZSTD_compress2) compress = TALLY_BIND(ZSTD_compress2);
  decltype(&ZSTD_isError) is_error = TALLY_BIND(ZSTD_isError);
#undef TALLY_BIND
};

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

Fields& Fields::number(std::uint64_t value) {
  protozero::add_varint_to_buffer(&bytes_, value);
  return *this;
}

Fields& Fields::real(double value) {
  bytes_ += bytes_of(value);
  return *this;
}

Fields& Fields::text(std::string_view value) {
  value = value.substr(0, kMostTextBytes);
  number(value.size());
  bytes_ += value;
  return *this;
}

// The context comes last, since a member that threw afterwards would leak it.
Encoder::Encoder() {
  packer_ = Zstd::get().create();
  if (packer_ == nullptr) throw std::bad_alloc();
  Zstd::get().set(packer_, ZSTD_c_compressionLevel, kCompressionLevel);
  Zstd::get().set(packer_, ZSTD_c_checksumFlag, 1);
}

Encoder::~Encoder() { Zstd::get().destroy(packer_); }

std::string Encoder::file_header() { return std::string(kMagic).append(bytes_of(kVersion)); }

void Encoder::record(Record kind, const Fields& fields) {
  const std::string_view bytes = fields.bytes();
  room_for(1 + kMostNumberBytes + bytes.size());  // First, so that a failure leaves no half of a record.
  put(std::to_underlying(kind), bytes.size());
  used_ += bytes.copy(raw_.data() + used_, bytes.size());
}

std::uint32_t Encoder::add_string(std::string_view text) {
  record(Record::kString, Fields().text(text));
  return ++strings_;
}

std::uint32_t Encoder::add_module(std::string_view path, std::uint64_t bias, std::uint64_t start, std::uint64_t end,
                                  std::string_view build_id) {
  record(Record::kModule, Fields().text(path).number(bias).number(start).number(end).text(build_id));
  return ++modules_;
}

std::uint32_t Encoder::add_guest_frame(std::uint32_t function, std::uint32_t file, std::uint32_t line) {
  record(Record::kGuestFrame, Fields().number(function).number(file).number(line));
  return ++frames_;
}

std::uint32_t Encoder::add_native_frame(std::uint32_t module, std::uint64_t address, std::uint32_t name) {
  record(Record::kNativeFrame, Fields().number(module).number(address).number(name));
  return ++frames_;
}

std::uint32_t Encoder::add_stack(std::uint32_t caller, std::uint32_t frame) {
  record(Record::kStack, Fields().number(stacks_ + 1 - caller).number(frame));
  return ++stacks_;
}

std::uint32_t Encoder::add_site(const Site& site) {
  Fields fields;
  fields.number(stacks_ - site.stack).number(site.space).number(site.type).number(site.pool);
  record(Record::kSite, fields.number(static_cast<std::uint8_t>(site.reclaimer)));
  sites_.push_back({0, site.space});
  return sites_.size() - 1;
}

std::uint32_t Encoder::add_owner(std::uint32_t parent, std::uint32_t label) {
  record(Record::kOwner, Fields().number(parent).number(label));
  return ++owners_;
}

void Encoder::allocate(Slot slot, std::uint32_t site, std::uint64_t address, std::uint64_t size) {
  char* const start = room_for(1 + 4 * kMostNumberBytes);
  char* at = put_number(start + 1, zigzag(site - std::exchange(predictions_.site, site)));
  std::uint8_t kind = code::kAllocate;
  const auto put_field = [&](std::uint8_t flag, std::uint64_t value) {
    kind |= flag;
    at = put_number(at, value);
  };

  SiteState& state = sites_[site];
  if (size != std::exchange(state.size, size)) put_field(code::kHasSize, size);
  const std::uint64_t skipped = slot - (std::exchange(predictions_.allocated_slot, slot) + 1);
  if (skipped != 0) put_field(code::kHasSlot, zigzag(skipped));
  const std::uint64_t gap =
      address - std::exchange(predictions_.allocated_end(state.space, size), Predictions::end_of(address, size));
  if (gap % 8 != 0) {
    put_field(code::kHasByteDelta, zigzag(gap));
  } else if (gap != 0) {
    put_field(code::kHasWordDelta, zigzag(static_cast<std::int64_t>(gap) / 8));
  }
  *start = static_cast<char>(kind);
  used_ = at - raw_.data();
}

void Encoder::move(Slot slot, std::uint64_t address, std::uint64_t size) {
  put(code::kMove, touch(slot),
      zigzag(address - std::exchange(predictions_.moved_end, Predictions::end_of(address, size))));
}

void Encoder::move_part(Slot slot, std::uint64_t address, std::uint64_t copied_bytes) {
  put(code::kPartialMove, touch(slot), zigzag(address - std::exchange(predictions_.moved_end, address)), copied_bytes);
}

std::string_view Encoder::take_chunk() {
  check(used_ <= kMostChunkBytes, "a trace's chunk is taken in time");
  ChunkHeader header{0, static_cast<std::uint32_t>(used_), 0};
  packed_.resize(std::max(packed_.size(), sizeof header + ZSTD_COMPRESSBOUND(used_)));
  const std::size_t bytes =
      Zstd::get().compress(packer_, &packed_[sizeof header], packed_.size() - sizeof header, raw_.data(), used_);
  if (Zstd::get().is_error(bytes) != 0) throw std::bad_alloc();  // With room for the bound, nothing else can fail.
  header.packed_bytes = bytes;
  header.check = header.right_check();
  std::memcpy(packed_.data(), &header, sizeof header);
  used_ = 0;
  return {packed_.data(), sizeof header + bytes};
}

}  // namespace tally::trace
