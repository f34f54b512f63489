#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "base/os.h"
#include "stats/output_file.h"
#include "trace/station.h"

namespace tally::trace {

class Scribe;

// The thread that empties the queue into one session's file. It takes none of the heap's locks, so a sender may wait
// for it while holding any.
class Writer {
 public:
  // It clears `running` if it fails, as it does when its tables outgrow the bytes that `room` gives. Throws as an
  // Encoder does.
  Writer(const Session& session, std::atomic<std::uint32_t>& running, std::function<std::uint64_t()> room);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  [[nodiscard]] OutputFile& file() noexcept { return file_; }
  [[nodiscard]] bool try_start(Os& os, bool is_mid_run) noexcept;

  // Sends a Flush or a Find, and waits for the answer. One thread at a time. False if the writer has failed.
  template <class Question>
  [[nodiscard]] bool try_ask(const Question& question) noexcept {
    return session_.queue->try_send({session_.id, 0, session_.time_us()}, Urgency::kWaits, question) && await_answer();
  }
  // It ends after the End mark, or when it fails.
  void join() noexcept;
  // Once it has failed or been joined: why it failed, or empty.
  [[nodiscard]] const char* problem() const noexcept { return problem_.data(); }

  // In a forked child, where the thread is gone in the middle of its work: so this must never be destroyed.
  void abandon() noexcept { file_.close(); }

 private:
  void run();
  [[nodiscard]] bool take(const Envelope& message);
  [[nodiscard]] std::uint64_t do_what_is_due();
  [[nodiscard]] bool await_answer() noexcept;
  void fail(const char* cause) noexcept;

  const Session session_;
  std::atomic<std::uint32_t>& running_;
  const std::function<std::uint64_t()> room_;
  OutputFile file_{OutputFile::Mode::kExclusive, "trace"};
  std::unique_ptr<Scribe> scribe_;
  pthread_t thread_{};
  bool is_mid_run_ = false;
  std::uint64_t flush_due_us_ = 0, totals_due_us_ = 0;

  // Sequentially consistent: each hands over what the writer did before it.
  std::atomic<bool> has_answered_ = false, has_failed_ = false;
  Semaphore news_;
  OutputFile::Problem problem_{};
};

}  // namespace tally::trace
