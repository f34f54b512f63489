// A probe's life, and what it keeps from trace to trace.

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <mutex>
#include <new>
#include <string_view>
#include <utility>
#include <vector>

#include "mem/metadata.h"
#include "trace/probe.h"

namespace tally::trace {
namespace {

// Probes' numbers are used again, so the writer's table follows the most threads at once. Threads may outlive `main`,
// so this has no destructor to run.
constinit struct Numbers {
  Mutex mutex;
  std::vector<std::uint32_t>* spare = nullptr;
  std::uint32_t last = 0;
  pthread_key_t thread_key{};
  bool has_thread_key = false;
} numbers;

constexpr std::uint32_t kMostProbes = (1U << 20) - 1;  // As many as an Envelope can name.

}  // namespace

constinit thread_local Probe* Probe::newest = nullptr;

Probe::Probe(Station& station, std::uint32_t number)
    : station_(station), station_serial_(station.serial), station_life_(station.life), number_(number) {}

Probe* Probe::find_or_add(Station& station) noexcept {
  for (Probe** link = &newest; *link != nullptr;) {
    Probe* const probe = *link;
    if (probe->station_serial_ == station.serial) {
      *link = probe->older_;
      probe->older_ = std::exchange(newest, probe);
      return probe;
    }
    if (probe->station_life_.expired()) {
      destroy(std::exchange(*link, probe->older_));
    } else {
      link = &probe->older_;
    }
  }

  const std::scoped_lock station_lock(station.mutex);
  const std::scoped_lock lock(numbers.mutex);
  if (!numbers.has_thread_key) numbers.has_thread_key = pthread_key_create(&numbers.thread_key, end_thread) == 0;
  // Any value but null makes the key's destructor run.
  if (!numbers.has_thread_key || pthread_setspecific(numbers.thread_key, &numbers) != 0) return nullptr;
  Probe* added = nullptr;
  // NOLINTBEGIN(bugprone-unhandled-exception-at-new): `try_grow` catches it.
  const bool fits = try_grow([&] {
    if (!station.life) station.life = std::make_shared<bool>();
    if (numbers.spare == nullptr) numbers.spare = new std::vector<std::uint32_t>;
    if (numbers.spare->empty()) {
      if (numbers.last == kMostProbes) throw std::bad_alloc();
      numbers.spare->reserve(std::bit_ceil(numbers.last + 1));  // So that giving one back cannot fail.
      numbers.spare->push_back(++numbers.last);
    }
    added = new Probe(station, numbers.spare->back());
    numbers.spare->pop_back();
  });
  // NOLINTEND(bugprone-unhandled-exception-at-new)
  if (fits) added->older_ = std::exchange(newest, added);
  return added;
}

void Probe::destroy(Probe* probe) noexcept {
  const std::scoped_lock lock(numbers.mutex);
  numbers.spare->push_back(probe->number_);
  delete probe;
}

void Probe::end_thread(void* /*unused*/) noexcept {
  while (newest != nullptr) destroy(std::exchange(newest, newest->older_));
}

void Probe::set_source(const tally_backtrace_source& source) noexcept {
  source_ = source;
  is_near_.reset();
  if (guest_) guest_->forget_keys();
}

std::size_t Probe::push_owner(std::string_view label) noexcept {
  if (open_owners_ < TALLY_TRACE_MAX_OWNERS && open_owners_ <= owners_.size()) {
    const bool fits = try_grow([&] {
      if (open_owners_ == owners_.size()) owners_.emplace_back();
      owners_[open_owners_] = label;
    });
    if (!fits) owners_.resize(open_owners_);  // The scopes round it stay the owner.
  }
  return open_owners_++;
}

void Probe::pop_owners(std::size_t depth) noexcept {
  open_owners_ = std::min(open_owners_, depth);
  told_.owners = std::min(told_.owners, depth);
}

}  // namespace tally::trace
