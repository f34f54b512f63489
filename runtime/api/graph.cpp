// The functions of graph.h.

#include <tally/graph.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "api/heap.h"
#include "base/error.h"
#include "stats/graph/builder.h"
#include "stats/graph/dump_file.h"

namespace tally {
namespace {

tally_status check_detail(tally_detail detail) {
  if (tally_detail_name(detail) != nullptr) return TALLY_OK;
  return fail(TALLY_ERROR_INVALID, "%d is no tally_detail", static_cast<int>(detail));
}

void set_node_entry(tally_node* node, const char* name, graph::Unit unit, std::uint64_t number, const char* text) {
  if (node != nullptr) node->builder.attempt([&] { node->builder.set_entry(*node, name, unit, number, text); });
}

void set_node_edge(tally_node* node, const char* target, std::uint32_t importance, bool is_part) {
  if (node != nullptr) node->builder.attempt([&] { node->builder.set_edge(*node, target, importance, is_part); });
}

}  // namespace
}  // namespace tally

tally_provider* tally_provider_add(tally_heap* heap, const char* name, tally_provider_fn provide, void* data) {
  tally_provider wanted{.provide = provide, .data = data};
  const std::size_t length = name != nullptr ? strnlen(name, wanted.name.size()) : 0;
  if (length == 0 || length > tally_provider::kMostNameBytes || provide == nullptr) {
    tally::fail(TALLY_ERROR_INVALID, "a provider needs a function, and a name of 1 to %zu bytes",
                tally_provider::kMostNameBytes);
    return nullptr;
  }
  std::copy_n(name, length, wanted.name.begin());
  return heap->service.graphs().try_add_provider(wanted);
}

void tally_provider_remove(tally_heap* heap, tally_provider* provider) {
  if (provider != nullptr) heap->service.graphs().remove_provider(*provider);
}

const tally_stats* tally_graph_stats(const tally_graph* graph) { return &graph->stats; }

tally_node* tally_node_add(tally_graph* graph, const char* name) {
  tally_node* node = nullptr;
  auto& builder = static_cast<tally::graph::Builder&>(*graph);
  builder.attempt([&] { node = builder.add_node(name); });
  return node;
}

void tally_node_size(tally_node* node, uint64_t bytes) {
  if (node != nullptr) node->declared.size = bytes;
}

void tally_node_bytes(tally_node* node, const char* name, uint64_t bytes) {
  tally::set_node_entry(node, name, tally::graph::Unit::kBytes, bytes, nullptr);
}

void tally_node_count(tally_node* node, const char* name, uint64_t count) {
  tally::set_node_entry(node, name, tally::graph::Unit::kCount, count, nullptr);
}

void tally_node_text(tally_node* node, const char* name, const char* text) {
  tally::set_node_entry(node, name, tally::graph::Unit::kText, 0, text);
}

void tally_node_owns(tally_node* node, const char* target, uint32_t importance) {
  tally::set_node_edge(node, target, importance, false);
}

void tally_node_part_of(tally_node* node, const char* target) { tally::set_node_edge(node, target, 0, true); }

void tally_node_weak(tally_node* node) {
  if (node != nullptr) node->declared.is_weak = true;
}

char* tally_graph_report(const tally_heap* heap, tally_detail detail, tally_report_format format) {
  if (tally::check_detail(detail) != TALLY_OK) return nullptr;
  return tally::malloced([&] {
    const tally::graph::Reading reading = heap->service.graphs().read(detail);
    if (format != TALLY_REPORT_JSON) return render_text(reading);
    std::string line;
    tally::JsonText json(line);
    json.object([&] { put_reading(json, reading); });
    return std::move(line) + '\n';
  });
}

tally_status tally_graph_dump(tally_heap* heap, tally_detail detail, const char* path) {
  if (const tally_status status = tally::check_detail(detail); status != TALLY_OK) return status;
  if (path == nullptr) return heap->service.graphs().dump(detail);
  if (*path == '\0') return tally::fail(TALLY_ERROR_INVALID, "the path of the dump is empty");
  return tally::guarded([&] {
    const tally::graph::Reading reading = heap->service.graphs().read(detail);
    tally::OutputFile file(tally::OutputFile::Mode::kReplace, "dump");
    const tally_status status = file.open(path);
    return status == TALLY_OK ? file.status_of(write_single_dump(file, reading)) : status;
  });
}

void tally_graph_teardown(tally_heap* heap) { heap->service.graphs().note_teardown(); }
