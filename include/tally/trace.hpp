// Allocation tracing in C++. trace.h gives the full rules. Nothing here may outlive its heap.
#pragma once

#include <tally/trace.h>

#include <optional>
#include <string_view>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// A heap's tracing, whether a trace is running or not. One word: pass it by value.
class Tracing {
 public:
  explicit Tracing(tally_heap* heap) noexcept : heap_(heap) {}
  explicit Tracing(Heap& heap) noexcept : heap_(heap.get()) {}

  [[nodiscard]] bool start(const char* path) const noexcept {
    return tally_trace_start(heap_, path, nullptr) == TALLY_OK;
  }
  [[nodiscard]] bool start(const char* path, const Options& options) const noexcept {
    return options && tally_trace_start(heap_, path, options.get()) == TALLY_OK;
  }
  [[nodiscard]] bool flush() const noexcept { return tally_trace_flush(heap_) == TALLY_OK; }
  [[nodiscard]] bool stop() const noexcept { return tally_trace_stop(heap_) == TALLY_OK; }
  bool is_running() const noexcept { return tally_trace_is_running(heap_); }

  void teardown() const noexcept { tally_trace_teardown(heap_); }
  void vm_collects() const noexcept { tally_trace_vm_collects(heap_); }
  void vm_collected() const noexcept { tally_trace_vm_collected(heap_); }
  [[nodiscard]] bool suppress(const char* line) const noexcept { return tally_trace_suppress(heap_, line) == TALLY_OK; }
  [[nodiscard]] static bool name_code(const tally_code* code, const char* name) noexcept {
    return tally_trace_name_code(code, 0, tally_code_size(code), name) == TALLY_OK;
  }

  void step(const char* label = nullptr) const noexcept { tally_trace_step(heap_, label); }
  void set_owner(const void* address, const char* label = nullptr) const noexcept {
    tally_trace_owner_set(heap_, address, label);
  }
  void read(const void* address, std::size_t size) const noexcept {
    tally_trace_access(heap_, address, size, TALLY_ACCESS_READ);
  }
  void wrote(const void* address, std::size_t size) const noexcept {
    tally_trace_access(heap_, address, size, TALLY_ACCESS_WRITE);
  }
  std::optional<tally_block_info> find(const void* address) const noexcept {
    tally_block_info info;
    return tally_trace_find(heap_, address, &info) ? std::optional(info) : std::nullopt;
  }

 private:
  tally_heap* heap_;
};

// Owns what this thread allocates in its lifetime.
class [[nodiscard]] OwnerScope : impl::Pinned {
 public:
  OwnerScope(tally_heap* heap, const char* label) noexcept : heap_(heap), depth_(tally_trace_owner_push(heap, label)) {}
  OwnerScope(Heap& heap, const char* label) noexcept : OwnerScope(heap.get(), label) {}
  ~OwnerScope() { tally_trace_owner_pop(heap_, depth_); }

 private:
  tally_heap* heap_;
  std::size_t depth_;
};

// Gives whether there is room for another.
inline bool add_frame(tally_backtrace& stack, std::string_view function, const char* file,
                      std::uint32_t line) noexcept {
  const tally_frame frame{function.empty() ? nullptr : function.data(), function.size(), file, line};
  return tally_backtrace_add(&stack, &frame);
}

// In its lifetime, `walk(stack)` gives this thread's guest frames.
template <std::invocable<tally_backtrace&> Walk>
class [[nodiscard]] GuestStacks : impl::Pinned {
 public:
  GuestStacks(tally_heap* heap, Walk walk) : walk_(std::move(walk)), heap_(heap) {
    const tally_backtrace_source source{.walk = call, .data = &walk_};
    is_set_ = heap != nullptr && tally_trace_stacks_set(heap, &source) == TALLY_OK;
  }
  GuestStacks(Heap& heap, Walk walk) : GuestStacks(heap.get(), std::move(walk)) {}
  ~GuestStacks() {
    if (is_set_) tally_trace_stacks_set(heap_, nullptr);
  }
  explicit operator bool() const noexcept { return is_set_; }

 private:
  static void call(tally_backtrace* stack, void* walk) { (*static_cast<Walk*>(walk))(*stack); }

  Walk walk_;
  tally_heap* heap_;
  bool is_set_;
};

// Reports the blocks of one of the VM's sub-allocators. One that failed to register tests false, and reports nothing.
class NamedPool {
 public:
  NamedPool(Heap& heap, const char* name, tally_space space) noexcept
      : pool_(heap ? tally_trace_pool_register(heap.get(), name, space) : nullptr) {}
  explicit operator bool() const noexcept { return pool_ != nullptr; }

  void allocated(const void* block, std::size_t size, tally_type label = 0) const noexcept {
    tally_trace_pool_alloc(pool_, block, size, label);
  }
  void freed(const void* block) const noexcept { tally_trace_pool_free(pool_, block); }
  void reset(const void* start, std::size_t size) const noexcept { tally_trace_pool_reset(pool_, start, size); }

 private:
  tally_trace_pool* pool_;
};

}  // namespace api
}  // namespace tally
