#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#include "base/address.h"
#include "base/cgroup.h"

namespace tally {

// The same pages at two addresses.
struct CodePages {
  Address writable{}, executable{};
  std::size_t bytes = 0;
};

// The one way to the operating system and to `malloc`. Tests override it to count calls or to make them fail.
class Os {
 public:
  Os() = default;
  Os(const Os&) = delete;
  Os& operator=(const Os&) = delete;
  virtual ~Os() = default;

  static Os& real() noexcept;

  // Address space that reads as zeros and holds no memory yet. Null on failure.
  virtual Address try_reserve(std::size_t bytes, std::size_t alignment) noexcept;
  virtual void unreserve(Address start, std::size_t bytes) noexcept;

  // Comes before the first touch of reserved pages.
  [[nodiscard]] virtual bool try_commit(Address start, std::size_t bytes) noexcept;
  // Gives the pages back, committed or not. They read as zeros afterwards.
  virtual void decommit(Address start, std::size_t bytes) noexcept;
  virtual void use_huge_pages(Address start, std::size_t bytes, bool wanted) noexcept;
  // The same for pages that are in use, at once, if the kernel can.
  virtual void merge_into_huge_pages(Address start, std::size_t bytes) noexcept;
  // Makes reserved pages resident, if the kernel can. From any thread, and whoever else is using them.
  virtual void prefault(Address start, std::size_t bytes) noexcept;

  // Aligned to a cache line. Null on failure.
  virtual void* try_allocate(std::size_t bytes) noexcept;
  virtual void deallocate(void* block, std::size_t bytes) noexcept;

  // Zeroed. A forked child shares them with its parent. `bytes` is zero on failure.
  virtual CodePages try_map_code(std::size_t bytes) noexcept;
  virtual void unmap_code(const CodePages& pages) noexcept;
  // Puts `from` at the addresses of `to`, in its place.
  [[nodiscard]] virtual bool try_move_code(const CodePages& from, const CodePages& to) noexcept;
  // Keeps the addresses, but makes any use of them fault.
  virtual void revoke_code(const CodePages& pages) noexcept;
  // Afterwards no thread of the process runs what these executable bytes were before.
  [[nodiscard]] virtual bool try_flush_code(Address start, std::size_t bytes) noexcept;

  // The thread starts with every signal blocked, so that the host's handlers never run on it.
  [[nodiscard]] virtual bool try_start_thread(pthread_t& thread, void* (*run)(void*), void* argument) noexcept;

  [[nodiscard]] virtual std::size_t page_bytes() const noexcept;
  [[nodiscard]] virtual std::uint64_t physical_bytes() const noexcept;
  // By the calling thread's affinity.
  [[nodiscard]] virtual unsigned allowed_cpus() const noexcept;
  // As they were at most a minute ago. Throws bad_alloc.
  [[nodiscard]] virtual CgroupBounds cgroup_bounds() const;
  // RLIMIT_AS, or UINT64_MAX.
  [[nodiscard]] virtual std::uint64_t address_space_limit() const noexcept;
  // Of the whole process. Zero if unknown.
  [[nodiscard]] virtual std::uint64_t mapped_bytes() const noexcept;
  [[nodiscard]] virtual std::uint64_t resident_bytes() const noexcept;
};

std::uint64_t monotonic_ns() noexcept;

}  // namespace tally
