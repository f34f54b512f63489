// What a workload asks of a memory manager.
//
// A rival is a class that sets up one manager for a run. Its `with_mutator` hands each thread a mutator: a handle of
// a word or two, passed by value, whose calls compile to what a VM written for that manager alone would contain.
#pragma once

#include <tally/tally.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace tally::bench {

struct HeapSettings {
  std::optional<std::uint64_t> limit_bytes;  // Empty: the manager's default sizing.
  unsigned threads = 1;
};

enum class Contents : std::uint8_t { kReferences, kPointerFree };
enum class Fill : std::uint8_t { kUninitialized, kZeroed };

// Known at compile time at every allocation site.
struct Request {
  tally_type type;
  Contents contents;
  Fill fill;
};

template <class M>
concept Mutator = requires(M m, Request request, tally_root root, int* object, typename M::SizedHeader sized) {
  typename M::Header;                      // The first member of an object of fixed size.
  { M::size_of(sized) } -> std::integral;  // `sized` is that of an object that must know its size.
  { M::kFreesByHand } -> std::convertible_to<bool>;
  { m.allocate(request, std::size_t{}) } -> std::same_as<void*>;  // Never null.
  m.define(tally_type{}, tally_type_info{});
  m.store(object, object, object);
  m.push_root(root, object);
  m.pop_root(root);
  m.release(object);
};

// Ends the process with status 1, from any thread.
[[noreturn]] void fail(std::string_view cause);

inline void* allocated(void* object) {
  if (object == nullptr) [[unlikely]]
    fail("out of memory");
  return object;
}

// The base of a mutator that needs no header, type description, root or barrier.
struct PlainMutator {
  struct Header {};
  struct SizedHeader {
    std::size_t size;
  };
  static constexpr bool kFreesByHand = false;

  static void set_size(SizedHeader& header, std::size_t size) { header.size = size; }
  static std::size_t size_of(const SizedHeader& header) { return header.size; }
  static void define(tally_type, const tally_type_info&) {}
  template <class T>
  static void store(void*, T*& field, std::type_identity_t<T*> ref) {
    field = ref;
  }
  template <class T>
  static void push_root(tally_root&, T*&) {}
  static void pop_root(tally_root&) {}
  static void release(void*) {}
};

}  // namespace tally::bench
