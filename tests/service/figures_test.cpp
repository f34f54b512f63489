// Differences, threads, gauges, peaks of sums and the process's figures.
#include <gmock/gmock.h>
#include <pthread.h>
#include <unistd.h>

#include <cstring>
#include <tally/monitor.hpp>

#include "mem/books.h"
#include "service/support.h"

namespace tally::test {
namespace {

using testing::HasSubstr;

TEST(Difference, IsWhatHappenedBetweenTwoSnapshots) {
  const TestHeap heap;
  make_garbage(heap.self(), 300);
  const tally_stats before = heap.stats();
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 100);
  heap.collect(TALLY_COLLECT_YOUNG);
  const tally_stats after = heap.stats();
  for (const tally_stats_change& change : {tally_stats_diff(&before, &after), tally_stats_diff(&after, &before)}) {
    EXPECT_EQ(change.spaces[TALLY_SPACE_OBJECT].allocated_objects, 100);
    EXPECT_EQ(change.heap.allocated_bytes, 3200);
    EXPECT_EQ(change.heap.freed_objects, 300);
    EXPECT_EQ(change.heap.footprint_bytes, -6400);
    EXPECT_EQ(change.total.footprint_objects, change.non_heap.footprint_objects - 200);
    EXPECT_EQ(change.collections, 1);
    EXPECT_EQ(change.promoted_bytes, 3200);
    EXPECT_EQ(change.pause_total_ns, heap.gc().pause_total_ns);
  }
}

TEST(Difference, GivesRatesWithoutOverflowOrDivisionByZero) {
  const tally_stats before{};
  tally_stats after{};
  after.heap.allocated_bytes = std::uint64_t{1} << 60;
  after.heap.allocated_objects = 10;
  after.promoted_bytes = 1000;
  EXPECT_EQ(tally_stats_diff(&before, &after).heap.allocated_bytes_per_second, 0);
  after.uptime_ns = 2'000'000'000;
  const tally_stats_change change = tally_stats_diff(&before, &after);
  EXPECT_EQ(change.heap.allocated_bytes_per_second, std::uint64_t{1} << 59);
  EXPECT_EQ(change.heap.allocated_objects_per_second, 5);
  EXPECT_EQ(change.promoted_bytes_per_second, 500);
}

std::vector<tally_thread_stats> threads_of(const TestHeap& heap) {
  std::vector<tally_thread_stats> threads(tally_thread_stats_read(heap.get(), nullptr, 0));
  EXPECT_EQ(tally_thread_stats_read(heap.get(), threads.data(), threads.size()), threads.size());
  return threads;
}

TEST(ByThread, EachHasItsOwnShareThoughTheyPassOnOneRecord) {
  const TestHeap heap;
  make_garbage(heap.self(), 5);
  for (const std::size_t nodes : {100, 20}) {
    heap.run_threads(1, [&](tally_mutator* self, std::size_t) {
      pthread_setname_np(pthread_self(), ("made " + std::to_string(nodes)).c_str());
      make_garbage(self, nodes);
      EXPECT_EQ(tally_this_thread_stats_read(heap.get()).allocated_objects, nodes);
    });
  }
  const std::vector<tally_thread_stats> threads = threads_of(heap);
  ASSERT_EQ(threads.size(), 3);
  EXPECT_STREQ(threads[0].name, "made 100");
  EXPECT_EQ(threads[0].collected_bytes, 3200);
  EXPECT_STREQ(threads[1].name, "made 20");
  EXPECT_EQ(threads[1].allocated_bytes, 640);
  EXPECT_EQ(threads[2].id, gettid());
  EXPECT_STREQ(threads[2].name, "service_test");
  EXPECT_EQ(threads[2].allocated_objects, 5);
  EXPECT_THAT(text_of(tally_report(heap.get(), TALLY_REPORT_TEXT)),
              testing::ContainsRegex("\nBy thread +made 100.[0-9]+. 3.12 KiB; made 20.[0-9]+. 640 B"));
}

TEST(ByThread, AddsUpItsAttachmentsAndOutlivesAnExitWithoutDetaching) {
  const TestHeap heap;
  tally_leave(heap.self());
  std::thread([&] {
    tally_mutator* self = tally_attach(heap.get());
    make_garbage(self, 3);
    tally_detach(self);
    self = tally_attach(heap.get());
    make_garbage(self, 4);
  }).join();
  tally_enter(heap.self());
  heap.collect();
  EXPECT_EQ(threads_of(heap).front().allocated_objects, 7);
}

TEST(ByThread, KeepsOnlyTheLargestOfThoseThatHaveGone) {
  const TestHeap heap;
  for (std::size_t nodes = 100; nodes > 0; --nodes) {
    heap.run_threads(1, [&](tally_mutator* self, std::size_t) { make_garbage(self, nodes); });
  }
  const std::vector<tally_thread_stats> threads = threads_of(heap);
  ASSERT_EQ(threads.size(), 33);
  EXPECT_EQ(threads[31].allocated_objects, 69);
  EXPECT_EQ(threads[32].id, gettid());
}

TEST(ByThreadAndLabel, IncludeTheBlocksOfThreadsThatNeverAttached) {
  const TestHeap heap;
  tally_pool* manual = tally_pool_open(heap.get(), TALLY_SPACE_MANUAL);
  tally_pool* internal = tally_pool_open(heap.get(), TALLY_SPACE_INTERNAL);
  void* block = tally_pool_alloc(manual, 100, kBlob);
  new_node(heap.self());
  std::thread([&] {
    tally_pool_free(manual, block, 100);
    tally_pool_free(internal, tally_pool_alloc(internal, 500, kArray), 500);
    const tally_thread_stats own = tally_this_thread_stats_read(heap.get());
    EXPECT_EQ(own.internal_bytes, 500);
    EXPECT_EQ(own.freed_bytes, 600);
    const std::vector<tally_thread_stats> threads = threads_of(heap);
    ASSERT_EQ(threads.size(), 2);
    EXPECT_EQ(threads[0].id, own.id);
    EXPECT_EQ(threads[0].freed_objects, 2);
    EXPECT_EQ(threads[1].manual_bytes, 100);
    EXPECT_EQ(threads[1].allocated_bytes, 132);
  }).join();

  tally_label_stats largest{};
  EXPECT_EQ(tally_label_stats_read(heap.get(), &largest, 1), 2);
  EXPECT_STREQ(largest.name, "array");
  EXPECT_EQ(largest.space, TALLY_SPACE_INTERNAL);
  EXPECT_EQ(largest.allocated_bytes, 500);
  EXPECT_THAT(text_of(tally_report(heap.get(), TALLY_REPORT_JSON)),
              testing::AllOf(HasSubstr(R"({"name":"blob","space":"manual","allocated_bytes":100,)"),
                             testing::Not(HasSubstr(R"("blob","space":"collected")"))));
}

TEST(Gauges, AreFoundByNameAndAddUpAcrossThreads) {
  const TestHeap heap;
  heap.run_threads(4, [&](tally_mutator*, std::size_t) {
    tally_gauge* gauge = tally_gauge_register(heap.get(), "cache", "bytes");
    for (int i = 0; i < 1024; ++i) tally_gauge_add(gauge, -1);
  });
  tally_gauge_set(tally_gauge_register(heap.get(), "fibers", nullptr), 1234);
  EXPECT_EQ(tally_gauge_get(tally_gauge_register(heap.get(), "cache", "bytes")), -4096);
  EXPECT_THAT(text_of(tally_report(heap.get(), TALLY_REPORT_TEXT)),
              HasSubstr("\nGauges         cache: -4.00 KiB; fibers: 1,234\n"));
}

TEST(Gauges, FailCleanly) {
  const TestHeap heap({"--mem-limit=1M"});
  for (const char* name : {static_cast<const char*>(nullptr), ""}) {
    EXPECT_EQ(tally_gauge_register(heap.get(), name, nullptr), nullptr);
    EXPECT_THAT(tally_last_error(), HasSubstr("needs a name"));
  }
  EXPECT_EQ(tally_gauge_register(heap.get(), std::string(1025, 'x').c_str(), nullptr), nullptr);
  tally_gauge* first = tally_gauge_register(heap.get(), "first", "bytes");
  EXPECT_EQ(tally_gauge_register(heap.get(), "first", "files"), nullptr);
  EXPECT_STREQ(tally_last_error(), "the gauge 'first' already has the unit 'bytes'");
  for (int i = 0; tally_gauge_register(heap.get(), (std::string(1000, 'x') + std::to_string(i)).c_str(), nullptr);) ++i;
  EXPECT_THAT(tally_last_error(), HasSubstr("out of memory"));
  EXPECT_EQ(tally_gauge_register(heap.get(), "first", "bytes"), first);
  tally_gauge_set(nullptr, 1);
  EXPECT_EQ(tally_gauge_get(nullptr), 0);
}

TEST(CppApi, HasGaugesMetersThresholdsAndMetrics) {
  Heap heap;
  const Mutator self(heap);
  const Type<Node> node = heap.register_type<Node>({.name = "node"});
  const Gauge crossings(heap, "crossings");
  const Meter meter(heap);
  {
    const Threshold threshold(heap, {.scope = TALLY_SCOPE_HEAP, .bytes = 1},
                              [&](const tally_crossing&) { crossings.add(1); });
    ASSERT_TRUE(threshold);
    ASSERT_NE(self.make(node), nullptr);
    tally_thresholds_check(heap.get());
  }
  self.collect();
  tally_thresholds_check(heap.get());
  EXPECT_EQ(meter.change().heap.allocated_bytes, sizeof(Node));
  EXPECT_THAT(prometheus(heap).get(), HasSubstr("\ntally_vm_value{name=\"crossings\",unit=\"\"} 1\n"));
}

double kernel_rss_bytes() {
  const std::string status = contents_of("/proc/self/status");
  return std::stod(status.substr(status.find("VmRSS:") + std::strlen("VmRSS:"))) * kKiB;
}

TEST(Process, MemoryFromPlainMallocIsUnaccountedAndTheHeapsIsNot) {
  constexpr std::size_t kBytes = 100'000'000;
  const TestHeap heap;
  // A sanitizer's shadow memory is resident too, so the kernel has the last word on how much was touched.
  const auto growth = [&](const auto& allocate) {
    const double resident = kernel_rss_bytes();
    const tally_process_stats before = tally_process_stats_read(heap.get());
    void* block = std::memset(static_cast<char*>(allocate()) + sizeof(tally_header), 1, kBytes - sizeof(tally_header));
    asm volatile("" : : "r"(block) : "memory");
    const tally_process_stats after = tally_process_stats_read(heap.get());
    return std::pair(kernel_rss_bytes() - resident,
                     static_cast<double>(after.unaccounted_bytes - before.unaccounted_bytes + kBytes) - kBytes);
  };
  std::unique_ptr<void, decltype(&std::free)> plain(nullptr, std::free);
  const auto [touched, unaccounted] = growth([&] {
    plain.reset(std::malloc(kBytes));
    return plain.get();
  });
  EXPECT_GT(unaccounted, 0.95 * kBytes);
  EXPECT_NEAR(unaccounted, touched, 0.05 * kBytes);
  const auto [heap_touched, heap_unaccounted] = growth([&] { return tally_alloc(heap.self(), kBlob, kBytes); });
  EXPECT_NEAR(heap_unaccounted, heap_touched - kBytes, 0.1 * kBytes);
}

// A space that charges a block's bytes just before it hands them out.
class HandCountedSpace final : public CountSource {
 public:
  HandCountedSpace(Books& books, tally_space space) : books_(books), space_(space) { books.set_source(space, *this); }

  void allocate(std::uint64_t bytes) {
    ASSERT_TRUE(books_.try_charge(space_, bytes, Draw::kOrdinary));
    counts_.allocated += Count::one(bytes);
  }
  void free_all() {
    const Count held = counts_.allocated - counts_.freed;
    counts_.freed += held;
    books_.refund(space_, held.bytes);
  }
  Reading read(tally_space /*space*/) const noexcept override {
    ++reads;
    return counts_;
  }

  mutable int reads = 0;

 private:
  Books& books_;
  const tally_space space_;
  Reading counts_;
};

TEST(PeakOfASum, IsCaughtWithoutAnySnapshotOrCollection) {
  Books books(64 * kMiB);
  HandCountedSpace manual(books, TALLY_SPACE_MANUAL);
  HandCountedSpace internal(books, TALLY_SPACE_INTERNAL);
  for (int i = 0; i < 1024; ++i) {
    manual.allocate(3 * kKiB);
    internal.allocate(kKiB);
  }
  manual.free_all();
  internal.free_all();
  EXPECT_THAT(books.snapshot().total.peak_bytes,
              testing::AllOf(testing::Le(4 * kMiB), testing::Ge(4 * kMiB - 68 * kKiB)));
}

TEST(PeakOfASum, CostsNoReadingOfASourceInASteadyState) {
  Books books(64 * kMiB);
  HandCountedSpace manual(books, TALLY_SPACE_MANUAL);
  for (int i = 0; i < 1000; ++i) {
    manual.allocate(kMiB);
    books.record_collection({}, /*full=*/false);
    manual.free_all();
  }
  EXPECT_EQ(manual.reads, 1);
}

}  // namespace
}  // namespace tally::test
