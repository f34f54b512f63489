#include "stats/graph/providers.h"

#include <new>
#include <utility>

#include "stats/graph/builder.h"

namespace tally::graph {

Providers::~Providers() {
  providers_.drain([&](tally_provider& provider) { metadata_.destroy(provider); });
}

void Providers::add(tally_provider& provider) noexcept {
  const std::scoped_lock lock(mutex_);
  providers_.push_back(provider);
}

void Providers::remove(tally_provider& provider) noexcept {
  const std::scoped_lock lock(mutex_);
  provider.provide = nullptr;
  if (!is_running_) free_removed();
}

void Providers::free_removed() noexcept {
  const auto is_removed = [](const tally_provider& provider) { return provider.provide == nullptr; };
  while (tally_provider* removed = providers_.pop_first(SIZE_MAX, is_removed)) metadata_.destroy(*removed);
}

void Providers::run(Builder& builder) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_running_, true)) return;
  const bool ran = try_grow([&] {
    for (const tally_provider& provider : providers_) {
      if (provider.provide != nullptr) builder.run_provider(provider.name.data(), provider.provide, provider.data);
    }
  });
  is_running_ = false;
  free_removed();
  if (!ran) throw std::bad_alloc();
}

}  // namespace tally::graph
