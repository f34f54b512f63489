#include "trace/writer.h"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "base/check.h"
#include "trace/scribe.h"

namespace tally::trace {
namespace {

constexpr std::uint64_t kFlushPeriodUs = 500'000;
constexpr std::uint64_t kLongestWaitNs = 1'000'000'000;
// Until the writer has seen a sampled block's free, each later free at that address is sent too. So while messages
// trickle in, it does not wait for a whole batch.
constexpr std::uint64_t kNapNs = 1'000'000;
constexpr int kMessagesPerLookAtClock = 4096;

}  // namespace

Writer::Writer(const Session& session, std::atomic<std::uint32_t>& running, std::function<std::uint64_t()> room)
    : session_(session),
      running_(running),
      room_(std::move(room)),
      scribe_(std::make_unique<Scribe>(session.settings, session.queue->sampled, [this](std::string_view bytes) {
        if (const std::error_code error = file_.write(bytes)) throw std::runtime_error(cause_of(error));
      })) {}

Writer::~Writer() = default;

bool Writer::try_start(Os& os, bool is_mid_run) noexcept {
  is_mid_run_ = is_mid_run;
  const auto start = [](void* data) -> void* {
    Writer& writer = *static_cast<Writer*>(data);
    pthread_setname_np(pthread_self(), "tally-trace");
    try {
      writer.run();
    } catch (const std::bad_alloc&) {
      writer.fail("out of memory");
    } catch (const std::runtime_error& error) {
      writer.fail(error.what());
    }
    writer.scribe_.reset();  // After a failure, the VM may run on for long.
    return nullptr;
  };
  return os.try_start_thread(thread_, start, this);
}

void Writer::join() noexcept {
  session_.queue->wake_writer();
  pthread_join(thread_, nullptr);
}

void Writer::fail(const char* cause) noexcept {
  problem_ = file_.problem(cause);
  warn("%s; tracing has stopped", problem());
  has_failed_ = true;
  running_ = 0;
  news_.post();
}

bool Writer::await_answer() noexcept {
  session_.queue->wake_writer();
  while (!has_answered_.exchange(false)) {
    if (has_failed_) return false;
    news_.wait_for(kLongestWaitNs);
  }
  return true;
}

// False after the last.
inline bool Writer::take(const Envelope& message) {
  if (message.seal.session != session_.id) return true;
  scribe_->take(message);
  const Kind kind = message.seal.kind;
  if (kind == Kind::kFlush || kind == Kind::kFind) {
    has_answered_ = true;
    news_.post();
  }
  return kind != Kind::kMark || message.body<Mark>().record != Record::kEnd;
}

// Gives the nanoseconds until more is.
std::uint64_t Writer::do_what_is_due() {
  const std::uint64_t now_us = session_.time_us();
  const std::uint64_t totals_period_us = session_.settings.aggregate_ns / 1000;
  if (now_us >= totals_due_us_) {
    scribe_->write_totals(totals_period_us != 0 ? now_us : 0);
    totals_due_us_ = totals_period_us != 0 ? now_us + totals_period_us : UINT64_MAX;
  }
  if (scribe_->table_bytes() > room_()) {
    scribe_->write_totals(0);
    scribe_->flush();
    throw std::runtime_error("the process has no more memory for its tables; a larger --mem-trace-sample needs less");
  }
  if (now_us >= flush_due_us_) {
    scribe_->flush();
    flush_due_us_ = now_us + kFlushPeriodUs;
  }
  return (std::min(flush_due_us_, totals_due_us_) - now_us) * 1000;
}

void Writer::run() {
  Queue& queue = *session_.queue;
  scribe_->begin(is_mid_run_);
  for (;;) {
    int taken = 0;
    for (const Envelope* message = nullptr; taken < kMessagesPerLookAtClock && (message = queue.front()) != nullptr;
         ++taken) {
      const bool goes_on = take(*message);
      queue.pop();
      if (!goes_on) return scribe_->flush();
    }
    const std::uint64_t idle_ns = do_what_is_due();
    if (taken < kMessagesPerLookAtClock) queue.sleep_for(taken != 0 ? std::min(idle_ns, kNapNs) : idle_ns);
  }
}

}  // namespace tally::trace
