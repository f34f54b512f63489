// Built without sanitizers, since their start-up calls these functions.
#include "faults/refusals.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <span>
#include <utility>

// The real functions: ASan's if it is there. Looking up the C library's allocator would itself allocate.
extern "C" {
decltype(malloc) __libc_malloc;
decltype(calloc) __libc_calloc;
decltype(realloc) __libc_realloc;
decltype(memalign) __libc_memalign;
decltype(free) __libc_free;
[[gnu::weak]] decltype(malloc) __interceptor_malloc;
[[gnu::weak]] decltype(calloc) __interceptor_calloc;
[[gnu::weak]] decltype(realloc) __interceptor_realloc;
[[gnu::weak]] decltype(memalign) __interceptor_memalign;
[[gnu::weak]] decltype(free) __interceptor_free;
[[gnu::weak]] decltype(pthread_create) __interceptor_pthread_create;
int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* module);
extern const char __executable_start[], etext[];
}
#define ALLOCATOR(name) (__interceptor_##name != nullptr ? __interceptor_##name : __libc_##name)
#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace tally::test {
namespace {

constinit std::atomic<bool> is_refusing = false;
constinit thread_local Side side = Side::kOtherThreads;
constinit thread_local int truces = 0;
constinit std::atomic<std::int64_t> block_count = 0, mapped_count = 0;

// A mapping that the OS would not take back is no leak of Tally's, so these go when the refusals end.
constinit std::array<std::span<char>, 1024> stranded;
constinit std::atomic<std::size_t> stranded_count = 0;

// A forked child is not the caller. This comes before Tally's own handlers.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { side = Side::kOtherThreads; });

// Those below it are ASan's, which does not survive a refusal.
const pthread_key_t kKeyAtStartUp = [] {
  pthread_key_t key{};
  pthread_key_create(&key, nullptr);
  return key;
}();

// To see which call a failure began with, stop here in a debugger.
[[gnu::noinline]] void note_first_refusal(Call call) { refusals().first = call; }

bool refuses(Call call, int error) {
  if (!is_refusing || truces != 0) return false;
  RefusalRecord& record = refusals();
  const RefusalPlan& plan = record.plan;
  if (record.kinds == 0) {
    if (side != plan.side || ++record.calls != plan.nth) return false;
    note_first_refusal(call);
  } else if (plan.aftermath == Aftermath::kNothing || (plan.aftermath == Aftermath::kItsKind && call != record.first)) {
    return false;
  }
  record.kinds |= bit_of(call);
  errno = error;
  return true;
}

void* counted(void* block) {
  if (block != nullptr) ++block_count;
  return block;
}

// Only the program's own mappings count. mimalloc 2.0.9 loses a segment's addresses when it cannot commit its start.
std::int64_t own_bytes(std::size_t bytes, const void* caller) {
  const bool is_own = caller >= __executable_start && caller < etext;
  return is_own ? (bytes + getpagesize() - 1) / getpagesize() * getpagesize() : 0;
}

}  // namespace

RefusalRecord& refusals() {
  static auto* const record =
      new (REAL(mmap)(nullptr, sizeof(RefusalRecord), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          RefusalRecord;
  return *record;
}

void begin_refusals() {
  side = Side::kCaller;
  is_refusing = true;
}

void end_refusals() {
  is_refusing = false;
  for (const auto mapping : std::span(stranded).first(stranded_count.exchange(0)))
    REAL(munmap)(mapping.data(), mapping.size());
}

Truce::Truce() { ++truces; }
Truce::~Truce() { --truces; }

std::int64_t malloced_blocks() { return __interceptor_malloc != nullptr ? 0 : block_count.load(); }
std::int64_t mapped_bytes() { return mapped_count; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void* malloc(std::size_t bytes) noexcept {
  return refuses(Call::kMalloc, ENOMEM) ? nullptr : counted(ALLOCATOR(malloc)(bytes));
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return refuses(Call::kMalloc, ENOMEM) ? nullptr : counted(ALLOCATOR(calloc)(count, bytes));
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return refuses(Call::kMalloc, ENOMEM) ? nullptr : counted(ALLOCATOR(memalign)(alignment, bytes));
}

void* realloc(void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return malloc(bytes);
  return refuses(Call::kMalloc, ENOMEM) ? nullptr : ALLOCATOR(realloc)(block, bytes);
}

void free(void* block) noexcept {
  if (block != nullptr) --block_count;
  ALLOCATOR(free)(block);
}

void* mmap(void* at, std::size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  void* mapping = refuses(Call::kMap, ENOMEM) ? MAP_FAILED : REAL(mmap)(at, bytes, protection, flags, file, offset);
  if (mapping != MAP_FAILED && (flags & MAP_FIXED) == 0) mapped_count += own_bytes(bytes, __builtin_return_address(0));
  return mapping;
}

void* mremap(void* from, std::size_t old_bytes, std::size_t bytes, int flags, ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* to = va_arg(rest, void*);
  va_end(rest);
  return refuses(Call::kMap, ENOMEM) ? MAP_FAILED : REAL(mremap)(from, old_bytes, bytes, flags, to);
}

int munmap(void* start, std::size_t bytes) noexcept {
  mapped_count -= own_bytes(bytes, __builtin_return_address(0));
  if (refuses(Call::kUnmap, ENOMEM)) {
    stranded.at(stranded_count++) = {static_cast<char*>(start), bytes};
    return -1;
  }
  return REAL(munmap)(start, bytes);
}

int mprotect(void* start, std::size_t bytes, int protection) noexcept {
  return refuses(Call::kProtect, ENOMEM) ? -1 : REAL(mprotect)(start, bytes, protection);
}

int madvise(void* start, std::size_t bytes, int advice) noexcept {
  return refuses(Call::kAdvise, EINVAL) ? -1 : REAL(madvise)(start, bytes, advice);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* data) noexcept {
  if (refuses(Call::kThread, EAGAIN)) return EAGAIN;
  if (__interceptor_pthread_create == nullptr) return REAL(pthread_create)(thread, attributes, run, data);
  const Truce truce;  // ASan does not survive a failure in here.
  return __interceptor_pthread_create(thread, attributes, run, data);
}

// ASan asks this as each thread starts, and does not survive a failure of the `malloc` in it.
int pthread_getattr_np(pthread_t thread, pthread_attr_t* attributes) noexcept {
  if (side == Side::kCaller) return REAL(pthread_getattr_np)(thread, attributes);
  const Truce truce;
  return REAL(pthread_getattr_np)(thread, attributes);
}

int pthread_key_create(pthread_key_t* key, void (*destroy)(void*)) noexcept {
  return refuses(Call::kHandler, EAGAIN) ? EAGAIN : REAL(pthread_key_create)(key, destroy);
}

int pthread_setspecific(pthread_key_t key, const void* value) noexcept {
  // Only a key's first value may need memory.
  const bool may_fail = key > kKeyAtStartUp && value != nullptr && pthread_getspecific(key) == nullptr;
  return may_fail && refuses(Call::kHandler, ENOMEM) ? ENOMEM : REAL(pthread_setspecific)(key, value);
}

int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* module) {
  return refuses(Call::kHandler, ENOMEM) ? ENOMEM : REAL(__register_atfork)(prepare, parent, child, module);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return refuses(Call::kFile, EMFILE) ? -1 : REAL(open)(path, flags, mode);
}

std::FILE* fopen(const char* path, const char* mode) {
  return refuses(Call::kFile, EMFILE) ? nullptr : REAL(fopen)(path, mode);
}

int memfd_create(const char* name, unsigned flags) noexcept {
  return refuses(Call::kFile, EMFILE) ? -1 : REAL(memfd_create)(name, flags);
}

int fstat(int file, struct stat* status) noexcept {
  return refuses(Call::kFile, ENOMEM) ? -1 : REAL(fstat)(file, status);
}

int ftruncate(int file, off_t bytes) noexcept { return refuses(Call::kFile, EIO) ? -1 : REAL(ftruncate)(file, bytes); }

int rename(const char* from, const char* to) noexcept {
  return refuses(Call::kFile, ENOSPC) ? -1 : REAL(rename)(from, to);
}

// Linux frees the descriptor whatever the outcome.
int close(int file) {
  const int result = REAL(close)(file);
  return refuses(Call::kFile, EIO) ? -1 : result;
}

// As a disk fills up: half of the bytes go out, and the write of the rest fails.
ssize_t write(int file, const void* bytes, std::size_t count) {
  static constinit thread_local bool is_cut = false;
  if (std::exchange(is_cut, false)) return errno = ENOSPC, -1;
  if (file == STDERR_FILENO || !refuses(Call::kWrite, ENOSPC)) return REAL(write)(file, bytes, count);
  is_cut = count > 1;
  return is_cut ? REAL(write)(file, bytes, count / 2) : -1;
}

// Its `operator delete` gets blocks from the `operator new` below.
const char* __asan_default_options() { return "alloc_dealloc_mismatch=0:quarantine_size_mb=16"; }

// It leaves out the loader's blocks by itself only if the loader calls its `malloc` directly.
const char* __lsan_default_suppressions() { return "leak:ld-linux"; }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tally::test

// ASan's own would not go through `malloc`.
void* operator new(std::size_t bytes) {
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
