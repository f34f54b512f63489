#pragma once

#include <tally/base.h>

#include <algorithm>
#include <memory_resource>
#include <vector>

#include "api/heap.h"
#include "base/check.h"
#include "base/error.h"

// What the API's functions ask of their arguments.
namespace tally {

// Aborts unless the mutator is this thread's, is running, and has no root in a frame that has ended.
[[gnu::cold]] void verify_caller(MutatorState& self, Address callers_stack) noexcept;

// The caller's mutator, which `--gc-verify` checks.
[[gnu::always_inline]] inline MutatorState& running(tally_mutator* base) noexcept {
  MutatorState& self = MutatorState::of(base);
  if (self.heap->state.config.verify) [[unlikely]]
    verify_caller(self, Address::of(__builtin_dwarf_cfa()));
  return self;
}

// Sets the error if not. `action` reads as in "cannot pin 0x10".
inline bool is_object_of(tally_mutator* self, const void* pointer, const char* action) noexcept {
  const Address object = Address::of(pointer);
  if (object.offset_in(kWordBytes) == 0 &&
      running(self).heap->state.spaces.chunk_map().kind_of(object) != ChunkKind::kOutside) {
    return true;
  }
  fail(TALLY_ERROR_INVALID, "cannot %s %p: it is no object of this heap", action, pointer);
  return false;
}

// For the lists that collections read.

template <class Entry>
tally_status add_entry(tally_heap* heap, std::pmr::vector<Entry>& list, Entry entry, const char* what) noexcept {
  const auto no_collection = heap->state.world.exclude_collection();
  return try_grow([&] { list.push_back(entry); }) ? TALLY_OK : fail_no_record(what);
}

template <class Entry>
void remove_entry(tally_heap* heap, std::pmr::vector<Entry>& list, Entry entry) noexcept {
  const auto no_collection = heap->state.world.exclude_collection();
  if (const auto found = std::find(list.begin(), list.end(), entry); found != list.end()) list.erase(found);
}

template <class Function>
tally_status add_callback(tally_heap* heap, std::pmr::vector<Callback<Function>>& list, Callback<Function> callback) {
  if (callback.function == nullptr) return fail(TALLY_ERROR_INVALID, "the callback is null");
  heap->idle.note_callback();
  return add_entry(heap, list, callback, "callback");
}

}  // namespace tally
