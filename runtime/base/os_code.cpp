// The part of Os that deals in executable memory.

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <initializer_list>

#include "base/membarrier.h"
#include "base/os.h"

namespace tally {
namespace {

// x86-64 keeps every core's instruction fetch coherent by itself, so it can do without a sandbox's `membarrier`.
#if defined(__x86_64__)
constexpr bool kFetchIsCoherent = true;
#else
constexpr bool kFetchIsCoherent = false;
#endif

Address try_map_file(int file, std::size_t bytes, int protection) {
  void* mapping = mmap(nullptr, bytes, protection, MAP_SHARED, file, 0);
  return mapping == MAP_FAILED ? Address{} : Address::of(mapping);
}

bool try_move(Address from, Address to, std::size_t bytes) {
  return mremap(from.as(), bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to.as()) != MAP_FAILED;
}

}  // namespace

CodePages Os::try_map_code(std::size_t bytes) noexcept {
  // Growing a file past this limit would raise SIGXFSZ in the host.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) return {};
  const int file = memfd_create("tally-code", MFD_CLOEXEC);
  if (file < 0) return {};
  CodePages pages;
  if (ftruncate(file, static_cast<off_t>(bytes)) == 0) {
    pages = {try_map_file(file, bytes, PROT_READ | PROT_WRITE), try_map_file(file, bytes, PROT_READ | PROT_EXEC),
             bytes};
  }
  close(file);
  if (pages.writable && pages.executable) return pages;
  Os::unmap_code(pages);
  return {};
}

void Os::unmap_code(const CodePages& pages) noexcept {
  for (const Address view : {pages.writable, pages.executable}) {
    if (view) munmap(view.as(), pages.bytes);
  }
}

bool Os::try_move_code(const CodePages& from, const CodePages& to) noexcept {
  return try_move(from.writable, to.writable, from.bytes) && try_move(from.executable, to.executable, from.bytes);
}

void Os::revoke_code(const CodePages& pages) noexcept {
  for (const Address view : {pages.writable, pages.executable}) mprotect(view.as(), pages.bytes, PROT_NONE);
}

bool Os::try_flush_code(Address start, std::size_t bytes) noexcept {
  __builtin___clear_cache(start.as<char>(), (start + bytes).as<char>());
  // That leaves what other cores have fetched already. A process must register before its first barrier.
  return try_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) ||
         (try_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) &&
          try_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)) ||
         kFetchIsCoherent;
}

}  // namespace tally
