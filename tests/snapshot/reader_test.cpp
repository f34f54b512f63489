#include <random>

#include "io/errors.h"
#include "retained/findings.h"
#include "support.h"

namespace tally::test {
namespace {

const std::string kSmallFile = snapshot_text({{0, 0, {{1}}}, {24, 0, {{2, PlainEdge::kElement}}}, {16, 1}});

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string error_of(std::string_view file) {
  try {
    std::ignore = tool::read_snapshot({"snapshot", file});
    return "none";
  } catch (const tool::Error& error) {
    return error.what();
  }
}

TEST(SnapshotReader, NamesThePlaceOfEachKindOfDamage) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"{\"snapshot\"", "[", "this is not a heap snapshot, which starts with '{', at byte 0"},
      {"\"strings\"", "\"words\"", "it lacks \"strings\""},
      {"\"snapshot\"", "\"header\"", "\"snapshot\", must come first"},
      {"\"other\"", "\"nodes\"", "a member is there twice"},
      {"\"self_size\"", "\"size\"", "node_fields lacks \"self_size\""},
      {"\"node_count\":3", "\"node_count\":0", "node_count is missing or 0"},
      {"\"node_count\":3", "\"node_count\":2147483648", "above the limit"},
      {"\"node_count\":3", "\"node_count\":2147483647", "there are 3 nodes, and the header says 2147483647"},
      {"\"node_count\":3", "\"node_count\":2", "more nodes than the header's 2"},
      {"\"edge_count\":2", "\"edge_count\":3", "the nodes have 2 edges, and the header says 3"},
      {"\"edge_count\":2", "\"edge_count\":1", "node 1 has the edge_count 1, which goes past"},
      {",2,0,0,2,16", ",2,0,0,2", "node 2 lacks some of its fields"},
      {",2,0,0,2,16", ",2,2,0,2,16", "node 2 has the type 2, which the header does not list"},
      {",2,0,0,2,16", ",2,0,0,5,16", "node 2 has the name 5, which is past the last string"},
      {",2,0,0,2,16", ",4294967296,0,0,2,16", "node 2 has the id 4294967296"},
      {",2,0,0,2,16", ",2,0,0,2,-16", "found '-', at byte " + std::to_string(kSmallFile.find("16")) + " in \"nodes\""},
      {",2,0,0,2,16", ",2,0,0,2,18446744073709551632,0", "a number is above 2^53"},
      {",10,0,0", ",11,0,0", "edge 1 has the to_node 11, which is not the start of a node"},
      {",10,0,0", ",15,0,0", "edge 1 has the to_node 15"},
      {",10,0,0", ",10,4,0", "edge 1 has the type 4"},
      {",10,0,0", ",10,1,9", "edge 1 has the name 9"},
      {",10,0,0", ",10,0,0,", "expected a whole number and found ']'"},
      {"null", std::string(100'000, '['), "nested more than 1,000 deep"},
      {"\"A\"", "\"\\x\"", "expected an escape"},
      {"\"A\"", "\"\\u12g4\"", "expected four hex digits"},
      {"\"A\"", "\"\n\"", "found 0x0a"},
      {"\"D\"]}", "\"D\"]}{}", "there is more after the snapshot's end"},
  };
  for (const auto& [from, to, message] : cases) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, error_of(replaced(kSmallFile, from, to)));
  }
}

TEST(SnapshotReader, RefusesAFileThatIsCutAnywhere) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "is empty", error_of(""));
  for (std::size_t size = 1; size < kSmallFile.size(); ++size) {
    ASSERT_PRED_FORMAT2(testing::IsSubstring, "cut short, at byte " + std::to_string(size),
                        error_of(kSmallFile.substr(0, size)));
  }
}

TEST(SnapshotReader, ReadsAFileAlikeHoweverItWasSaved) {
  const std::vector<std::string> expected{"A -0-> B", "A -next-> A"};
  for (const std::string& file : {kSmallFile, "\xEF\xBB\xBF" + replaced(kSmallFile, "\n", "\r\n") + "\r\n\r\n",
                                  replaced(replaced(kSmallFile, ",", " ,\n\t"), ":", " : ")}) {
    EXPECT_EQ(edges_to_objects(tool::read_snapshot({"snapshot", file})), expected);
  }
}

// The padding puts each part of the string across the end of the reader's buffer.
TEST(SnapshotReader, DecodesEscapes) {
  const std::string file = replaced(kSmallFile, "\"A\"", R"("a\"\\\/\n\u00e9\u20ac\ud83d\ude00\ud83d\u0041\udc00é")");
  for (std::size_t past = 0; past < file.size(); past += 3) {
    const HeapGraph graph = tool::read_snapshot({"snapshot", std::string((128 << 10) - past, ' ') + file});
    ASSERT_EQ(name_of(graph, 1), "a\"\\/\né€😀\uFFFDA\uFFFDé");
    ASSERT_EQ(graph.sizes[1], 24);
  }
}

TEST(SnapshotReader, WhateverItAcceptsCanBeAnalysed) {
  std::mt19937 random(3);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string file = kSmallFile;
    const std::size_t start = file.find("node_count");
    file[start + random() % (file.size() - start)] = "0123456789,[]\"\\ "[random() % 16];
    if (error_of(file) != "none") continue;
    const tool::Retention retention(tool::read_snapshot({"snapshot", file}));
    ASSERT_LE(tool::RetainedFindings(retention, {}).summary->objects.size(), 3U);
    ++accepted;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace tally::test
