#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "trace_reader/chunks.h"
#include "trace_reader/contents.h"

namespace tally::trace {

enum class Event : std::uint8_t {
  kAllocate,  // `block`.
  kFree,      // `block`, as it was, and `free_cause`.
  kMove,      // `block`, at its new address, and the `bytes` that were copied.
  kAccess,    // `block`, `writes`, `offset` and `bytes`.
  kSetOwner,  // `block`, with its new owner.
  kCollectionBegin,
  kCollectionEnd,  // `collection`, for both. What it freed and moved lies between them.
  kVmCollection,   // The VM's own collector has just freed all its garbage.
  kFootprints,     // `footprints`.
  kStep,           // A step begins: `steps` and `step_label`.
  kLoss,           // `loss` has grown.
  kTotals,         // `totals`.
  kRemains,        // `remains`.
  kTeardown,       // The program is over: leaks are what it holds now. The VM frees what it likes from here on.
  kEnd,            // Nothing is left, and every later call says so too. See `is_complete`.
};

// Streams a trace's events in the order that they happened. Its memory follows the definitions and the most blocks
// that were live at once.
//
//   Reader reader(source);
//   for (Event event; (event = reader.next()) != Event::kEnd;) ...
class Reader {
 public:
  explicit Reader(Source source) : chunks_(std::move(source)) {}

  // Throws Damage. What the accessors give is good until the next call.
  [[nodiscard]] Event next();

  // Of every event. The thread is the kernel's id, and means nothing for footprints, losses, totals and remains.
  [[nodiscard]] std::uint64_t time_us() const { return time_us_; }
  [[nodiscard]] std::uint32_t thread() const { return thread_; }

  // Of the events that name them.
  [[nodiscard]] const Block& block() const { return *block_; }
  [[nodiscard]] std::uint32_t slot() const { return slot_; }  // Its index in `slots`, for life.
  [[nodiscard]] FreeCause free_cause() const { return free_cause_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] bool writes() const { return writes_; }
  [[nodiscard]] const Collection& collection() const { return collection_; }
  [[nodiscard]] const Footprints& footprints() const { return footprints_; }
  [[nodiscard]] const std::string& step_label() const { return step_label_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] const Remains& remains() const { return remains_; }

  // So far. The run is known from the first event on.
  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] const Tables& tables() const { return tables_; }
  [[nodiscard]] std::span<const Block> slots() const { return slots_; }  // The live blocks, among free slots.
  [[nodiscard]] std::uint32_t collections() const { return collections_; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  [[nodiscard]] const Loss& loss() const { return loss_; }

  // How many blocks this one stands for.
  [[nodiscard]] double weight(const Block& block) const { return weight_of(block.size, run_.sample_bytes); }
  // Whether a live block is known not to be garbage that awaits a collection, nor to have lost its free.
  [[nodiscard]] bool is_held(const Block& block) const {
    return certainty_.is_held(block.id, tables_.sites[block.site].reclaimer);
  }

  // After kEnd: whether the writer closed the trace, and nothing was cut off it.
  [[nodiscard]] bool is_complete() const { return has_end_record_ && !chunks_.ended_inside_chunk(); }
  // The length of the header and the whole chunks read so far. More chunks may be written after these.
  [[nodiscard]] std::uint64_t whole_bytes() const { return chunks_.end_offset(); }

 private:
  class FieldReader;

  [[noreturn, gnu::cold]] void fail(const std::string& what) const;
  [[noreturn, gnu::cold]] void fail_range(const char* what, std::uint64_t value) const;
  [[nodiscard]] std::uint32_t checked(const char* what, std::uint64_t value, std::uint64_t bound) const {
    if (value >= bound) fail_range(what, value);
    return value;
  }

  [[nodiscard]] std::uint64_t number() {
    const auto first = static_cast<std::uint8_t>(*at_++);
    return first < 0x80 ? first : long_number(first);
  }
  [[nodiscard]] std::uint64_t long_number(std::uint8_t first);
  [[nodiscard]] Event whole(Event event) const;
  [[nodiscard]] bool try_next_chunk();
  Block& touched_block();
  [[nodiscard]] Event read_allocate(std::uint8_t kind);
  [[nodiscard]] Event read_free(std::uint8_t cause);
  [[nodiscard]] Event read_move(bool is_partial);

  // These give kEnd for a record that is no event.
  [[nodiscard]] Event read_sized(Record kind);
  [[nodiscard]] Event read_event(Record kind, FieldReader& fields);
  void read_definition(Record kind, FieldReader& fields);
  void read_run(FieldReader& fields);
  void add_node(Column<Node>& tree, std::uint32_t parent, std::uint32_t value) const;

  Chunks chunks_;
  const char *at_ = nullptr, *end_ = nullptr, *record_ = nullptr;
  Predictions predictions_;
  Column<Block> slots_;
  Column<std::uint64_t> site_sizes_{1};
  std::uint64_t time_us_ = 0, last_id_ = 0, steps_ = 0, kept_text_bytes_ = 0;
  std::uint32_t thread_ = 0, owner_ = 0, collections_ = 0;

  Block freed_;
  const Block* block_ = nullptr;
  std::uint32_t slot_ = 0;
  FreeCause free_cause_ = FreeCause::kVm;
  bool writes_ = false;
  std::uint64_t offset_ = 0, bytes_ = 0;

  bool has_end_record_ = false, is_exhausted_ = false;
  Run run_;
  Tables tables_;
  Certainty certainty_;
  Collection collection_;
  Footprints footprints_;
  std::string step_label_;
  Loss loss_;
  Totals totals_;
  Remains remains_;
};

}  // namespace tally::trace
