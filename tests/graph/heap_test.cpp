// The graph of a running heap: its spaces, and the VM's providers.
#include <atomic>
#include <tally/graph.hpp>

#include "api/heap.h"
#include "graph/support.h"
#include "stats/graph/render.h"
#include "support/test_heap.h"

namespace tally::test {
namespace {

constexpr std::array kLevels{TALLY_DETAIL_BACKGROUND, TALLY_DETAIL_LIGHT, TALLY_DETAIL_DETAILED};

graph::Reading reading_of(const TestHeap& heap, tally_detail detail = TALLY_DETAIL_DETAILED) {
  return heap.get()->service.graphs().read(detail);
}

std::string taken_text(char* malloced) {
  const Heap::Report owned(malloced);
  require(malloced != nullptr);
  return malloced;
}

// Empty if the graph agrees with `stats`.
std::string disagreement(const graph::Graph& sized, const tally_stats& stats) {
  std::string found = problems_in(sized);
  const auto compare = [&](const std::string& name, const tally_space_stats& usage) {
    const graph::Node& node = node_in(sized, name);
    if (node.size != usage.footprint_bytes || figure_of(node) != usage.footprint_objects ||
        figure_of(node, "committed") != usage.committed_bytes) {
      found += name + ' ';
    }
  };
  compare("tally", stats.total);
  for (int space = 0; space < TALLY_SPACE_COUNT; ++space) {
    compare(std::string("tally/") + tally_space_name(static_cast<tally_space>(space)), stats.spaces[space]);
  }
  if (sized[0].size != stats.total.footprint_bytes || sized[0].effective != sized[0].size) found += "total";
  return found;
}

TEST(HeapGraph, ShowsGenerationsAndTypesInTheirSpaces) {
  for (const char* nursery : {"--gc-nursery=copying", "--gc-nursery=in-place"}) {
    TestHeap heap({nursery, "--gc-trigger=never"});
    const tally_type awkward = heap.add_type({.name = "a/b\x1b"});
    const tally_type second_node = heap.add_type({.name = "node"});
    Rooted<Node> list(heap.self());
    grow_list(heap.self(), list, 10);
    const Rooted<void> huge(heap.self(), tally_alloc(heap.self(), kBlob, 100'000));
    heap.collect();
    const Rooted<void> fixed(heap.self(), tally_alloc_non_movable(heap.self(), kBlob, 48));
    const Rooted<void> odd(heap.self(), tally_alloc(heap.self(), awkward, 16));
    const Rooted<void> twin(heap.self(), tally_alloc(heap.self(), second_node, 8));
    heap.collect(TALLY_COLLECT_YOUNG);
    make_garbage(heap.self(), 3);

    const graph::Graph detailed = reading_of(heap).graph;
    EXPECT_EQ(sizes_in(detailed, "tally/object"),
              "tally/object 440/440, tally/object/old 344/344, tally/object/old/a\\x2fb\\x1b 16/16, "
              "tally/object/old/node 328/328, tally/object/young 96/96");
    EXPECT_EQ(figure_of(node_in(detailed, "tally/object/old/node")), 11);
    EXPECT_EQ(node_in(detailed, "tally/humongous/old/blob").size, 100'000);
    EXPECT_EQ(node_in(detailed, "tally/non_movable/old/blob").size, 48);
    EXPECT_EQ(sizes_in(reading_of(heap, TALLY_DETAIL_LIGHT).graph, "tally/object"),
              "tally/object 440/440, tally/object/old 344/344, tally/object/young 96/96");
    EXPECT_EQ(sizes_in(reading_of(heap, TALLY_DETAIL_BACKGROUND).graph, "tally/object"), "tally/object 440/440");

    const Pool pool(heap.get(), TALLY_SPACE_MANUAL, kBlob);
    void* block = pool.try_allocate(100);
    EXPECT_EQ(figure_of(node_in(reading_of(heap).graph, "tally/manual/blob"), "allocated"), 100);
    for (const tally_detail level : kLevels) EXPECT_EQ(disagreement(reading_of(heap, level).graph, heap.stats()), "");
    pool.release(block, 100);
  }
}

// The provider's figure is from a later moment than the counters, and that must not count as a mistake.
TEST(HeapGraph, AgreesWithItsCountersWhileMutatorsRun) {
  TestHeap heap({"--gc-trigger=growth:64K"});
  std::atomic<std::uint64_t> table_bytes = 0;
  const Provider provider(heap.get(), "table", [&](GraphRef graph) {
    graph.add("vm/table").size(table_bytes.load()).part_of("tally/internal");
  });
  std::atomic<bool> is_done = false;
  heap.run_threads(2, [&](tally_mutator* self, std::size_t index) {
    if (index == 0) {
      tally_leave(self);
      for (std::size_t round = 0; round < 300 || heap.gc().collections < 20; ++round) {
        const graph::Reading reading = reading_of(heap, kLevels[round % 3]);
        EXPECT_EQ(disagreement(reading.graph, reading.stats), "");
      }
      is_done = true;
      return tally_enter(self);
    }
    tally_pool* pool = tally_pool_open(tally_heap_of(self), TALLY_SPACE_INTERNAL);
    while (!is_done) {
      Rooted<Node> list(self);
      void* block = tally_pool_alloc(pool, 4096, 0);
      table_bytes = 4096;
      grow_list(self, list, 100);
      table_bytes = 0;
      tally_pool_free(pool, block, 4096);
    }
  });
}

TEST(HeapGraph, IsTakenInTheBackgroundWhileACollectionHoldsTheWorld) {
  TestHeap heap;
  const tally_listener_fn listener = [](const tally_gc_event*, void* data) {
    std::thread([&] {
      EXPECT_GT(reading_of(*static_cast<TestHeap*>(data), TALLY_DETAIL_BACKGROUND).graph[0].size, 0);
    }).join();
  };
  require(tally_listener_add(heap.get(), listener, &heap) == TALLY_OK);
  heap.collect();
}

TEST(HeapGraph, AddsUpPartsAndOverlapsOwners) {
  TestHeap heap;
  const Pool pool(heap.get(), TALLY_SPACE_INTERNAL);
  void* block = pool.try_allocate(1000);
  make_garbage(heap.self(), 2);
  const Provider provider(heap.get(), "vm", [](GraphRef graph) {
    graph.add("vm/a").size(600).part_of("tally/internal");
    graph.add("vm/b").size(300).part_of("tally/internal");
    graph.add("vm/c").size(100).part_of("vm/b");
    graph.add("vm/nodes").size(64).owns("tally/object/old/node");  // There is no such node yet.
  });
  for (const tally_detail level : kLevels) {
    const graph::Graph sized = reading_of(heap, level).graph;
    EXPECT_EQ(sizes_in(sized, "tally/internal"),
              "tally/internal 1000/100, tally/internal/vm:a 600/0, tally/internal/vm:b 300/0");
    if (level != TALLY_DETAIL_BACKGROUND) continue;
    EXPECT_EQ(sizes_in(sized, "vm"),
              "vm 964/964, vm/a 600/600, vm/b 300/200, vm/b/vm:c 100/0, vm/c 100/100, vm/nodes 64/64");
    EXPECT_EQ(disagreement(sized, heap.stats()), "");
  }
  pool.release(block, 1000);
}

TEST(HeapGraph, ReportsAProvidersMistakesByName) {
  using Provide = void (*)(GraphRef);
  const std::vector<std::pair<Provide, std::string>> cases = {
      {[](GraphRef g) { g.add("vm//x").size(1); }, "bad name 'vm//x': it has an empty part"},
      {[](GraphRef g) { g.add(nullptr).size(1).owns("x").weak().objects(1); }, "bad name '': it has an empty part"},
      {[](GraphRef g) { g.add("tally/object/mine"); }, "bad name 'tally/object/mine': names under 'tally' are"},
      {[](GraphRef g) { g.add("vm/<unspecified>"); }, "<unspecified> is computed"},
      {[](GraphRef g) { g.add(std::string(1025, 'x').c_str()); }, "xx...': it is longer than 1024 bytes"},
      {[](GraphRef g) { g.add("1/2/3/4/5/6/7/8/9/a/b/c/d/e/f/g/h"); }, "it has more than 16 parts"},
      {[](GraphRef g) { g.add("vm\n").bytes("size", 1); }, "bad entry 'size' of 'vm\\x0a': that name is reserved"},
      {[](GraphRef g) { g.add("vm").owns("tally").owns("x"); }, "second edge: 'vm' owns 'tally' already, so not 'x'"},
      {[](GraphRef g) { g.add("vm").owns(nullptr); }, "bad target '' of 'vm'"},
      {[](GraphRef g) { g.add("vm").owns("tally/objects"); }, "edge to nothing: 'vm' owns 'tally/objects'"},
      {[](GraphRef g) { g.add("vm").part_of("tally/code"); }, "a part needs a size"},
      {[](GraphRef g) { g.add("vm").size(0).part_of("x"); }, "'vm' cannot be a part of 'x': it does not exist"},
      {[](GraphRef g) { g.add("vm").size(0).part_of("tally/object"); }, "only a space that is not collected"},
      {[](GraphRef g) { g.add("vm").size(9).part_of("tally/code"); }, "owner larger than its target: 'vm' has 9"},
      {[](GraphRef g) {
         for (int copy = 0; copy < 151; ++copy) g.add("vm");
       },
       "kept\nand 50 more"},
  };
  TestHeap heap;
  for (const auto& [provide, problem] : cases) {
    const Provider provider(heap.get(), "vm", provide);
    const graph::Graph sized = reading_of(heap).graph;
    EXPECT_PRED2(has_text, problems_in(sized), problem);
    EXPECT_EQ(sized[0].effective, heap.stats().total.footprint_bytes) << problem;
  }
}

TEST(HeapGraph, AProviderThatFailsLosesOnlyItsOwnNodes) {
  TestHeap heap;
  const Provider first(heap.get(), "first", [](GraphRef graph) { graph.add("vm/first").size(1); });
  const Provider refusing(heap.get(), "refusing", [](GraphRef graph) {
    graph.add("vm/refusing").size(10);
    return false;
  });
  const Provider throwing(heap.get(), "throwing", [](GraphRef graph) {
    graph.add("vm/throwing").size(100);
    throw std::runtime_error("no");
  });
  const Provider last(heap.get(), "last", [](GraphRef graph) { graph.add("vm/last").size(1000); });
  const graph::Graph sized = reading_of(heap).graph;
  EXPECT_EQ(sizes_in(sized, "vm"), "vm 1001/1001, vm/first 1/1, vm/last 1000/1000");
  EXPECT_EQ(problems_in(sized),
            "the provider 'refusing' failed, so its nodes are left out\n"
            "the provider 'throwing' threw an exception, so its nodes are left out");
}

TEST(HeapGraph, AProviderMayRemoveItself) {
  struct Once {
    tally_heap* heap;
    tally_provider* provider = nullptr;
  };
  TestHeap heap;
  Once once{heap.get()};
  const tally_provider_fn provide = [](tally_graph* graph, tally_detail, void* data) {
    tally_provider_remove(static_cast<Once*>(data)->heap, static_cast<Once*>(data)->provider);
    return tally_node_add(graph, "vm") != nullptr;
  };
  const std::uint64_t metadata_bytes = heap.space(TALLY_SPACE_METADATA).footprint_bytes;
  once.provider = tally_provider_add(heap.get(), "once", provide, &once);
  EXPECT_EQ(sizes_in(reading_of(heap).graph, "vm"), "vm 0/0");
  EXPECT_EQ(sizes_in(reading_of(heap).graph, "vm"), "");
  EXPECT_EQ(heap.space(TALLY_SPACE_METADATA).footprint_bytes, metadata_bytes);

  EXPECT_EQ(tally_provider_add(heap.get(), "", provide, nullptr), nullptr);
  EXPECT_EQ(tally_provider_add(heap.get(), std::string(65, 'x').c_str(), provide, nullptr), nullptr);
  EXPECT_EQ(tally_provider_add(heap.get(), "none", nullptr, nullptr), nullptr);
}

TEST(HeapGraph, RendersTextAndJson) {
  TestHeap heap({"--mem-stats-graph=light", "--mem-stats-file=/dev/null"});
  const Provider provider(heap.get(), "vm", [](GraphRef graph) {
    graph.add("vm").size(4096).text("mode", "\"é\"\x1b");
    for (int child = 1; child <= 14; ++child) graph.add(fmt::format("vm/c{}", child).c_str()).size(child).objects(1000);
  });
  const std::string text = taken_text(tally_report(heap.get(), TALLY_REPORT_TEXT));
  EXPECT_PRED2(has_text, text, "\nMemory graph (light) after ");
  EXPECT_PRED2(has_text, text,
               "  4.00 KiB  4.00 KiB       14,000  vm  (mode \"é\"\\x1b)\n"
               "      14 B      14 B        1,000    c14\n");
  EXPECT_PRED2(has_text, text,
               "       3 B       3 B                 (2 more)\n"
               "  3.90 KiB  3.90 KiB                 <unspecified>\n");
  const char* vm_json =
      R"({"name":"vm","size_bytes":4096,"effective_bytes":4096,"unspecified_bytes":3991,)"
      R"("unspecified_effective_bytes":3991,"entries":{"mode":{"unit":"text","value":"\"\u00e9\"\\x1b"},)"
      R"("object_count":{"unit":"count","value":14000}}})";
  EXPECT_PRED2(has_text, taken_text(tally_report(heap.get(), TALLY_REPORT_JSON)), vm_json);
  EXPECT_PRED2(has_text, taken_text(tally_graph_report(heap.get(), TALLY_DETAIL_LIGHT, TALLY_REPORT_JSON)), vm_json);
  EXPECT_FALSE(
      has_text(taken_text(tally_graph_report(heap.get(), TALLY_DETAIL_BACKGROUND, TALLY_REPORT_JSON)), "mode"));
  EXPECT_EQ(tally_graph_report(heap.get(), static_cast<tally_detail>(3), TALLY_REPORT_TEXT), nullptr);
}

}  // namespace
}  // namespace tally::test
