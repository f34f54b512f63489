#include "rivals/boehm.h"

#include <gc/gc_mark.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

namespace tally::bench {
namespace {

// Boehm's callbacks carry no data. Its allocation lock guards all of these.
std::chrono::steady_clock::time_point collection_start;
std::chrono::nanoseconds longest_pause;
BoehmFreeLists* first_thread = nullptr;
GC_push_other_roots_proc push_thread_stacks = nullptr;

void time_collection(GC_EventType event) {
  if (event == GC_EVENT_START) collection_start = std::chrono::steady_clock::now();
  if (event == GC_EVENT_END)
    longest_pause = std::max(longest_pause, std::chrono::steady_clock::now() - collection_start);
}

void push_stacks_and_free_lists() {
  for (BoehmFreeLists* lists = first_thread; lists != nullptr; lists = lists->next_thread) {
    for (void* object : lists->pointer_free) {
      for (; object != nullptr; object = GC_NEXT(object)) GC_set_mark_bit(object);
    }
  }
  push_thread_stacks();
}

void* link_lists(void* data) {
  auto* lists = static_cast<BoehmFreeLists*>(data);
  lists->next_thread = first_thread;
  first_thread = lists;
  return nullptr;
}

void* unlink_lists(void* data) {
  BoehmFreeLists** link = &first_thread;
  while (*link != data) link = &(*link)->next_thread;
  *link = (*link)->next_thread;
  return nullptr;
}

void grow_on_huge_pages(std::size_t limit) {
  constexpr std::size_t kPage = 4096;
  std::size_t bytes = (limit - GC_get_heap_size()) / kPage * kPage;
  if (GC_expand_hp(bytes) == 0) fail("Boehm could not map its heap");
  // A block that nearly fills the section shows where it is. It is pointer-free, so no page of it is touched.
  std::size_t probe_bytes = bytes - 16 * kPage;
  void* probe = allocated(GC_malloc_atomic_ignore_off_page(probe_bytes));
  madvise(probe, probe_bytes, MADV_HUGEPAGE);  // A kernel without huge pages denies them to Tally too.
  GC_free(probe);
}

}  // namespace

BoehmThread::BoehmThread() : registered_here_(GC_thread_is_registered() == 0) {
  if (!registered_here_) return;
  GC_stack_base base{};
  if (GC_get_stack_base(&base) != GC_SUCCESS || GC_register_my_thread(&base) != GC_SUCCESS) {
    fail("Boehm refused a thread");
  }
}

BoehmThread::~BoehmThread() {
  if (registered_here_) GC_unregister_my_thread();
}

BoehmFreeLists::BoehmFreeLists() { GC_call_with_alloc_lock(link_lists, this); }
BoehmFreeLists::~BoehmFreeLists() { GC_call_with_alloc_lock(unlink_lists, this); }

StockBoehm::StockBoehm(const HeapSettings& settings) {
  GC_INIT();
  if (settings.threads > 1) GC_allow_register_threads();
  GC_set_on_collection_event(time_collection);
}

std::uint64_t StockBoehm::longest_pause_ns() { return longest_pause.count(); }

TunedBoehm::TunedBoehm(const HeapSettings& settings) {
  if (settings.limit_bytes) setenv("GC_UNMAP_THRESHOLD", "0", 1);  // It has no setter.
  GC_set_all_interior_pointers(0);
  GC_set_no_dls(1);
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_INIT();
  GC_allow_register_threads();  // Starts the marker threads too.
  push_thread_stacks = GC_get_push_other_roots();
  GC_set_push_other_roots(push_stacks_and_free_lists);
  if (settings.limit_bytes) {
    GC_set_max_heap_size(*settings.limit_bytes);
    GC_set_max_retries(2);  // At the cap, collect rather than fail.
    grow_on_huge_pages(*settings.limit_bytes);
  }
  GC_set_on_collection_event(time_collection);
}

}  // namespace tally::bench
