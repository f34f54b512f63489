// Before clang 18, ASan has no fork handlers. A child would hang in `malloc` if another thread had been inside it.

#if defined(__SANITIZE_ADDRESS__) && defined(__clang__) && __clang_major__ < 18

#include <pthread.h>

namespace __lsan {
void LockThreadRegistry();
void UnlockThreadRegistry();
void LockAllocator();
void UnlockAllocator();
}  // namespace __lsan

namespace __sanitizer {
void StackDepotLockAll();
void StackDepotUnlockAll();
}  // namespace __sanitizer

namespace {

void lock_asan() {
  __lsan::LockThreadRegistry();
  __lsan::LockAllocator();
  __sanitizer::StackDepotLockAll();
}

void unlock_asan() {
  __sanitizer::StackDepotUnlockAll();
  __lsan::UnlockAllocator();
  __lsan::UnlockThreadRegistry();
}

// The first to be registered is the last to run before a fork, so the other handlers may still allocate.
[[gnu::constructor(101)]] void guard_forks() { pthread_atfork(lock_asan, unlock_asan, unlock_asan); }

}  // namespace

#endif
