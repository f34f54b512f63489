#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>

#include <map>

#include "api/heap.h"
#include "guest/process.h"
#include "support/poller.h"
#include "support/scratch_folder.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

using testing::HasSubstr;
using Files = std::map<std::string, std::string>;

constexpr std::uint64_t kGiB = 1024 * kMiB;
constexpr std::uint64_t kPhysical = 256 * kGiB;
constexpr const char* kV1Unlimited = "9223372036854771712\n";

// A machine with 16 CPUs, whose /proc and /sys hold the given files.
class MockMachine final : public Os {
 public:
  explicit MockMachine(const Files& files) {
    for (const auto& [name, text] : files) {
      const std::filesystem::path path = root_.path(name);
      std::filesystem::create_directories(path.parent_path());
      std::ofstream(path) << text;
    }
  }

  OwnedHeap make_heap(const Flags& flags = {}) {
    tally_heap* heap = nullptr;
    require(create_heap(*make_options(flags), *this, &heap) == TALLY_OK);
    return {heap, tally_heap_destroy};
  }

  [[nodiscard]] CgroupBounds cgroup_bounds() const override { return read_cgroup_bounds(root_.path("")); }
  [[nodiscard]] std::uint64_t physical_bytes() const noexcept override { return kPhysical; }
  [[nodiscard]] unsigned allowed_cpus() const noexcept override { return 16; }
  [[nodiscard]] std::uint64_t address_space_limit() const noexcept override { return addresses; }
  [[nodiscard]] std::uint64_t mapped_bytes() const noexcept override { return 16 * kMiB; }

  std::uint64_t addresses = UINT64_MAX;

 private:
  ScratchFolder root_;
};

// The files of a group, under a mount that shows the subtree at `top`.
Files version_2(const std::string& group, Files files, const std::string& top = "/") {
  files["proc/self/cgroup"] = "0::" + group + "\n";
  files["proc/self/mountinfo"] =
      "22 1 8:1 / / rw - ext4 /dev/sda rw\n30 22 0:26 " + top + " /cg rw shared:4 - cgroup2 cgroup2 rw\n";
  return files;
}

Files version_1(const std::string& group, Files files, const std::string& top = "/") {
  files["proc/self/cgroup"] = "5:cpuset:/x\n4:memory:" + group + "\n3:cpu,cpuacct:" + group + "\n0::/\n";
  files["proc/self/mountinfo"] = "31 22 0:27 " + top + " /set rw - cgroup cgroup rw,cpuset\n" +       //
                                 "32 22 0:28 " + top + " /cpu rw - cgroup cgroup rw,cpu,cpuacct\n" +  //
                                 "33 22 0:29 " + top + " /m\\040m rw - cgroup cgroup rw,memory\n" +   //
                                 "34 22 0:30 / /unified rw - cgroup2 cgroup2 rw\n";
  return files;
}

std::string report_of(const tally_heap* heap, tally_report_format format) {
  const std::unique_ptr<char, void (*)(void*)> text(tally_report(heap, format), std::free);
  return text.get();
}

TEST(DefaultLimit, ComesFromTheTightestAncestor) {
  struct Case {
    Files files;
    tally_limit_source source;
    std::uint64_t source_bytes, bytes;
    std::string path;
  };
  const std::vector<Case> cases = {
      {version_2("/", {{"cg/memory.max", "536870912\n"}}), TALLY_LIMIT_CGROUP_V2, 512 * kMiB, 384 * kMiB,
       "/cg/memory.max"},
      {version_2("/a/b:c/d", {{"cg/a/memory.max", "2147483648\n"},
                              {"cg/a/b:c/memory.max", " 1073741824\r\n"},
                              {"cg/a/b:c/d/memory.max", "max\n"},
                              {"cg/other/memory.max", "4096\n"}}),
       TALLY_LIMIT_CGROUP_V2, kGiB, 768 * kMiB, "/cg/a/b:c/memory.max"},
      {version_2("/pod/app", {{"cg/app/memory.max", "8589934592"}}, "/pod"), TALLY_LIMIT_CGROUP_V2, 8 * kGiB, 7 * kGiB,
       "/cg/app/memory.max"},
      {version_2("/", {{"cg/memory.max", "137438953472\n"}}), TALLY_LIMIT_CGROUP_V2, 128 * kGiB, 124 * kGiB,
       "/cg/memory.max"},
      {version_2("/", {{"cg/memory.max", "0\n"}}), TALLY_LIMIT_CGROUP_V2, 0, kMiB, "/cg/memory.max"},
      {version_1("/a/b", {{"m m/a/memory.limit_in_bytes", "67108864\n"},
                          {"m m/a/b/memory.limit_in_bytes", kV1Unlimited},
                          {"m m/a/b/memory.stat", "cache 0\nhierarchical_memory_limit 67108864\n"}}),
       TALLY_LIMIT_CGROUP_V1, 64 * kMiB, 48 * kMiB, "/m m/a/memory.limit_in_bytes"},
      {version_1("/docker/1f",
                 {{"m m/memory.limit_in_bytes", "1073741824\n"},
                  {"m m/memory.stat", "rss 7\nhierarchical_memory_limit 268435456\nswap 0\n"}},
                 "/docker/1f"),
       TALLY_LIMIT_CGROUP_V1, 256 * kMiB, 192 * kMiB, "/m m/memory.stat"},
      // With `use_hierarchy` off, a group's limit does not bind those below it.
      {version_1("/a/b", {{"m m/a/memory.limit_in_bytes", "67108864\n"},
                          {"m m/a/b/memory.limit_in_bytes", "268435456\n"},
                          {"m m/a/b/memory.stat", "hierarchical_memory_limit 268435456\n"}}),
       TALLY_LIMIT_CGROUP_V1, 256 * kMiB, 192 * kMiB, "/m m/a/b/memory.limit_in_bytes"},
      {version_1("/", {{"m m/memory.limit_in_bytes", "67108864\n"}}), TALLY_LIMIT_CGROUP_V1, 64 * kMiB, 48 * kMiB,
       "/m m/memory.limit_in_bytes"},
  };
  for (const Case& expected : cases) {
    MockMachine machine(expected.files);
    const OwnedHeap heap = machine.make_heap();
    const tally_limit_info limit = tally_limit_read(heap.get());
    EXPECT_EQ(std::tuple(limit.source, limit.source_bytes, limit.bytes, std::string(limit.path)),
              std::tuple(expected.source, expected.source_bytes, expected.bytes, expected.path));
    EXPECT_EQ(tally_stats_read(heap.get()).limit_bytes, expected.bytes);
  }
}

TEST(DefaultLimit, IsReadAnewInAForkedChild) {
  const auto reads_for_a_heap = [] {
    const auto reads = [] {
      std::ifstream figures("/proc/self/io");
      std::uint64_t count = 0;
      for (std::string word; word != "syscr:" && figures >> word >> count;) {
      }
      return count;
    };
    const std::uint64_t before = reads();
    const OwnedHeap heap = make_heap();
    return reads() - before;
  };
  reads_for_a_heap();
  const std::uint64_t when_known = reads_for_a_heap();
  EXPECT_TRUE(succeeds(start_child([&] { insist(reads_for_a_heap() > when_known, "the child reads its own group"); })));
}

TEST(DefaultLimit, ATraceStopsBeforeItsTablesOverfillTheContainer) {
  constexpr std::size_t kNodes = 300'000;  // Their table would take more than the container has.
  for (const auto& [sample, status] : {std::pair("0", TALLY_ERROR_IO), std::pair("512K", TALLY_OK)}) {
    MockMachine machine(version_2("/", {{"cg/memory.max", "33554432\n"}}));
    const OwnedHeap heap = machine.make_heap(
        {"--mem-trace=/dev/null", "--mem-trace-stacks=none", std::string("--mem-trace-sample=") + sample});
    const tally_type_info node{.name = "node", .refs = TALLY_REF(Node, next)};
    require(tally_type_register(heap.get(), &node) == kNode);
    tally_mutator* self = tally_attach(heap.get());
    Rooted<Node> list(self);
    EXPECT_EQ(grow_list(self, list, kNodes), kNodes);
    EXPECT_GT(grow_list(self, list, SIZE_MAX, 4 * kKiB), 3000);  // The program still gets all of its limit.
    EXPECT_EQ(tally_trace_stop(heap.get()), status);
    if (status != TALLY_OK) {
      EXPECT_THAT(tally_last_error(), HasSubstr("no more memory for its tables"));
    }
  }
}

TEST(DefaultLimit, IsPhysicalMemoryWhenNoGroupBoundsIt) {
  const std::vector<Files> trees = {
      {},
      version_2("/a", {{"cg/a/memory.max", "max\n"}}),
      version_2("/a", {{"cg/a/memory.max/is-a-folder", ""}}),
      version_2("/a/b/c", {{"cg/memory.max", ""},
                           {"cg/a/memory.max", "512M"},
                           {"cg/a/b/memory.max", "-1"},
                           {"cg/a/b/c/memory.max", std::string(30, '9')}}),
      version_2("/", {{"cg/memory.max", "1099511627776\n"}}),
      version_2("/elsewhere", {{"cg/memory.max", "4096\n"}}, "/pod"),
      version_2("/../elsewhere", {{"cg/memory.max", "4096\n"}}),
      version_1("/", {{"m m/memory.limit_in_bytes", kV1Unlimited}}),
      {{"proc/self/cgroup", "\n:\n0::/\n"}, {"proc/self/mountinfo", " - cgroup2 \n1 2 3 \\0 \\ - cgroup2 x"}},
  };
  for (const Files& files : trees) {
    MockMachine machine(files);
    const OwnedHeap heap = machine.make_heap();
    const tally_limit_info limit = tally_limit_read(heap.get());
    EXPECT_EQ(std::tuple(limit.source, limit.bytes, std::string(limit.path)),
              std::tuple(TALLY_LIMIT_PHYSICAL_MEMORY, kPhysical, ""))
        << testing::PrintToString(files);
  }
}

TEST(DefaultLimit, ReportsNameItsSource) {
  MockMachine machine(version_2("/a", {{"cg/a/memory.max", "536870912\n"}}));
  const auto expect_named = [](const OwnedHeap& heap, const std::string& text, const std::string& json) {
    EXPECT_THAT(report_of(heap.get(), TALLY_REPORT_TEXT), HasSubstr("; from " + text + "\n"));
    EXPECT_THAT(report_of(heap.get(), TALLY_REPORT_JSON), HasSubstr("\"limit_bytes\":" + json));
  };
  expect_named(machine.make_heap(), "cgroup v2, which allows 512 MiB\n               /cg/a/memory.max",
               R"(402653184,"limit_source":"cgroup_v2","limit_source_path":"/cg/a/memory.max")");
  machine.addresses = 256 * kMiB;
  expect_named(machine.make_heap(), "RLIMIT_AS, which allows 256 MiB", R"(125829120,"limit_source":"rlimit_as")");
  const OwnedHeap heap = machine.make_heap({"--mem-limit=1G"});
  expect_named(heap, "--mem-limit", R"(1073741824,"limit_source":"flag","limit_source_path":"")");
  ASSERT_EQ(tally_limit_set(heap.get(), 2 * kMiB), TALLY_OK);
  expect_named(heap, "tally_limit_set", R"(2097152,"limit_source":"call")");
}

// The sanitizers reserve terabytes.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(DefaultLimit, LeavesTheProcessRoomUnderUlimit) {
  EXPECT_TRUE(succeeds(start_child([] {
    const rlimit addresses{256 * kMiB, 256 * kMiB};
    insist(setrlimit(RLIMIT_AS, &addresses) == 0, "setrlimit works");
    const TestHeap heap({"--gc-threads=8"});
    insist(tally_limit_read(heap.get()).source == TALLY_LIMIT_RLIMIT_AS, "the source is RLIMIT_AS");
    tally_pool* pool = tally_pool_open(heap.get(), TALLY_SPACE_INTERNAL);
    tally_pool_free(pool, tally_pool_alloc(pool, 100, 0), 100);
    for (const std::size_t size : {sizeof(Node), 100 * kKiB}) {
      Rooted<Node> list(heap.self());
      const std::size_t count = grow_list(heap.self(), list, SIZE_MAX, size);
      insist(count * size > 96 * kMiB && counts_down_from(list.get(), count), "the heap fills most of its limit");
      insist(!std::string(tally_last_error()).contains("OS refused"), "the limit comes first");
      const std::vector<char> of_the_host(8 * kMiB, 1);
      insist(of_the_host.back() == 1, "the host can still allocate");
    }
  })));
}
#endif

TEST(CollectorThreads, FollowTheTightestQuota) {
  const std::vector<std::pair<Files, unsigned>> cases = {
      {version_2("/a/b", {{"cg/a/cpu.max", "250000 100000\n"}, {"cg/a/b/cpu.max", "max 100000\n"}}), 3},
      {version_2("/", {{"cg/cpu.max", "10000 100000\n"}}), 1},
      {version_2("/", {{"cg/cpu.max", "6400000 100000\n"}}), 16},
      {version_2("/", {{"cg/cpu.max", "100 0\n"}}), 16},
      {version_1("/a", {{"cpu/cpu.cfs_quota_us", "100000\n"},
                        {"cpu/cpu.cfs_period_us", "50000\n"},
                        {"cpu/a/cpu.cfs_quota_us", "-1\n"},
                        {"cpu/a/cpu.cfs_period_us", "100000\n"}}),
       2},
  };
  for (const auto& [files, cpus] : cases) {
    MockMachine machine(files);
    const OwnedHeap heap = machine.make_heap({"--mem-idle=off"});
    const tally_type_info node{.name = "node", .refs = TALLY_REF(Node, next)};
    ASSERT_EQ(tally_type_register(heap.get(), &node), kNode);
    tally_mutator* self = tally_attach(heap.get());
    Rooted<Node> list(self);
    grow_list(self, list, 1000);
    tally_collect(self, TALLY_COLLECT_FULL);
    EXPECT_TRUE(eventually([] { return threads_named("tally-") == 0; })) << "a small heap needs none";
    grow_list(self, list, 100'000);
    tally_collect(self, TALLY_COLLECT_FULL);
    const std::size_t helpers = std::min(cpus, 8U) - 1;
    EXPECT_TRUE(eventually([&] { return threads_named("tally-gc") == helpers; })) << helpers;
  }
}

TEST(CollectorThreads, FollowTheAffinity) {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(make_heap()->state.cpus, 1);
}

TEST(SetLimit, RaisesAndLowersButNeverBelowWhatIsInUse) {
  const TestHeap heap({"--mem-limit=4M"});
  Rooted<Node> list(heap.self());
  EXPECT_LT(grow_list(heap.self(), list, SIZE_MAX, kKiB), 4096);
  ASSERT_EQ(tally_limit_set(heap.get(), 16 * kMiB), TALLY_OK);
  grow_list(heap.self(), list, SIZE_MAX, kKiB);
  EXPECT_GT(list->number, 14 * 1024);

  EXPECT_EQ(tally_limit_set(heap.get(), 8 * kMiB), TALLY_ERROR_OUT_OF_MEMORY);
  EXPECT_THAT(tally_last_error(), HasSubstr("cannot lower the limit to 8388608 bytes"));
  for (const std::uint64_t absurd : {std::uint64_t{0}, kMiB - 1, UINT64_MAX}) {
    EXPECT_EQ(tally_limit_set(heap.get(), absurd), TALLY_ERROR_INVALID);
  }
  EXPECT_EQ(heap.stats().limit_bytes, 16 * kMiB);

  list.set(nullptr);
  heap.collect();
  ASSERT_EQ(tally_limit_set(heap.get(), 4 * kMiB), TALLY_OK) << tally_last_error();
  const std::size_t count = grow_list(heap.self(), list, SIZE_MAX, kKiB);
  EXPECT_GT(count, 2048);
  EXPECT_LT(count, 4096);
}

TEST(SetLimit, NoSnapshotSeesMoreCommittedThanTheLimit) {
  const TestHeap heap({"--mem-limit=32M"});
  Poller poller(heap.get());
  heap.run_threads(2, [&](tally_mutator* self, std::size_t) {
    for (int round = 0; round < 50; ++round) {
      Rooted<Node> list(self);
      ASSERT_EQ(tally_limit_set(heap.get(), 32 * kMiB), TALLY_OK);
      grow_list(self, list, 100, 40 * kKiB);
      list.set(nullptr);
      tally_collect(self, TALLY_COLLECT_FULL);
      tally_limit_set(heap.get(), 2 * kMiB);
    }
  });
  EXPECT_EQ(poller.stop(), "");
}

}  // namespace
}  // namespace tally::test
