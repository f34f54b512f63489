// `--mem-dump`, and reading it back. tests/export/readers/dumps.test.js holds the format to protoc.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <protozero/pbf_writer.hpp>

#include <csignal>
#include <tally/graph.hpp>

#include "graph/support.h"
#include "graph/views.h"
#include "io/errors.h"
#include "support/scratch_folder.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

class GraphDump : public testing::Test {
 protected:
  [[nodiscard]] std::string flag() const { return "--mem-dump=" + path(); }
  [[nodiscard]] std::string path(const char* name = "dump") const { return folder_.path(name); }
  [[nodiscard]] std::string bytes(const char* name = "dump") const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // Gives its status, as from `waitpid`.
  static int in_child(const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      work();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

 private:
  ScratchFolder folder_;
};

tool::Moment read_dump(std::string_view bytes) {
  tool::Moment moment;
  moment.read({"the dump", bytes});
  return moment;
}

std::size_t snapshots_in(std::string_view bytes) {
  tool::InputFile file("dump", bytes);
  tool::DumpReader reader(file);
  std::size_t count = 0;
  while (!reader.next().empty()) ++count;
  return count;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// Runs all that the command would, and gives its error, if any.
std::string error_reading(std::string_view bytes) {
  try {
    const tool::Moment moment = read_dump(bytes);
    const graph::Graph merged = moment.merge();
    EXPECT_EQ(merged[0].size, merged[0].effective);
    EXPECT_EQ(read_dump(moment.encode(merged)).merge()[0].size, merged[0].size);
    return "";
  } catch (const tool::Error& error) {
    return error.what();
  }
}

void provide_with_mistakes(GraphRef graph) {
  graph.add("vm/cache").size(100).objects(0).text("policy", "").owns("global/segment", 7);
  graph.add("global/segment").size(300);
  graph.add("vm/cache");
  graph.add("vm/").size(1);
}

TEST_F(GraphDump, ReadsBackAsTheRuntimeSawIt) {
  using Provide = void (*)(GraphRef);
  const Provide sound = [](GraphRef graph) {
    graph.add("vm/a/x").size(5).objects(2).owns("vm/b", 3);
    graph.add("vm/b").size(9).objects(4);
    graph.add("vm/gone").weak();
  };
  for (const Provide provide : {sound, provide_with_mistakes}) {
    TestHeap heap;
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, 10);
    heap.collect();
    const Provider provider(heap.get(), "vm", provide);
    require(tally_graph_dump(heap.get(), TALLY_DETAIL_DETAILED, path().c_str()) == TALLY_OK);
    const Heap::Report direct(tally_graph_report(heap.get(), TALLY_DETAIL_DETAILED, TALLY_REPORT_JSON));
    const tool::Moment moment = read_dump(bytes());
    const auto graph_part = [](std::string_view json) {
      return std::string(json.substr(json.find("\"total_bytes\"")));
    };
    EXPECT_EQ(graph_part(tool::graph_json(moment, moment.merge())), graph_part(direct.get()));
    EXPECT_TRUE(moment.gaps().empty());
  }
}

TEST_F(GraphDump, HasEveryCollectionAndEndsAtTheTeardown) {
  {
    TestHeap heap({flag(), "--mem-dump-interval=1ms", "--mem-dump-detail=light"});
    const Provider provider(heap.get(), "vm", [](GraphRef graph) { graph.add("vm").size(7); });
    for (int round = 0; round < 600; ++round) heap.collect(TALLY_COLLECT_YOUNG);
    while (snapshots_in(bytes()) < 3) std::this_thread::yield();
    tally_graph_teardown(heap.get());
    heap.collect();
  }
  const tool::Moment moment = read_dump(bytes());
  EXPECT_TRUE(moment.gaps().empty());
  EXPECT_EQ(moment.least_detail(), TALLY_DETAIL_LIGHT);
  EXPECT_EQ(sizes_in(moment.merge(), "vm"), "vm 7/7");
  EXPECT_EQ(occurrences(bytes(), "young (explicit)"), 600);
  EXPECT_EQ(occurrences(bytes(), "full (explicit)"), 1);
}

TEST_F(GraphDump, OutlivesAKill) {
  const int status = in_child([&] {
    TestHeap heap({flag(), "--mem-dump-interval=1h"});
    make_garbage(heap.self(), 5);
    require(tally_graph_dump(heap.get(), TALLY_DETAIL_BACKGROUND, nullptr) == TALLY_OK);
    raise(SIGKILL);
  });
  ASSERT_TRUE(WIFSIGNALED(status));
  const tool::Moment moment = read_dump(bytes());
  EXPECT_EQ(sizes_in(moment.merge(), "tally/object"), "tally/object 160/160");
  EXPECT_PRED2(has_text, moment.gaps().at(0), "was killed, or still runs");
}

TEST_F(GraphDump, IsLeftAloneByAForkedChildAndASecondHeap) {
  OwnedHeap heap = make_heap({flag(), "--mem-dump-interval=1h"});
  const std::string before = bytes();
  const int status = in_child([&] {
    tally_mutator* self = tally_attach(heap.get());
    for (int round = 0; round < 300; ++round) tally_collect(self, TALLY_COLLECT_YOUNG);
    require(tally_graph_dump(heap.get(), TALLY_DETAIL_LIGHT, nullptr) == TALLY_OK);
    require(tally_graph_dump(heap.get(), TALLY_DETAIL_LIGHT, path("child").c_str()) == TALLY_OK);
    tally_graph_teardown(heap.get());
    heap.reset();
  });
  EXPECT_EQ(status, 0);
  testing::internal::CaptureStderr();
  make_heap({flag()});
  EXPECT_PRED2(has_text, testing::internal::GetCapturedStderr(), "another heap is writing");
  EXPECT_EQ(bytes(), before);
  heap.reset();
  EXPECT_EQ(snapshots_in(bytes()), 2);
  EXPECT_NE(read_dump(bytes("child")).processes().at(0).dump.pid, getpid());
}

TEST_F(GraphDump, GetsNothingMoreAfterHalfAWrite) {
  TestHeap heap({flag(), "--mem-dump-interval=1h"});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{bytes().size() + 5, usual.rlim_max};
  testing::internal::CaptureStderr();
  setrlimit(RLIMIT_FSIZE, &tight);
  const tally_status status = tally_graph_dump(heap.get(), TALLY_DETAIL_LIGHT, nullptr);
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(status, TALLY_ERROR_IO);
  EXPECT_EQ(tally_graph_dump(heap.get(), TALLY_DETAIL_LIGHT, nullptr), TALLY_ERROR_IO);
  for (int round = 0; round < 600; ++round) heap.collect(TALLY_COLLECT_YOUNG);
  EXPECT_EQ(occurrences(testing::internal::GetCapturedStderr(), "--mem-dump: cannot write"), 1);
  EXPECT_EQ(bytes().size(), tight.rlim_cur);
  EXPECT_PRED2(has_text, read_dump(bytes()).gaps().at(0), fmt::format("at byte {};", tight.rlim_cur - 5));

  tally_heap* refused = nullptr;
  EXPECT_EQ(tally_heap_create(make_options({flag() + "/x"}).get(), &refused), TALLY_ERROR_IO);
  EXPECT_PRED2(has_text, tally_last_error(), "--mem-dump: cannot write");
}

TEST_F(GraphDump, GivesEveryWholeSnapshotOrNamesThePlace) {
  std::size_t first_end = 0;
  {
    TestHeap heap({flag(), "--mem-dump-interval=1h", "--mem-dump-detail=background"});
    first_end = bytes().size();
    const Provider provider(heap.get(), "vm", provide_with_mistakes);
    tally_graph_teardown(heap.get());
  }
  const std::string whole = bytes();
  std::size_t refused = 0;
  for (std::size_t place = 0; place < whole.size(); place += 3) {
    ASSERT_EQ(error_reading(whole.substr(0, place)).empty(), place >= first_end) << place;
    std::string damaged = whole;
    damaged[place] = static_cast<char>(damaged[place] ^ (1 << place % 8));
    const std::string error = error_reading(damaged);
    ASSERT_TRUE(error.empty() || place == 0 || has_text(error, " at byte ")) << place << ' ' << error;
    refused += static_cast<std::size_t>(!error.empty());
  }
  EXPECT_GT(refused, 50);
}

// As another writer might make it. The numbers are the format's.
std::string foreign_dump(const std::function<void(protozero::pbf_writer&)>& fill_process) {
  std::string bytes;
  {
    protozero::pbf_writer trace(bytes);
    protozero::pbf_writer packet(trace, 1);
    protozero::pbf_writer snapshot(packet, 73);
    protozero::pbf_writer process(snapshot, 3);
    process.add_int32(1, 42);
    fill_process(process);
  }
  return bytes;
}

void add_foreign_node(protozero::pbf_writer& process, std::uint64_t id, const std::string& name, bool is_weak = false) {
  protozero::pbf_writer node(process, 2);
  node.add_uint64(1, id);
  node.add_string(2, name);
  node.add_bool(3, is_weak);
  node.add_uint64(4, 10);
}

TEST(ForeignDump, HasItsMistakesNamed) {
  const graph::Graph merged = read_dump(foreign_dump([](protozero::pbf_writer& process) {
                                add_foreign_node(process, 1, "a");
                                add_foreign_node(process, 2, "b");
                                add_foreign_node(process, 2, "c\x1b");
                                add_foreign_node(process, 3, "w", true);
                                for (const int target : {9, 2, 3}) {
                                  protozero::pbf_writer edge(process, 3);
                                  edge.add_uint64(1, 1);
                                  edge.add_uint64(2, target);
                                }
                              })).merge();
  EXPECT_EQ(sizes_in(merged), "a 10/10, b 10/0, c\\x1b 10/10");
  EXPECT_EQ(problems_in(merged),
            "duplicate id: 'c\\x1b' has that of 'b'\n"
            "edge to nothing: 'a' owns the unknown id 9\n"
            "second edge: 'a' owns 'b' already, so not 'w'");
}

TEST(ForeignDump, IsRefusedPastALimit) {
  const auto with_nodes = [](std::size_t count, const std::string& name) {
    return foreign_dump([&](protozero::pbf_writer& process) {
      for (std::size_t node = 0; node < count; ++node) add_foreign_node(process, 0, name);
    });
  };
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"", "holds no memory snapshot"},
      {"{}", "is no memory dump"},
      {"\x0A\x81\x80\x80\x20", "at byte 0: it has 67108865 bytes, and the limit is 67108864"},
      {"\x0A" + std::string(10, '\xFF'), "at byte 0: a field is malformed"},
      {with_nodes(1, "a") + "junk", "at byte 20: no packet begins there"},
      {with_nodes(graph::kMostNodes + 1, "a"), "more than 500000 nodes"},
      {with_nodes(1, std::string(2000, 'a')), "longer than 1024 bytes"},
      {with_nodes(1, "1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g/h"), "more than 16 parts"},
      {foreign_dump([](protozero::pbf_writer& process) { process.add_uint32(2, 1); }), "field 2 has the wrong type"},
  };
  for (const auto& [bytes, error] : cases) EXPECT_PRED2(has_text, error_reading(bytes), error);
}

}  // namespace
}  // namespace tally::test
