#pragma once

#include <cstdint>
#include <utility>

#include "trace/catalog.h"
#include "trace/live_table.h"

namespace tally::trace {

// Sums the events on blocks by site and owner, in place of writing them. It holds only what changed in one interval.
class Aggregator {
 public:
  explicit Aggregator(std::uint64_t sample_bytes) : sample_bytes_(sample_bytes) {}

  void allocated(const LiveBlock& block) { add(totals_for(block).allocated, block, block.size); }
  void moved(const LiveBlock& block, std::uint64_t bytes) { add(totals_for(block).moved, block, bytes); }
  void freed(const LiveBlock& block, bool is_temporary, bool is_survivor, std::uint64_t lifetime_us) {
    Totals& totals = totals_for(block);
    const double weight = add(totals.freed, block, block.size);
    totals.temporary += is_temporary ? weight : 0;
    totals.survivors += is_survivor ? weight : 0;
    totals.lifetime_us += weight * static_cast<double>(lifetime_us);
  }

  // These call `write(kind, fields)` for each record.

  void take_totals(auto write) {
    for (const auto& [key, totals] : totals_) {
      Fields fields = fields_of(key, {totals.allocated, totals.freed, totals.moved});
      write(Record::kTotals, fields.real(totals.temporary).real(totals.survivors).real(totals.lifetime_us));
    }
    totals_.clear();
  }

  void list_remains(const LiveTable& live, auto is_held, auto write) const {
    WordMap<std::pair<Amount, Amount>> remains;
    for (const LiveBlock& block : live.slots()) {
      if (block.id == 0) continue;
      auto& [held, unknown] = remains[pair_of(block.site, block.owner)];
      add(is_held(block) ? held : unknown, block, block.size);
    }
    for (const auto& [key, amounts] : remains) write(Record::kRemains, fields_of(key, {amounts.first, amounts.second}));
  }

 private:
  struct Totals {
    Amount allocated, freed, moved;
    double temporary = 0, survivors = 0, lifetime_us = 0;
  };

  Totals& totals_for(const LiveBlock& block) { return totals_[pair_of(block.site, block.owner)]; }

  // Gives the block's weight.
  double add(Amount& amount, const LiveBlock& block, std::uint64_t bytes) const {
    const double weight = weight_of(block.size, sample_bytes_);
    amount.blocks += weight;
    amount.bytes += weight * static_cast<double>(bytes);
    return weight;
  }

  static Fields fields_of(std::uint64_t key, std::initializer_list<Amount> amounts) {
    Fields fields;
    fields.number(key >> 32).number(static_cast<std::uint32_t>(key));
    for (const Amount& amount : amounts) fields.real(amount.blocks).real(amount.bytes);
    return fields;
  }

  const std::uint64_t sample_bytes_;
  WordMap<Totals> totals_;
};

}  // namespace tally::trace
