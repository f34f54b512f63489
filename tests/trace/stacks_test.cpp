#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <tally/code.hpp>
#include <tally/trace.hpp>

#include "support/fiber.h"
#include "trace/recording.h"

namespace tally::test {
namespace {

using Addresses = std::vector<std::uint64_t>;

// Allocates, and gives its callers as glibc's `backtrace` finds them.
[[gnu::noinline]] Addresses allocate_with_oracle(const TracedHeap& heap, std::size_t size) {
  void* block = tally_pool_alloc(heap.pool, size, 0);
  void* found[64];
  void** const end = found + backtrace(found, 64);
  heap.release(block, size);
  Addresses callers;
  for (void** at = std::find(found, end, __builtin_return_address(0)); at != end; ++at) {
    callers.push_back(address_of(*at) - 1);
  }
  return callers;
}

void expect_callers(const Recording& all, std::size_t size, Addresses right, std::size_t most = SIZE_MAX) {
  Addresses ours;
  for (const trace::Frame& frame : all.frames_of(all.only(size))) ours.push_back(frame.address);
  // Before them come the function that allocated, and one of Tally's if the compiler has made no tail call.
  ASSERT_GE(right.size(), 3);
  const auto first = std::ranges::find(ours, right[0]);
  ASSERT_TRUE(first - ours.begin() == 1 || first - ours.begin() == 2);
  ours.erase(ours.begin(), first);
  ours.resize(std::min(most, ours.size()));
  right.resize(std::min(most, right.size()));
  EXPECT_EQ(ours, right) << size;
}

[[gnu::noinline]] void descend(int depth, const std::function<void()>& then) {
  depth == 0 ? then() : descend(depth - 1, then);
  asm volatile("");  // No tail call.
}

// Such a frame finds its caller through an expression.
[[gnu::noinline]] void realign_stack(std::size_t bytes, const std::function<void()>& then) {
  alignas(128) char aligned[128];
  asm volatile("" : : "r"(aligned), "r"(__builtin_alloca(bytes)) : "memory");
  then();
  asm volatile("");
}

void call_function(void* function) { (*static_cast<const std::function<void()>*>(function))(); }

class Plugin {
 public:
  explicit Plugin(const std::string& path) : library_(open(path), close) {
    if (!library_) throw std::runtime_error(dlerror());
  }
  [[nodiscard]] void* entry() const { return dlsym(library_.get(), "call_through"); }
  void call(std::function<void()> then) const {
    reinterpret_cast<void (*)(void (*)(void*), void*)>(entry())(call_function, &then);
  }

 private:
  static void* open(const std::string& path) {
    const std::scoped_lock lock(loader_);
    return dlopen(path.c_str(), RTLD_NOW);
  }
  static int close(void* library) {
    const std::scoped_lock lock(loader_);
    return dlclose(library);
  }

  static inline std::mutex loader_;  // Stands in for the loader's own lock, which TSan cannot see.
  std::unique_ptr<void, int (*)(void*)> library_;
};

TEST(TraceStacks, DwarfAgreesWithBacktrace) {
  static const TracedHeap* traced = nullptr;  // For the callbacks, which can capture nothing.
  const TracedHeap heap;
  traced = &heap;
  static std::array<Addresses, 6> right;
  static const auto take = [](std::size_t size) { right[size] = allocate_with_oracle(*traced, size); };
  descend(20, [] { take(1); });
  realign_stack(100, [] { take(2); });
  std::thread([] { take(3); }).join();
  int numbers[] = {2, 1};
  std::qsort(numbers, 2, sizeof(int), [](const void*, const void*) {
    if (right[4].empty()) take(4);
    return 0;
  });
#ifdef __SANITIZE_THREAD__  // It allows a handler no `malloc`.
  take(5);
#else
  std::signal(SIGUSR1, [](int) { take(5); });
  std::raise(SIGUSR1);
#endif
  traced = nullptr;
  const Recording all = heap.stop();
#ifdef __aarch64__  // A signal's frame has no unwind table, and its record has the link register in place of the PC.
  const std::vector<trace::Frame> signalled = all.frames_of(all.only(5));
  const auto trampoline = std::ranges::find(signalled, right[5].at(1), &trace::Frame::address);
  ASSERT_GT(signalled.end() - trampoline, 1);
  right[5].at(2) = trampoline[1].address;
#endif
  for (std::size_t size = 1; size < right.size(); ++size) expect_callers(all, size, right[size]);

  const trace::Module& program = all.tables.modules[all.frames_of(all.only(1))[0].module];
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(descend), &info);
  EXPECT_TRUE(program.path.ends_with("/trace_test")) << program.path;
  EXPECT_EQ(program.start, address_of(info.dli_fbase));
  EXPECT_EQ(program.build_id.size(), 20);
  EXPECT_NE(read_file(program.path).find(program.build_id), std::string::npos);
}

TEST(TraceStacks, FramePointersAgreeWithBacktrace) {
  const TracedHeap heap({"--mem-trace-unwind=fp", "--mem-trace-depth=24"});
  Addresses right;
  descend(40, [&] { right = allocate_with_oracle(heap, 1); });
  const Recording all = heap.stop();
  EXPECT_EQ(all.frames_of(all.only(1)).size(), 24);
  expect_callers(all, 1, right, 20);
}

TEST(TraceStacks, ABrokenChainOnAFiberEndsTheWalk) {
  const TracedHeap heap({"--mem-trace-unwind=fp"});
  void* const forbidden = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto allocate_under = [&](std::uintptr_t junk) __attribute__((noinline)) {
    auto* const link = static_cast<volatile std::uintptr_t*>(__builtin_frame_address(0));
    const std::uintptr_t saved = *link;
    *link = junk;
    heap.blip(1);
    *link = saved;
  };
  const auto try_junk = [&] {
    for (const std::uintptr_t junk : {address_of(forbidden), 0UL, 12345UL, 1UL << 47, ~7UL}) allocate_under(junk);
  };
  try_junk();
  Fiber(heap.self(), 128 * kKiB, false, nullptr, [&](Fiber&) {
    try_junk();
    descend(50, [&] { heap.blip(2); });
  }).resume(heap.self());
  const Recording all = heap.stop();
  EXPECT_EQ(all.of_size(1).size(), 10);
  for (const Life& life : all.of_size(1)) EXPECT_LE(all.frames_of(life).size(), 4);
  EXPECT_GT(all.frames_of(all.only(2)).size(), 50);
}

TEST(TraceStacks, ALibraryLoadedWhereAnotherWasIsNamedRightly) {
  const TracedHeap heap;
  const ScratchPath rebuilt;
  heap.blip(100);  // So that the recorder's own memory is in place.
  require(tally_trace_flush(heap.get()) == TALLY_OK);
  const std::string paths[] = {PLUGIN_5, PLUGIN_9, rebuilt.path(), rebuilt.path()};
  const std::string contents[] = {read_file(PLUGIN_5), read_file(PLUGIN_9)};
  std::array<Addresses, 4> right;
  std::array<void*, 4> entries{};
  for (std::size_t turn = 0; turn < 4; ++turn) {
    write_file(rebuilt.path(), contents[turn % 2]);
    const Plugin plugin(paths[turn]);
    entries[turn] = plugin.entry();
    plugin.call([&] { right[turn] = allocate_with_oracle(heap, turn); });
  }
  EXPECT_TRUE(entries[0] == entries[1] || entries[2] == entries[3]) << "no address was used again";

  const Recording all = heap.stop();
  for (std::size_t turn = 0; turn < 4; ++turn) {
    expect_callers(all, turn, right[turn]);
    const std::vector<trace::Frame> frames = all.frames_of(all.only(turn));
    const auto inside = std::ranges::find_if(
        frames, [&](const trace::Frame& frame) { return frame.address - address_of(entries[turn]) < 200; });
    ASSERT_NE(inside, frames.end());
    const trace::Module& module = all.tables.modules[inside->module];
    EXPECT_EQ(read_file(module.path), read_file(paths[turn]));
    EXPECT_NE(contents[turn % 2].find(module.build_id), std::string::npos) << turn;
    EXPECT_EQ(contents[1 - turn % 2].find(module.build_id), std::string::npos) << turn;
  }
}

TEST(TraceStacks, CodeThatIsUsedAgainIsNamedRightly) {
  // Calls its second argument with its first, in a frame with a frame pointer.
#if defined(__x86_64__)
  constexpr std::uint8_t kTrampoline[] = {0x55, 0x48, 0x89, 0xE5, 0xFF, 0xD6, 0x5D, 0xC3};
#else
  // The frame's record is at its low end, so it does not tell where the caller's stack pointer was.
  constexpr std::uint32_t kTrampoline[] = {0xA9BC7BFD, 0x910003FD, 0xD63F0020, 0xA8C47BFD, 0xD65F03C0};
#endif
  const TracedHeap heap;
  heap.stop();
  const char* const names[] = {"first", "second", "", "fourth"};
  std::vector<const void*> addresses;
  for (const char* name : names) {
    Code code(heap.get(), sizeof kTrampoline);
    require(code.write(0, std::as_bytes(std::span(kTrampoline))) && code.publish());
    if (*name != '\0') require(Tracing::name_code(code.get(), name));
    if (addresses.empty()) heap.start({"--mem-trace-sample=0"});
    addresses.push_back(code.address());
    std::function<void()> then = [&] { heap.blip(1); };
    code.entry<void(void*, void (*)(void*))>()(&then, call_function);
  }
  ASSERT_EQ(addresses, std::vector(4, addresses[0]));
  const Recording all = heap.stop();
  for (std::size_t turn = 0; turn < 4; ++turn) {
    const std::vector<trace::Frame> frames = all.frames_of(all.of_size(1).at(turn));
    const auto generated = std::ranges::find(frames, 0U, &trace::Frame::module);
    ASSERT_GT(frames.end() - generated, 2) << "the walk goes on through it";
    EXPECT_EQ(all.text(generated->function), names[turn]);
  }
}

TEST(TraceStacks, ThreadsThatLoadThrowAndSwitchAreUndisturbed) {
  constexpr int kTurns = 150;
  const TracedHeap heap;
  std::atomic<int> caught = 0, resumed = 0;
  heap.run_threads(4, [&](tally_mutator* self, std::size_t index) {
    Fiber fiber(self, 256 * kKiB, false, nullptr, [&](Fiber& own) {
      for (int turn = 0; turn < kTurns; ++turn, own.yield(self)) {
        descend(5, [&] { make_garbage(self, 10); });
        ++resumed;
      }
    });
    for (int turn = 0; turn < kTurns; ++turn) {
      try {
        Plugin(index % 2 == 0 ? PLUGIN_5 : PLUGIN_9).call([&] {
          heap.blip(1);
          throw std::out_of_range("through the library");
        });
      } catch (const std::out_of_range&) {
        heap.blip(2);
        ++caught;
      }
      fiber.resume(self);
    }
    fiber.resume(self);
  });
  EXPECT_EQ(caught + resumed, 8 * kTurns);
  const Recording all = heap.stop();
  EXPECT_EQ(all.lives.size(), 4 * kTurns * 12);
  for (const Life& life : all.lives) ASSERT_GT(all.frames_of(life).size(), 3);
}

TEST(TraceStacks, TheHostsUnwinderStaysItsOwn) {
  const auto bindings = [] {
    return std::array{dlsym(RTLD_DEFAULT, "backtrace"), dlsym(RTLD_DEFAULT, "_Unwind_RaiseException")};
  };
  const auto before = bindings();
  const TracedHeap heap;
  heap.blip(1);
  EXPECT_EQ(bindings(), before);
  Dl_info info{};
  dladdr(dlsym(RTLD_DEFAULT, "_Unwind_Resume"), &info);
  EXPECT_NE(std::strstr(info.dli_fname, "libgcc_s"), nullptr) << info.dli_fname;
  EXPECT_EQ(read_file("/proc/self/maps").find("libunwind"), std::string::npos);
}

TEST(TraceStacks, EveryPathGivesItsTypeAndGuestStack) {
  const TracedHeap heap({"--mem-trace-spaces=all"});
  std::uint32_t line = 0;
  const GuestStacks stacks(heap.get(), [&](tally_backtrace& stack) {
    if (line != 0 && add_frame(stack, "inner", "a.vm", line)) add_frame(stack, "outer", "b.vm", 100);
  });
  tally_mutator* const self = heap.self();
  tally_arena* arena = tally_arena_new(heap.get());
  tally_frames* frames = tally_frames_new(heap.get(), 0);
  const std::pair<const char*, std::function<void()>> paths[] = {
      {"node", [&] { new_node(self); }},
      {"node", [&] { new_node(self); }},
      {"blob", [&] { tally_alloc(self, kBlob, kMiB); }},
      {"array", [&] { tally_alloc_non_movable(self, kArray, 16); }},
      {"blob", [&] { heap.release(heap.allocate(10, kBlob), 10); }},
      {"blob", [&] { heap.release(heap.allocate(10, kBlob), 10); }},
      {"", [&] { tally_arena_alloc(arena, 8); }},
      {"", [&] { tally_frames_push(frames, 8); }},
      {"", [&] { tally_code_alloc(heap.get(), 8); }},
      {"", [&] { tally_external_declare(self, 8); }}};
  for (const auto& path : paths) ++line, path.second();
  line = 0;
  heap.blip(1);

  const Recording all = heap.stop();
  ASSERT_EQ(all.lives.size(), std::size(paths) + 1);
  for (std::size_t at = 0; at < std::size(paths); ++at) {
    EXPECT_EQ(all.stack_of(all.lives[at]), "inner:" + std::to_string(at + 1) + " outer:100");
    EXPECT_EQ(all.text(all.lives[at].of.type), paths[at].first);
  }
  EXPECT_EQ(all.text(all.frames_of(all.lives[0]).at(1).file), "b.vm");
  EXPECT_TRUE(all.frames_of(all.only(1)).at(0).is_native) << "with no guest frames, it takes native ones";
}

TEST(TraceStacks, KeysStandForFramesUntilTheyAreForgotten) {
  const TracedHeap heap;
  const char* name = "old";
  bool is_stale = false;
  int described = 0;
  const GuestStacks stacks(heap.get(), [&](tally_backtrace& stack) {
    if (std::exchange(is_stale, false)) tally_backtrace_forget_keys(&stack);
    if (tally_backtrace_add_known(&stack, 7)) return;
    const tally_frame frame{.function = name, .line = 1, .key = 7};
    tally_backtrace_add(&stack, &frame);
    ++described;
  });
  heap.blip(1);
  heap.blip(2);
  name = "new";
  is_stale = true;
  heap.blip(3);
  const Recording all = heap.stop();
  EXPECT_EQ(all.stack_of(all.only(2)) + all.stack_of(all.only(3)), "old:1new:1");
  EXPECT_EQ(described, 2);
}

TEST(TraceStacks, AWildCallbackHarmsNothing) {
  const TracedHeap heap({"--gc-stress=3", "--gc-verify"});
  const std::string endless(100'000, '\xFF');
  int calls = 0;
  const GuestStacks stacks(heap.get(), [&](tally_backtrace& stack) {
    heap.blip(7);
    make_garbage(heap.self(), 2);
    stack.room = UINT32_MAX;
    tally_backtrace_add(&stack, nullptr);
    const tally_frame junk[] = {{}, {endless.c_str(), SIZE_MAX, endless.c_str(), UINT32_MAX, UINT64_MAX}};
    for (int frame = 0; frame < 10'000; ++frame) {
      tally_backtrace_add(&stack, &junk[frame % 2]);
      tally_backtrace_add_known(&stack, frame * 1000);
    }
    if (++calls % 10 == 0) throw std::runtime_error("from the callback");
    if (calls % 7 == 0) tally_trace_flush(heap.get());
  });
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 50, 48);
  EXPECT_TRUE(counts_down_from(list.get(), 50));
  const Recording all = heap.stop();
  for (const tally_space space : {TALLY_SPACE_OBJECT, TALLY_SPACE_MANUAL}) {
    EXPECT_EQ(all.counts[space], counts_of(heap.space(space)));
  }
  const std::vector<trace::Frame> frames = all.frames_of(all.of_size(48).at(0));
  EXPECT_EQ(frames.size(), 64);
  EXPECT_EQ(all.text(frames.at(1).function).size(), TALLY_TRACE_MAX_NAME);
  EXPECT_EQ(all.of_size(7).at(0).of.stack, 0);
  EXPECT_EQ(all.loss.shortened_stacks, 5);
}

TEST(TraceStacks, ACallbackMayStopAndStartTheTrace) {
  const TracedHeap heap;
  int calls = 0;
  const GuestStacks stacks(heap.get(), [&](tally_backtrace& stack) {
    if (++calls <= 2) {
      heap.stop();
      heap.start({"--mem-trace-sample=0", "--mem-trace-depth=2"});
      heap.blip(7);
    }
    while (add_frame(stack, "f", "", 1)) {
    }
  });
  heap.blip(1);
  new_node(heap.self());
  tally_alloc(heap.self(), kBlob, 64);
  const Recording all = heap.stop();
  EXPECT_EQ(all.stack_of(all.only(64)), "f:1 f:1");
}

}  // namespace
}  // namespace tally::test
