#include "api/graph_service.h"

#include <mutex>
#include <new>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "api/no_room.h"
#include "api/service.h"
#include "base/error.h"
#include "stats/graph/builder.h"
#include "stats/graph/dump_file.h"
#include "stats/graph/space_nodes.h"

namespace tally {

GraphService::~GraphService() {
  stop();
  drop_file();
}

tally_status GraphService::start(const GraphConfig& config) {
  report_detail_ = config.report_detail;
  dump_detail_ = config.dump_detail;
  if (!config.dump.enabled) return TALLY_OK;
  file_ = heap_.metadata.try_create<graph::DumpFile>();
  if (file_ == nullptr) throw std::bad_alloc();
  const tally_status status = file_->open(config.dump.path, heap_.uptime_ns());
  if (!file_->file().is_open()) {
    drop_file();
    return status;
  }
  static_cast<void>(add_snapshot(dump_detail_, true));
  return task_.try_start(heap_.os, config.dump_interval_ns) ? TALLY_OK : fail_for_want_of_a_timer();
}

void GraphService::finish() noexcept {
  if (file_ == nullptr) return;
  static_cast<void>(add_snapshot(dump_detail_, false));
  file_->finish(service_.snapshot(), heap_.os.resident_bytes());
}

void GraphService::drop_file() noexcept {
  if (file_ != nullptr) heap_.metadata.destroy(*std::exchange(file_, nullptr));
}

void GraphService::record(const tally_gc_event& event) noexcept {
  if (event.event == TALLY_EVENT_COLLECTION_END && has_dump()) file_->add_collection(event);
}

graph::Reading GraphService::read(tally_detail detail) const {
  tally_stats stats;
  std::vector<graph::KeptOfType> types;
  std::vector<tally_label_stats> labels;
  if (detail == TALLY_DETAIL_DETAILED) labels = service_.labels();
  if (detail == TALLY_DETAIL_BACKGROUND) {
    stats = service_.snapshot();  // This level takes no lock that a mutator or a collection could wait for.
  } else {
    heap_.types.read_kept([&](const char* name, const CollectedCounts& kept) { types.push_back({name, kept}); },
                          [&] { stats = service_.snapshot(); });
  }
  graph::Builder builder(detail, stats, graph::space_nodes(detail, stats, types, labels),
                         [this] { return service_.snapshot(); });
  providers_.run(builder);
  return {graph::Graph(std::move(builder).finish()), detail, stats};
}

GraphService::SharedReading GraphService::read_for_report(bool is_last) const {
  if (!report_detail_) return nullptr;
  if (is_last) {
    const std::scoped_lock lock(teardown_mutex_);
    if (at_teardown_ != nullptr) return at_teardown_;
  }
  return std::make_shared<const graph::Reading>(read(*report_detail_));
}

tally_provider* GraphService::try_add_provider(const tally_provider& wanted) noexcept {
  auto* provider = try_create_record<tally_provider>(heap_, "provider", wanted);
  if (provider != nullptr) providers_.add(*provider);
  return provider;
}

std::error_code GraphService::add_snapshot(tally_detail detail, bool goes_on) noexcept {
  if (!has_dump()) return {};
  // Asking the kernel would double the time of a background dump.
  const std::uint64_t resident_bytes = detail != TALLY_DETAIL_BACKGROUND ? heap_.os.resident_bytes() : 0;
  std::error_code error = std::make_error_code(std::errc::not_enough_memory);
  if (!try_grow([&] { error = file_->add_snapshot(read(detail), resident_bytes, goes_on); })) {
    file_->file().warn_once(error);
  }
  return error;
}

bool GraphService::tick() noexcept {
  if (is_torn_down_.load()) return false;
  static_cast<void>(add_snapshot(dump_detail_, true));
  return true;
}

tally_status GraphService::dump(tally_detail detail) noexcept {
  const std::error_code error = add_snapshot(detail, true);
  return error ? file_->file().status_of(error) : TALLY_OK;
}

// If memory is short now, the end takes the graphs after all.
void GraphService::note_teardown() noexcept {
  if (is_torn_down_.exchange(true)) return;
  static_cast<void>(add_snapshot(dump_detail_, false));
  if (!report_detail_) return;
  std::ignore = try_grow([&] {
    auto reading = std::make_shared<graph::Reading>(read(*report_detail_));
    reading->is_at_teardown = true;
    const std::scoped_lock lock(teardown_mutex_);
    at_teardown_ = std::move(reading);
  });
}

}  // namespace tally
