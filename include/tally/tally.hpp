// Tally's C++20 API: ownership and types over the inline paths of tally.h, whose comments give the full rules.
//
// Nothing here throws. A call that fails gives false or null, a constructor that fails leaves an object that tests
// false, and `last_error` says why. Nothing collects unless its comment says so.
#pragma once

#include <tally/tally.h>
#include <tally/pool.hpp>

#include <concepts>
#include <cstdlib>
#include <memory>
#include <type_traits>
#include <utility>

// The inline namespace keeps these names apart from the library's own when it is linked statically.
namespace tally {
inline namespace api {

namespace impl {

template <auto kRelease>
struct Releaser {
  void operator()(auto* resource) const noexcept { kRelease(resource); }
};

// For what a mutator gives back by `kRelease(mutator, resource)`.
template <auto kRelease>
struct MutatorReleaser {
  void operator()(auto* resource) const noexcept { kRelease(owner, resource); }
  tally_mutator* owner;
};

struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

// Reads a pointer, a Root or a Handle.
template <class T>
T* address(T* pointer) noexcept {
  return pointer;
}
inline std::nullptr_t address(std::nullptr_t) noexcept { return nullptr; }
auto address(const auto& holder) noexcept -> decltype(holder.get()) { return holder.get(); }

}  // namespace impl

inline const char* last_error() noexcept { return tally_last_error(); }

// A struct that starts with a `tally_header`. The collector moves it by copying bytes and runs no destructor.
template <class T>
concept Object =
    std::is_trivially_copyable_v<T> && sizeof(T) >= sizeof(tally_header) && alignof(T) == alignof(tally_header);

template <class T>
struct Type {
  explicit operator bool() const noexcept { return id != 0; }
  bool describes(const void* object) const noexcept { return tally_type_of(object) == id; }

  tally_type id = 0;
};

class Options {
 public:
  explicit operator bool() const noexcept { return options_ != nullptr; }
  tally_options* get() const noexcept { return options_.get(); }

  [[nodiscard]] bool set(const char* name, const char* value = nullptr) noexcept {
    return *this && tally_options_set(get(), name, value) == TALLY_OK;
  }
  [[nodiscard]] bool parse(int& argc, char** argv) noexcept {
    return *this && tally_options_parse(get(), &argc, argv) == TALLY_OK;
  }

 private:
  std::unique_ptr<tally_options, impl::Releaser<tally_options_free>> options_{tally_options_new()};
};

// It must outlive its mutators, listeners and root callbacks.
class Heap {
 public:
  using Report = std::unique_ptr<char, impl::Releaser<std::free>>;

  explicit Heap(const Options& options = {}) noexcept {
    tally_heap* heap = nullptr;
    if (options && tally_heap_create(options.get(), &heap) == TALLY_OK) heap_.reset(heap);
  }
  explicit operator bool() const noexcept { return heap_ != nullptr; }
  tally_heap* get() const noexcept { return heap_.get(); }

  template <Object T>
  [[nodiscard]] Type<T> register_type(const tally_type_info& info) noexcept {
    return {tally_type_register(get(), &info)};
  }
  [[nodiscard]] bool set_encoding(const tally_encoding& encoding) noexcept {
    return tally_encoding_set(get(), &encoding) == TALLY_OK;
  }
  void open_reserve() noexcept { tally_open_reserve(get()); }

  tally_stats stats() const noexcept { return tally_stats_read(get()); }
  tally_space_stats stats(tally_space space) const noexcept { return tally_space_stats_read(get(), space); }
  template <class T>
  tally_type_stats stats(Type<T> type) const noexcept {
    return tally_type_stats_read(get(), type.id);
  }
  tally_gc_stats gc_stats() const noexcept { return tally_gc_stats_read(get()); }
  tally_timing timing(tally_cause cause) const noexcept { return tally_cause_timing_read(get(), cause); }
  tally_timing timing(tally_phase phase) const noexcept { return tally_phase_timing_read(get(), phase); }
  Report report(tally_report_format format = TALLY_REPORT_TEXT) const noexcept {
    return Report(tally_report(get(), format));
  }

 private:
  std::unique_ptr<tally_heap, impl::Releaser<tally_heap_destroy>> heap_;
};

// A mutator that someone else owns. It is one word: pass it by value.
class MutatorRef {
 public:
  explicit MutatorRef(tally_mutator* self) noexcept : self_(self) {}
  explicit operator bool() const noexcept { return self_ != nullptr; }
  tally_mutator* get() const noexcept { return self_; }

  // These may collect. No constructor runs, since a reference among its arguments would be stale by then.
  // They let through what an out-of-memory handler throws.
  template <Object T>
  [[nodiscard, gnu::always_inline]] T* make(Type<T> type, std::size_t size = sizeof(T)) const {
    return static_cast<T*>(tally_alloc(self_, type.id, size));
  }
  template <Object T>
  [[nodiscard, gnu::always_inline]] T* make_uninit(Type<T> type, std::size_t size = sizeof(T)) const {
    return static_cast<T*>(tally_alloc_uninit(self_, type.id, size));
  }
  template <Object T>
  [[nodiscard]] T* make_non_movable(Type<T> type, std::size_t size = sizeof(T)) const {
    return static_cast<T*>(tally_alloc_non_movable(self_, type.id, size));
  }
  template <Object T>
  [[nodiscard]] T* resize(T* object, std::size_t size) const {
    return static_cast<T*>(tally_resize(self_, object, size));
  }
  void poll() const noexcept { tally_poll(self_); }
  void collect(tally_collect_kind kind = TALLY_COLLECT_FULL) const noexcept { tally_collect(self_, kind); }

  // `object->*field = ref`, with the barrier. A Root or Handle is read after all the arguments have been evaluated,
  // so `store(root, &Pair::left, make(pair))` is safe. With `root->right` as the object it would not be.
  template <class T, class Field>
  [[gnu::always_inline]] void store(const auto& object, Field* T::* field, const auto& ref) const noexcept {
    T* holder = impl::address(object);
    store_at(holder, holder->*field, impl::address(ref));
  }
  template <class T>
  [[gnu::always_inline]] void store_value(const auto& object, std::uint64_t T::* field,
                                          std::uint64_t value) const noexcept {
    T* holder = impl::address(object);
    store_value_at(holder, holder->*field, value);
  }

  // Stores `desired` if the field holds `expected`, in one step, and gives what it held.
  template <class T, class Field>
  Field* compare_and_swap(const auto& object, Field* T::* field, const auto& expected,
                          const auto& desired) const noexcept {
    T* holder = impl::address(object);
    const Field* stored = impl::address(desired);
    return static_cast<Field*>(
        tally_compare_and_swap(self_, holder, &(holder->*field), impl::address(expected), stored));
  }
  template <class T>
  std::uint64_t compare_and_swap_value(const auto& object, std::uint64_t T::* field, std::uint64_t expected,
                                       std::uint64_t desired) const noexcept {
    T* holder = impl::address(object);
    return tally_compare_and_swap_value(self_, holder, &(holder->*field), expected, desired);
  }

  // For a slot that is no named member, such as an element of a tail. No argument may allocate.
  template <class Field>
  [[gnu::always_inline]] void store_at(void* object, Field*& slot, std::type_identity_t<Field*> ref) const noexcept {
    tally_store(self_, object, &slot, ref);
  }
  [[gnu::always_inline]] void store_value_at(void* object, std::uint64_t& slot, std::uint64_t value) const noexcept {
    tally_store_value(self_, object, &slot, value);
  }

 private:
  tally_mutator* self_;
};

// Attaches the calling thread for a scope. Both ends may collect.
class Mutator : public MutatorRef, impl::Pinned {
 public:
  explicit Mutator(Heap& heap) noexcept : MutatorRef(heap ? tally_attach(heap.get()) : nullptr) {}
  ~Mutator() {
    if (*this) tally_detach(get());
  }
};

// Leaves the heap for a scope of native code that may block. Both ends may collect.
class [[nodiscard]] NativeScope : impl::Pinned {
 public:
  explicit NativeScope(MutatorRef self) noexcept : self_(self) { tally_leave(self_.get()); }
  ~NativeScope() { tally_enter(self_.get()); }

 private:
  MutatorRef self_;
};

namespace impl {

template <class Word>
class ScopedRoot : Pinned {
 public:
  explicit ScopedRoot(MutatorRef self, Word word = {}) noexcept : self_(self), word_(word) {
    if constexpr (std::is_pointer_v<Word>) {
      tally_root_push(self_.get(), &root_, &word_);
    } else {
      tally_root_push_value(self_.get(), &root_, &word_);
    }
  }
  ~ScopedRoot() { tally_root_pop(self_.get(), &root_); }

  // Roots end in the reverse order of their starts, so they belong on the stack.
  static void* operator new(std::size_t) = delete;

  Word get() const noexcept { return word_; }
  operator Word() const noexcept { return word_; }
  void set(Word word) noexcept { word_ = word; }

 private:
  MutatorRef self_;
  tally_root root_;
  Word word_;
};

}  // namespace impl

// A local variable that keeps its object alive and follows its moves.
template <class T>
class Root : public impl::ScopedRoot<T*> {
 public:
  explicit Root(MutatorRef self, T* object = nullptr) noexcept : impl::ScopedRoot<T*>(self, object) {}

  T* operator->() const noexcept { return this->get(); }
  Root& operator=(T* object) noexcept {
    this->set(object);
    return *this;
  }
};

// The same for a word in the heap's encoding.
class ValueRoot : public impl::ScopedRoot<std::uint64_t> {
 public:
  using ScopedRoot::ScopedRoot;

  ValueRoot& operator=(std::uint64_t value) noexcept {
    set(value);
    return *this;
  }
};

// A root of any lifetime, which any mutator may read or set. Its owner, at first the mutator that made it, frees it:
// so it must end on that thread, while that mutator is attached and has not left.
template <class T>
class Handle {
 public:
  Handle() = default;
  Handle(MutatorRef owner, T* object) noexcept : handle_(tally_handle_new(owner.get(), object), {owner.get()}) {}
  // Takes over a handle that another mutator owned.
  Handle(MutatorRef owner, Handle&& other) noexcept : handle_(other.handle_.release(), {owner.get()}) {}

  // Whether there is a handle, which may hold null.
  explicit operator bool() const noexcept { return handle_ != nullptr; }
  T* get() const noexcept { return handle_ ? static_cast<T*>(tally_handle_get(handle_.get())) : nullptr; }
  T* operator->() const noexcept { return get(); }
  // There must be a handle.
  void set(MutatorRef self, T* object) noexcept { tally_handle_set(self.get(), handle_.get(), object); }

 private:
  std::unique_ptr<tally_handle, impl::MutatorReleaser<tally_handle_free>> handle_;
};

namespace impl {

// Keeps a callback registered with a heap for its lifetime. The C function is given an `Argument`.
template <class Callback, class Argument, auto kAdd, auto kRemove>
class Registration : Pinned {
 public:
  Registration(Heap& heap, Callback callback) : callback_(std::move(callback)) {
    if (heap && kAdd(heap.get(), call, &callback_) == TALLY_OK) heap_ = heap.get();
  }
  ~Registration() {
    if (heap_ != nullptr) kRemove(heap_, call, &callback_);
  }
  explicit operator bool() const noexcept { return heap_ != nullptr; }

 private:
  static void call(Argument argument, void* callback) noexcept {
    if constexpr (std::is_same_v<Argument, tally_visitor*>) {
      (*static_cast<Callback*>(callback))(argument);
    } else {
      (*static_cast<Callback*>(callback))(*argument);
    }
  }

  Callback callback_;
  tally_heap* heap_ = nullptr;
};

}  // namespace impl

// Calls `callback(event)` for each collection in its lifetime, under the rules of `tally_listener_fn`.
template <std::invocable<const tally_gc_event&> Callback>
class [[nodiscard]] Listener
    : public impl::Registration<Callback, const tally_gc_event*, tally_listener_add, tally_listener_remove> {
 public:
  Listener(Heap& heap, Callback callback) : Listener::Registration(heap, std::move(callback)) {}
};

// Calls `callback(visitor)` for the VM's own roots in its lifetime, under the rules of `tally_roots_fn`.
template <std::invocable<tally_visitor*> Callback>
class [[nodiscard]] RootCallback
    : public impl::Registration<Callback, tally_visitor*, tally_roots_add, tally_roots_remove> {
 public:
  RootCallback(Heap& heap, Callback callback) : RootCallback::Registration(heap, std::move(callback)) {}
};

}  // namespace api
}  // namespace tally
