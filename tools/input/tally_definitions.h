#pragma once

#include "input/read_trace.h"
#include "trace_reader/reader.h"

namespace tally::tool {

// Copies what a Tally trace defines into the model. Modules, frames, stacks and owners keep their ids.
class TallyDefinitions {
 public:
  TallyDefinitions(const trace::Reader& reader, const ReadOptions& options, Trace& trace)
      : reader_(reader), tables_(reader.tables()), options_(options), trace_(trace) {}

  // What a block's events need to know of its site, owner and thread.
  struct Source {
    OriginId origin{};
    Space space{};
    trace::Reclaimer reclaimer{};
    bool is_wanted = false;  // It is in the pool that the options ask for. If not, it has no origin.
  };

  [[nodiscard]] const Source& source(std::uint32_t site, std::uint32_t owner, std::uint32_t thread) {
    const Key key{site, owner, thread};
    Latest& latest = latest_.grow_to(site);
    if (key != latest.key) [[unlikely]] {
      replace(latest, key);
    }
    return latest.source;
  }

  [[nodiscard]] ThreadId thread(std::uint32_t kernel_id);

  void copy_run();
  // After the last event: names the threads, and looks up the symbols.
  void finish();

 private:
  struct Key {
    std::uint32_t site = ~0U, owner = 0, thread = 0;
    bool operator==(const Key&) const = default;
  };

  struct Latest {
    Key key;
    Source source;
  };

  void replace(Latest& latest, Key key);
  [[nodiscard]] Source define(Key key);
  void catch_up();
  void name_threads();
  void set_symbols(std::uint32_t id, const std::vector<trace::Symbol>& symbols);

  const trace::Reader& reader_;
  const trace::Tables& tables_;
  const ReadOptions& options_;
  Trace& trace_;
  std::vector<NameId> names_;
  Table<std::uint32_t, Latest> latest_;  // By site. Its owner and thread seldom change.
  HashMap<Key, Source> replaced_;
  HashMap<std::uint32_t, ThreadId> threads_;
  Table<ThreadId, std::uint32_t> kernel_ids_{1};
  Table<NameId, std::uint8_t> is_known_pool_;
};

}  // namespace tally::tool
