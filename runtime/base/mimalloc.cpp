#include "base/mimalloc.h"

#include <dlfcn.h>

#include <mutex>

#include "base/fork_gate.h"

namespace tally {
namespace {

template <class Function>
bool try_bind(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace

const Mimalloc* Mimalloc::try_load(const char*& problem) noexcept {
  static constinit Mutex mutex;
  static constinit Mimalloc loaded;
  const std::scoped_lock lock(mutex);
  if (loaded.free_ != nullptr) return &loaded;

  void* library = dlopen(TALLY_MIMALLOC_SONAME, RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr && try_bind(library, "mi_malloc", loaded.malloc_) &&
      try_bind(library, "mi_malloc_aligned", loaded.malloc_aligned_) &&
      try_bind(library, "mi_usable_size", loaded.usable_size_) &&
      try_bind(library, "mi_good_size", loaded.good_size_) && try_bind(library, "mi_collect", loaded.collect_) &&
      try_bind(library, "mi_free", loaded.free_)) {
    return &loaded;
  }
  problem = dlerror();
  return nullptr;
}

}  // namespace tally
