#pragma once

#include <tally/graph.h>

#include <array>

#include "base/fork_gate.h"
#include "base/linked_list.h"
#include "mem/metadata.h"

struct tally_provider {
  static constexpr std::size_t kMostNameBytes = 64;

  std::array<char, kMostNameBytes + 1> name{};
  tally_provider_fn provide = nullptr;  // Null once it has been removed.
  void* data = nullptr;
  tally_provider* next = nullptr;
};

namespace tally::graph {

class Builder;

// The VM's providers, in the order in which they were added.
class Providers {
 public:
  explicit Providers(Metadata& metadata) noexcept : metadata_(metadata) {}
  Providers(const Providers&) = delete;
  Providers& operator=(const Providers&) = delete;
  ~Providers();

  // Takes over one that was created in the metadata.
  void add(tally_provider& provider) noexcept;
  void remove(tally_provider& provider) noexcept;

  // Inside a provider it runs none. Throws bad_alloc.
  void run(Builder& builder);

 private:
  void free_removed() noexcept;

  Metadata& metadata_;
  ForkSafe<std::recursive_mutex> mutex_;  // Held during the calls, which may remove providers.
  LinkedList<tally_provider> providers_;
  bool is_running_ = false;
};

}  // namespace tally::graph
