// The list of metrics against what comes from it, and awkward names in every format.
#include <gmock/gmock.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/check.h"
#include "base/escape.h"
#include "service/support.h"
#include "stats/report.h"

namespace tally::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::vector<tally_metric> all_metrics() {
  std::vector<tally_metric> all;
  while (const tally_metric* metric = tally_metric_at(all.size())) all.push_back(*metric);
  return all;
}

// Has an entry in every list.
Report full_report(const char* name) {
  Report report;
  report.stats.uptime_ns = 1'500'000'001;
  report.gc.collections = report.gc.full_collections = 1;
  report.causes.fill({1, 1, 1});
  report.phases.fill({1, 1, 1});
  report.types.assign(20, {name, 1, 2, 3, 4});
  report.labels.assign(20, {name, TALLY_SPACE_INTERNAL, 100, 10});
  report.threads.assign(20, {4'000'000, "\x1b[2J\n\xff\xff\xff\xff\xff\xff", 1, 1, 1, 0, 0, 0, 0});
  report.gauges.assign(20, {name, name, INT64_MIN / 32});
  return report;
}

// The paths of the numbers under `value`, written as in `tally_metric`.
void collect_paths(const json& value, const std::string& path, std::set<std::string>& paths) {
  if (value.is_number()) paths.insert(path.substr(1));
  if (!value.is_structured()) return;
  const bool has_named_rows = path == ".spaces" || path == ".gc.causes" || path == ".gc.phases";
  for (const auto& [key, inner] : value.items()) {
    std::string step = has_named_rows ? ".*" : "." + key;
    if (path.empty() && (key == "heap" || key == "non_heap" || key == "total")) step = ".{heap,non_heap,total}";
    collect_paths(inner, path + (value.is_array() ? "[]" : step), paths);
  }
}

TEST(MetricList, IsExactlyWhatTheJsonHolds) {
  std::set<std::string> listed{"version", "threads[].id"};
  for (const tally_metric& metric : all_metrics()) EXPECT_TRUE(listed.insert(metric.name).second) << metric.name;
  std::set<std::string> found;
  collect_paths(json::parse(render_json(full_report("x"))), "", found);
  EXPECT_EQ(found, listed);
}

TEST(MetricList, IsExactlyWhatThePrometheusTextHolds) {
  std::multiset<std::string> listed;
  for (const tally_metric& metric : all_metrics()) {
    if (metric.prometheus == nullptr) continue;
    listed.insert(std::string("# TYPE ") + metric.prometheus +
                  (metric.kind == TALLY_METRIC_COUNTER ? " counter" : " gauge"));
  }
  std::multiset<std::string> found;
  std::set<std::string> series;
  std::istringstream text(render_prometheus(full_report("x"), nullptr));
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("# TYPE")) found.insert(line);
    EXPECT_TRUE(line.starts_with('#') || series.insert(line.substr(0, line.rfind(' '))).second) << line;
  }
  EXPECT_EQ(found, listed);
}

TEST(MetricList, IsExactlyTheTableInTheDocs) {
  std::ostringstream table;
  table << "| in JSON | in Prometheus | unit | kind | meaning |\n|---|---|---|---|---|\n";
  for (const tally_metric& metric : all_metrics()) {
    table << "| `" << metric.name << "` | ";
    if (metric.prometheus != nullptr) table << '`' << metric.prometheus << "` ";
    table << "| " << metric.unit << " | " << (metric.kind == TALLY_METRIC_COUNTER ? "counter" : "gauge") << " | "
          << metric.meaning << " |\n";
  }
  std::ofstream(CURRENT_TABLE) << table.str();
  EXPECT_TRUE(contents_of(METRICS_PAGE).ends_with("\n\n" + table.str()))
      << "Replace the table at the end of " METRICS_PAGE " with " CURRENT_TABLE;
}

TEST(Prometheus, HasTheHeapsFiguresInBaseUnits) {
  const TestHeap heap({"--mem-limit=64M"});
  Rooted<Node> list(heap.self());
  grow_list(heap.self(), list, 10);
  make_garbage(heap.self(), 5);
  heap.collect();
  const std::string text = text_of(tally_prometheus(heap.get(), nullptr));
  for (const std::string line :
       {"tally_limit_bytes 67108864", "tally_space_allocated_bytes_total{space=\"object\"} 480",
        "tally_area_footprint_objects{area=\"heap\"} 10", "tally_type_live_bytes{type=\"node\"} 320",
        "tally_gc_full_collections_total 1", "tally_gc_cause_runs_total{cause=\"explicit\"} 1"}) {
    EXPECT_THAT(text, HasSubstr('\n' + line + '\n'));
  }
  EXPECT_THAT(render_prometheus(full_report("x"), "w1"), HasSubstr("\ntally_uptime_seconds{vm=\"w1\"} 1.500000001\n"));
}

TEST(Labels, AreInEveryFormatWithTheirSpace) {
  Report report;
  report.labels = {{"table", TALLY_SPACE_MANUAL, 3072, 32}, {"ast", TALLY_SPACE_INTERNAL, 1024, 2}};
  EXPECT_THAT(render_json(report),
              HasSubstr(R"({"name":"table","space":"manual","allocated_bytes":3072,"allocated_objects":32})"));
  EXPECT_THAT(render_prometheus(report, nullptr),
              HasSubstr("\ntally_type_allocated_objects_total{space=\"internal\",type=\"ast\"} 2\n"));
  EXPECT_THAT(render_text(report),
              AllOf(ContainsRegex("\n  table +96 B +3.00 KiB +32 +75.0%.*\n  ast .internal. +512 B "),
                    Not(HasSubstr("Collections"))));
}

constexpr const char* kAwkward = "\"a\"\n\x1b[2J\\{}%s\xc2\x9b\xff \u00e9";

TEST(AwkwardNames, StayTextInPrometheusAndThoseThatCoincideAreAddedUp) {
  const std::string label = R"("\"a\"\\x0a\\x1b[2J\\{}%s\\xc2\\x9b\\xff )"
                            "\u00e9\"";
  EXPECT_THAT(render_prometheus(full_report(kAwkward), kAwkward),
              AllOf(HasSubstr("\ntally_type_kept_bytes{vm=" + label + ",type=" + label + "} 60\n"),
                    HasSubstr(",name=" + label + ",unit=" + label + "} -5764607523034234880\n")));
}

TEST(AwkwardNames, StayTextInJson) {
  const std::string text = render_json(full_report(kAwkward));
  EXPECT_TRUE(std::all_of(text.begin(), text.end() - 1, [](char letter) { return letter >= ' ' && letter <= '~'; }));
  EXPECT_EQ(json::parse(text).at("gauges").at(0).at("name"), "\"a\"\n\x1b[2J\\{}%s\xc2\x9b\uFFFD \u00e9");
}

TEST(AwkwardNames, StayTextInAReportOfOneScreen) {
  std::istringstream text(render_text(full_report(kAwkward)));
  int lines = 0;
  for (std::string line; std::getline(text, line); ++lines) {
    EXPECT_LE(line.size(), 96) << line;
    EXPECT_EQ(line.find_first_of("\x1b\x9b\xff"), std::string::npos) << line;
  }
  EXPECT_LE(lines, 50);
}

TEST(AwkwardNames, StayTextInTheLastError) {
  const TestHeap heap;
  const tally_type_info info{.name = "a\n\x1b[2J\xff", .refs = 1};
  EXPECT_EQ(tally_type_register(heap.get(), &info), 0);
  EXPECT_THAT(tally_last_error(), HasSubstr(R"(a\x0a\x1b[2J\xff)"));
}

TEST(AwkwardNamesDeathTest, StayTextInAnAbortMessage) {
  EXPECT_DEATH(die("type '%s'", "a\n\x1b[2J\xff"), HasSubstr(R"(tally: type 'a\x0a\x1b[2J\xff')"));
}

TEST(Escaping, KeepsExactlyTheValidAndHarmlessCharacters) {
  std::array<char, 32> out{};
  for (const char* kept : {"a\\~", "\u00a0", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\U00010000", "\U0010ffff"}) {
    EXPECT_EQ(escape_into(out, kept), kept);
  }
  // Controls, a line separator, overlong forms, a surrogate, a code past the last, and cut characters.
  for (const std::string_view escaped :
       {"\x7f", "\xc2\x85", "\xe2\x80\xa8", "\xc0\xaf", "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf", "\xed\xa0\x80",
        "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80", "\x80", "\xe2\x82"}) {
    EXPECT_EQ(escape_into(out, escaped).size(), 4 * escaped.size()) << out.data();
  }
  EXPECT_EQ(escape_into(std::span(out).first(4), "ab\u00e9"), "ab");
  EXPECT_EQ(escape_into(std::span(out).first(6), "ab\n"), "ab");
}

}  // namespace
}  // namespace tally::test
