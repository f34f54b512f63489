#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/code_names.h"
#include "trace/encoder.h"
#include "trace/messages.h"

namespace tally::trace {

// From a word, or from two ids in one.
template <class Value>
using WordMap = tsl::robin_map<std::uint64_t, Value, MixBits>;
constexpr std::uint64_t pair_of(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }

// Interns what messages name, and defines each in the file once: strings, frames, the trees of stacks and of owners,
// and sites. The writer's alone.
class Catalog {
 public:
  explicit Catalog(Encoder& encoder) : encoder_(encoder) {}

  // Takes any of the messages that name something.
  void learn(const Envelope& message);

  [[nodiscard]] std::uint32_t thread_of(const Envelope& message) const { return threads_[message.sender].id; }
  [[nodiscard]] std::uint32_t owner_of(const Envelope& message, std::uint32_t depth) const {
    return threads_[message.sender].owners[depth];
  }
  // Of an allocation.
  [[nodiscard]] std::uint32_t site_of(const Envelope& message);

  [[nodiscard]] const Site& site(std::uint32_t id) const { return sites_[id]; }
  [[nodiscard]] std::size_t entries() const { return strings_.size() + stack_frames_.size() + owner_labels_.size(); }
  [[nodiscard]] std::uint32_t realms() const { return pools_.size(); }
  // Fills in all that comes from a block's site and owner.
  void describe(std::uint32_t site, std::uint32_t owner, tally_block_info& info) const;

 private:
  struct Level {
    FrameWord word;
    std::uint32_t stack;
  };
  struct Thread {
    std::uint32_t id = 0;
    std::vector<Level> stack{1};           // Its last, from the root inwards.
    std::vector<std::uint32_t> owners{0};  // Likewise.
    std::uint64_t code_changes = 0;        // When its last stack was interned.
  };
  struct Place {
    std::uint32_t function = 0, file = 0, line = 0;
  };
  struct HashSite {
    std::size_t operator()(const Site& site) const {
      return MixBits()(pair_of(site.type * 16 + site.space + (site.pool << 16), site.stack));
    }
  };

  [[nodiscard]] std::uint32_t string_id(std::string_view text);
  [[nodiscard]] std::uint32_t frame_id(FrameWord word);
  [[nodiscard]] std::uint32_t stack_id(std::uint32_t caller, FrameWord word);
  [[nodiscard]] std::uint32_t stack_of(const Envelope& message);
  void learn_thread(const Envelope& message);
  void learn_owner(const Envelope& message);
  void learn_guest_frame(const Envelope& message);
  void learn_module(const Envelope& message);

  Encoder& encoder_;
  std::vector<Thread> threads_{1};  // By sender. The first is for messages that come from no thread of the VM.
  CodeNames code_names_;
  std::uint64_t code_changes_ = 0;

  // The file's ids, by the senders' numbers.
  std::vector<std::uint32_t> types_{0}, pools_ = std::vector<std::uint32_t>(BlockKey::kFirstPool), modules_{0};

  tsl::robin_map<std::string_view, std::uint32_t> string_ids_{{"", 0}};
  WordMap<std::uint32_t> frame_ids_, stack_ids_, owner_ids_;
  std::map<std::pair<FrameWord, std::uint32_t>, std::uint32_t> code_frame_ids_;  // With their names.
  tsl::robin_map<Site, std::uint32_t, HashSite> site_ids_;

  // By the file's ids.
  std::deque<std::string> strings_{1};
  std::vector<Place> frames_{1};
  std::vector<std::uint32_t> stack_frames_{0}, owner_labels_{0};
  std::vector<Site> sites_{1};
};

}  // namespace tally::trace
