#include "base/os.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/asan.h"
#include "base/kernel_files.h"

namespace tally {

Os& Os::real() noexcept {
  // Never destroyed: heaps are still in use while other static objects are being destroyed.
  alignas(Os) static std::array<std::byte, sizeof(Os)> storage;
  static Os* const os = new (storage.data()) Os;
  return *os;
}

Address Os::try_reserve(std::size_t bytes, std::size_t alignment) noexcept {
  const std::size_t padded = bytes + alignment;
  void* mapping = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return {};  // NOLINT(performance-no-int-to-ptr)
  // The kernel maps downwards, so keeping the highest aligned part lets neighbours merge into one mapping.
  const Address low = Address::of(mapping);
  const Address start = (low + alignment).align_down(alignment);
  munmap(mapping, start - low);
  if (const std::size_t above = (low + padded) - (start + bytes); above != 0) munmap((start + bytes).as(), above);
  return start;
}

void Os::unreserve(Address start, std::size_t bytes) noexcept {
  // Splitting a mapping fails at the kernel's limit on their number. The memory can still go back.
  if (munmap(start.as(), bytes) != 0) madvise(start.as(), bytes, MADV_DONTNEED);
}

// Linux commits a page at its first touch.
bool Os::try_commit(Address /*start*/, std::size_t /*bytes*/) noexcept { return true; }

void Os::decommit(Address start, std::size_t bytes) noexcept {
  // Refused for locked memory, and callers rely on the zeros.
  if (madvise(start.as(), bytes, MADV_DONTNEED) == 0) return;
  asan::unpoison(start, bytes);
  std::memset(start.as(), 0, bytes);
  asan::poison(start, bytes);
}

void Os::use_huge_pages(Address start, std::size_t bytes, bool wanted) noexcept {
  madvise(start.as(), bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void Os::merge_into_huge_pages(Address start, std::size_t bytes) noexcept {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, which the C library's headers may lack.
  use_huge_pages(start, bytes, true);
  // That advice would override the system's setting.
  std::array<char, 64> buffer{};
  const std::string_view setting = read_kernel_line("/sys/kernel/mm/transparent_hugepage/enabled", buffer);
  if (!setting.contains("[never]")) madvise(start.as(), bytes, kCollapse);
}

void Os::prefault(Address start, std::size_t bytes) noexcept { madvise(start.as(), bytes, MADV_POPULATE_WRITE); }

void* Os::try_allocate(std::size_t bytes) noexcept {
  return std::aligned_alloc(kCacheLineBytes, round_up(bytes, kCacheLineBytes));
}

void Os::deallocate(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

bool Os::try_start_thread(pthread_t& thread, void* (*run)(void*), void* argument) noexcept {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // The usual 8 MiB cost nothing until addresses are rationed.
  if (address_space_limit() != UINT64_MAX) pthread_attr_setstacksize(&attributes, kMiB);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

std::size_t Os::page_bytes() const noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::uint64_t monotonic_ns() noexcept {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

}  // namespace tally
