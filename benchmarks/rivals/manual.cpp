#include "rivals/manual.h"

#include <dlfcn.h>

namespace tally::bench {
namespace {

template <class Function>
void bind(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) fail(dlerror());
}

}  // namespace

Mimalloc::Mimalloc(const HeapSettings&) {
  void* library = dlopen(MIMALLOC_SONAME, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(dlerror());
  bind(library, "mi_malloc", MimallocMutator::mi_malloc);
  bind(library, "mi_zalloc", MimallocMutator::mi_zalloc);
  bind(library, "mi_free", MimallocMutator::mi_free);
}

}  // namespace tally::bench
