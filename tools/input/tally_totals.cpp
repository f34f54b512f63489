#include "input/tally_totals.h"

#include <algorithm>

namespace tally::tool {

using Kind = BlockEvent::Kind;

TallyTotals::Account* TallyTotals::account(std::uint32_t site, std::uint32_t owner) {
  const TallyDefinitions::Source source = definitions_.source(site, owner, 0);
  if (!source.is_wanted) return nullptr;
  Account& account = accounts_.grow_to(source.origin);
  account.source = source;
  return &account;
}

std::int64_t TallyTotals::advance(Sum& sum, double amount) {
  sum.exact += amount;
  const std::int64_t more = volume_.add_rounded(std::fmax(sum.exact - static_cast<double>(sum.given), 0));
  sum.given += more;
  return more;
}

BlockEvent TallyTotals::event(Kind kind, const Account& account, Amount amount) const {
  return {.kind = kind,
          .space = account.source.space,
          .reclaimer = account.source.reclaimer,
          .origin = account.source.origin,
          .blocks = amount.blocks,
          .bytes = amount.bytes,
          .time = reader_.time_us() * 1000};
}

void TallyTotals::add_totals() {
  const trace::Totals& totals = reader_.totals();
  Account* const sums = account(totals.site, totals.owner);
  if (sums == nullptr) return;
  if (!allocations_.empty() && allocations_.back().time != reader_.time_us() * 1000) end_interval();

  const Amount allocated{advance(sums->allocated_blocks, totals.allocated.blocks),
                         advance(sums->allocated_bytes, totals.allocated.bytes)};
  Amount freed{advance(sums->freed_blocks, totals.freed.blocks), advance(sums->freed_bytes, totals.freed.bytes)};
  const Amount moved{advance(sums->moved_blocks, totals.moved.blocks), advance(sums->moved_bytes, totals.moved.bytes)};
  const bool is_settled = is_torn_down_ && sums->source.reclaimer != trace::Reclaimer::kHand;
  if (is_settled) freed = allocated;  // What was live at the teardown stays, as for single blocks.
  sums->live = {sums->live.blocks + allocated.blocks - freed.blocks, sums->live.bytes + allocated.bytes - freed.bytes};

  events_.add() = event(Kind::kFree, *sums, freed);
  if (moved.blocks != 0 || moved.bytes != 0) events_.add() = event(Kind::kMove, *sums, moved);
  allocations_.push_back(event(Kind::kAllocate, *sums, allocated));
  if (is_settled) return;

  Outcomes outcomes{.origin = sums->source.origin, .lifetimes = totals.lifetime_us * 1000};
  if (reader_.run().sample_bytes == 0) outcomes.temporary = advance(sums->temporary, totals.temporary);
  if (sums->source.reclaimer == trace::Reclaimer::kCollector) {
    outcomes.survived = advance(sums->survivors, totals.survivors);
    outcomes.died_young = freed.blocks - outcomes.survived;
  }
  events_.announce(&Listener::on_outcomes, outcomes);
}

void TallyTotals::add_remains() {
  const trace::Remains& remains = reader_.remains();
  Account* const sums = account(remains.site, remains.owner);
  if (sums == nullptr) return;
  sums->held = {volume_.add_rounded(remains.held.blocks), volume_.add_rounded(remains.held.bytes)};
  sums->unknown = {volume_.add_rounded(remains.unknown.blocks), volume_.add_rounded(remains.unknown.bytes)};
}

void TallyTotals::end_interval() {
  for (const BlockEvent& allocation : allocations_) events_.add() = allocation;
  allocations_.clear();
}

// A cut trace has no remains: then a collector's blocks are all unjudged, and the others all held.
void TallyTotals::finish(Nanoseconds end) {
  end_interval();
  for (const Account& sums : accounts_) {
    if (!sums.source.is_wanted || (sums.live.blocks == 0 && sums.live.bytes == 0)) continue;
    const bool by_hand = sums.source.reclaimer == trace::Reclaimer::kHand;
    const auto unjudged_part = [&](std::int64_t Amount::* part) {
      return by_hand ? std::min(sums.live.*part, sums.unknown.*part)
                     : sums.live.*part - std::min(sums.live.*part, sums.held.*part);
    };
    const Amount unjudged{unjudged_part(&Amount::blocks), unjudged_part(&Amount::bytes)};
    BlockEvent held =
        event(Kind::kRemain, sums, {sums.live.blocks - unjudged.blocks, sums.live.bytes - unjudged.bytes});
    held.has_survived = sums.source.reclaimer == trace::Reclaimer::kCollector;
    BlockEvent doubtful = event(Kind::kRemain, sums, unjudged);
    doubtful.is_unjudged = true;
    held.time = doubtful.time = end;
    events_.add() = held;
    events_.add() = doubtful;
  }
}

}  // namespace tally::tool
