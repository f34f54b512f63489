#include "trace/recorder.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <string_view>

#include "base/error.h"
#include "trace/writer.h"

namespace tally::trace {
namespace {

// Footprints are read at each tick at first, and more rarely as the run grows, down to once a second.
constexpr std::uint64_t kTickNs = 10'000'000;
constexpr std::uint64_t kFootprintsInRun = 500;
constexpr std::uint64_t kLongestFootprintGapUs = 1'000'000;

tally_status fail_no_trace() { return fail(TALLY_ERROR_INVALID, "no trace is running"); }

tally_status fail_as(const Writer& writer) { return fail(TALLY_ERROR_IO, "%s", writer.problem()); }

// No tie is at such an address.
BlockKey key_of_declaration(std::uint64_t bytes, std::uint64_t ordinal) {
  return {(MixBits()(bytes) + (ordinal << 4)) | std::uint64_t{1} << 63, BlockKey::kExternal};
}

// The recorder gets what the heap leaves of the process's share of its container or machine. A little more keeps a
// sampled trace going while the heap is full, which is when it is wanted most.
std::function<std::uint64_t()> room_beside(const HeapState& heap) {
  return [&books = heap.books, share = Allowance::find(heap.os, {}).limit_bytes] {
    return saturating_sub(std::max(share, books.limit()), books.committed()) + share / 32;
  };
}

}  // namespace

Recorder::Recorder(HeapState& heap) noexcept : heap_(heap) { heap.books.watcher = this; }

Recorder::~Recorder() { finish(); }

Session Recorder::session() noexcept {
  const std::scoped_lock lock(station_.mutex);
  return is_running() ? station_.latest : Session{};
}

template <class Body>
bool Recorder::send(const Body& body, std::string_view tail, Urgency urgency) noexcept {
  const Session now = session();
  return now.queue != nullptr && now.queue->try_send({now.id, 0, now.time_us()}, urgency, body, tail);
}

// A thread had no probe for it. It may have been a free.
void Recorder::count_missed_event() noexcept {
  if (Queue* const queue = session().queue) queue->count_loss(LossKind::kFree);
}

// No collection is under way, so the trace begins with none half done.
void Recorder::publish(const Session& session) {
  const auto no_collection = heap_.world.exclude_collection();
  if (!is_listening_) heap_.listeners.push_back({hear, this});
  is_listening_ = true;
  const std::scoped_lock tables_lock(tables_);
  declarations_.clear();
  const std::scoped_lock lock(station_.mutex);
  station_.latest = session;
  station_.joined = 0;
  station_.running = session.id;
}

tally_status Recorder::start(std::string_view path, const Settings& settings, const char* flag) {
  const std::scoped_lock lock(control_);
  if (is_running()) {
    return fail(TALLY_ERROR_INVALID, "a trace is running already, in %s", writer_->file().path().c_str());
  }
  if (settings.least_size > settings.most_size) {
    return fail(TALLY_ERROR_INVALID, "--mem-trace-min is above --mem-trace-max, so the trace would have no blocks");
  }
  if (writer_) end_session();  // It has failed, and said so.
  if (!queue_) queue_ = std::make_unique<Queue>(station_.running);
  queue_->sampled.clear();
  static_cast<void>(queue_->take_losses());

  const Session session{station_.latest.id + 1, monotonic_ns(), settings, queue_.get()};
  auto writer = std::make_unique<Writer>(session, station_.running, room_beside(heap_));
  if (const tally_status status = writer->file().open(path, flag); !writer->file().is_open()) return status;
  const tally_stats before = heap_.books.snapshot();
  publish(session);
  const bool is_mid_run = before.total.allocated_objects != before.spaces[TALLY_SPACE_METADATA].allocated_objects;
  if (!writer->try_start(heap_.os, is_mid_run)) {
    station_.running = 0;
    return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of resources: the trace's writer thread could not be started");
  }
  writer_ = std::move(writer);

  {
    const std::scoped_lock tables_lock(tables_);
    for (const auto& [end, range] : code_names_.by_end()) send(CodeNamed{range.start, end}, range.name);
    for (const std::string& line : suppressions_) send(Mark{Record::kSuppressions}, line);
  }
  last_footprints_ = {};
  footprints_due_us_ = 0;
  send_footprints(Urgency::kWaits);
  if (ticks_.emplace([this] { return tick(); }).try_start(heap_.os, kTickNs)) return TALLY_OK;
  end_session();
  return fail_for_want_of_a_timer();
}

tally_status Recorder::flush() noexcept {
  const std::scoped_lock lock(control_);
  if (!writer_) return fail_no_trace();
  send_losses(Urgency::kWaits);
  return is_running() && writer_->try_ask(Flush{}) ? TALLY_OK : fail_as(*writer_);
}

std::unique_ptr<Writer> Recorder::end_session() noexcept {
  ticks_.reset();
  send_footprints(Urgency::kWaits);
  send_losses(Urgency::kWaits);
  send(Mark{Record::kEnd});
  station_.running = 0;
  writer_->join();
  return std::move(writer_);
}

tally_status Recorder::stop() noexcept {
  const std::scoped_lock lock(control_);
  if (!writer_) return fail_no_trace();
  const std::unique_ptr<Writer> writer = end_session();
  return *writer->problem() == '\0' ? TALLY_OK : fail_as(*writer);
}

void Recorder::finish() noexcept {
  const std::scoped_lock lock(control_);
  // A child that `_Fork` or `clone` made has run no handler.
  if (queue_ && !queue_->is_of_this_process()) after_fork_in_child();
  if (writer_) end_session();
}

// The queue may have places that were taken and will never be filled, so a new trace gets another. The pools still
// point to this one's filter.
void Recorder::after_fork_in_child() noexcept {
  station_.running = 0;
  if (writer_) writer_.release()->abandon();
  static_cast<void>(queue_.release());
}

bool Recorder::tick() noexcept {
  send_losses(Urgency::kTries);
  if (const std::uint64_t now_us = session().time_us(); now_us >= footprints_due_us_) {
    footprints_due_us_ = now_us + std::min(now_us / kFootprintsInRun, kLongestFootprintGapUs);
    send_footprints(Urgency::kYields);
  }
  queue_->wake_writer();  // For a trickle of messages, which fills no batch.
  return is_running();
}

void Recorder::send_footprints(Urgency urgency) noexcept {
  const tally_stats stats = heap_.books.snapshot();
  FootprintNews news{heap_.os.resident_bytes(), {}, {}};
  for (std::size_t space = 0; space < TALLY_SPACE_COUNT; ++space) {
    news.footprint_bytes[space] = stats.spaces[space].footprint_bytes;
    news.committed_bytes[space] = stats.spaces[space].committed_bytes;
  }
  if (news != last_footprints_ && send(news, {}, urgency)) last_footprints_ = news;
}

// The news goes through the queue, so that it follows every allocation whose free it may concern.
void Recorder::send_losses(Urgency urgency) noexcept {
  const std::scoped_lock lock(tables_);  // Counts that another thread has taken are sent before this returns.
  const Lost lost = queue_->take_losses();
  if (std::ranges::max(lost.counts) == 0 || send(lost, {}, urgency)) return;
  for (std::size_t kind = 0; kind < kLossKinds; ++kind)
    queue_->count_loss(static_cast<LossKind>(kind), lost.counts[kind]);
}

void Recorder::teardown() noexcept {
  const std::scoped_lock lock(control_);
  if (!is_running()) return;
  send_losses(Urgency::kWaits);
  send(Mark{Record::kTeardown});
}

bool Recorder::try_find(std::uint64_t address, tally_block_info& info) noexcept {
  const std::scoped_lock lock(control_);
  info = {};
  return is_running() && writer_->try_ask(Find{address, &info}) && info.id != 0;
}

void Recorder::hear(const tally_gc_event* event, void* data) noexcept {
  Recorder& self = *static_cast<Recorder*>(data);
  const bool begins = event->event == TALLY_EVENT_COLLECTION_START;
  if (!begins && event->event != TALLY_EVENT_COLLECTION_END) return;
  Probe* const probe = self.probe();
  if (begins) self.followers_.begin_collection(probe);
  if (probe != nullptr && (begins || self.has_told_of_collection_)) {
    self.has_told_of_collection_ = probe->send(CollectionNews{*event}, LossKind::kOther);
  }
}

void Recorder::record_object(Probe& probe, const Probe::Block& block, bool has_stack) noexcept {
  if (!probe.send_allocation(block, has_stack)) return;
  if (!try_grow([&] { followers_.follow(probe.hand, {block.key.address}); })) probe.count_loss(LossKind::kFree);
}

void Recorder::freed(tally_space space, std::uint64_t address) noexcept {
  if (space == TALLY_SPACE_EXTERNAL) return note_free({address, BlockKey::kExternal}, FreeCause::kCollector);
  note_free({address}, space == TALLY_SPACE_COMPILER ? FreeCause::kReset : FreeCause::kVm);
}

void Recorder::note_declaration(const Caller& caller, std::uint64_t bytes) noexcept {
  Probe* const sender = probe();
  if (sender == nullptr || !sender->settings().covers(TALLY_SPACE_EXTERNAL, bytes)) return;
  const bool is_sampled = sender->samples(TALLY_SPACE_EXTERNAL, bytes);
  const bool has_stack = is_sampled && sender->take_stack(caller, 0);
  const std::scoped_lock lock(tables_);
  std::uint64_t ordinal = 0;
  if (!try_grow([&] { ordinal = ++declarations_[bytes]; })) return sender->count_loss(LossKind::kAllocation);
  if (is_sampled) sender->send_allocation({TALLY_SPACE_EXTERNAL, key_of_declaration(bytes, ordinal), bytes}, has_stack);
}

void Recorder::note_retraction(std::uint64_t bytes) noexcept {
  if (!is_running()) return;
  const std::scoped_lock lock(tables_);
  const auto found = declarations_.find(bytes);
  if (found == declarations_.end()) return;
  note_free(key_of_declaration(bytes, found->second), FreeCause::kVm);
  if (--found->second == 0) declarations_.erase(found);
}

void Recorder::name_code(std::uint64_t start, std::uint64_t end, std::string_view name) {
  const std::scoped_lock lock(tables_);
  if (code_names_.assign(start, end, name) || !name.empty()) send(CodeNamed{start, end}, name);
}

void Recorder::suppress(std::string_view line) {
  const std::scoped_lock lock(tables_);
  if (std::ranges::contains(suppressions_, line)) return;
  send(Mark{Record::kSuppressions}, suppressions_.emplace_back(line));
}

tally_trace_pool& Recorder::pool_named(std::string_view name, tally_space space) {
  const std::scoped_lock lock(tables_);
  for (tally_trace_pool& pool : pools_) {
    if (pool.name == name && pool.space == space) return pool;
  }
  pools_.push_front(
      {*this, std::string(name), space, pools_.empty() ? BlockKey::kFirstPool : pools_.front().realm + 1});
  return pools_.front();
}

}  // namespace tally::trace
