#include "mem/page_pool.h"

#include <algorithm>
#include <optional>

namespace tally {
namespace {

// Shared reservations grow with the space up to this size, which keeps the search of one to a microsecond or so.
constexpr std::size_t kLargestSharedBytes = 64 * kMiB;

std::optional<Bits::Run> find_free_pages(PagePool::Reservation& reservation, std::size_t count) {
  if (count > reservation.longest_free) return std::nullopt;
  const Bits used = reservation.used();
  reservation.first_free = used.find(false, reservation.first_free, reservation.pages);
  std::size_t longest = 0;
  for (std::size_t begin = reservation.first_free; begin < reservation.pages;) {
    const std::size_t end = used.find(true, begin, std::min(begin + count, reservation.pages));
    if (end - begin == count) return Bits::Run{begin, end};
    longest = std::max(longest, end - begin);
    begin = used.find(false, end, reservation.pages);
  }
  reservation.longest_free = longest;
  return std::nullopt;
}

}  // namespace

PagePool::~PagePool() {
  reservations_.drain([&](Reservation& reservation) { remove_reservation(reservation); });
}

PagePool::Allocation PagePool::try_allocate(std::size_t bytes) noexcept {
  const std::size_t count = divide_up(bytes, page_bytes_);
  for (Reservation& reservation : reservations_) {
    if (const auto pages = find_free_pages(reservation, count)) return try_take(reservation, *pages);
  }
  if (count * page_bytes_ > books_.available(Draw::kOrdinary)) return {};
  Reservation* reservation = try_add_reservation(bytes);
  return reservation == nullptr ? Allocation{} : try_take(*reservation, {0, count});
}

PagePool::Allocation PagePool::try_take(Reservation& reservation, Bits::Run pages) noexcept {
  const Bits committed = reservation.committed();
  const Run run{&reservation, page_address(reservation, pages.begin), pages.size() * page_bytes_};
  const std::size_t reused = committed.count(pages.begin, pages.end);
  const std::size_t fresh_bytes = run.bytes - reused * page_bytes_;
  if (fresh_bytes != 0) {
    if (!books_.try_charge(TALLY_SPACE_HUMONGOUS, fresh_bytes, Draw::kOrdinary)) return {};
    if (!os_.try_commit(run.start, run.bytes)) {
      books_.refund(TALLY_SPACE_HUMONGOUS, fresh_bytes);
      return {};
    }
  }
  if (reservation.committed_pages == 0) {
    // A huge page is resident whole, so a small space does without, and so does one that is near the limit.
    reservation.huge_pages = (run.bytes >= kHugePageBytes || reserved_bytes_ > kChunkBytes) &&
                             books_.available(Draw::kOrdinary) >= kHugePageBytes;
    os_.use_huge_pages(reservation.start, reservation.pages * page_bytes_, reservation.huge_pages);
  }

  Bits::Run dirty{committed.find(true, pages.begin, pages.end), 0};
  dirty.end = dirty.begin;
  committed.for_each_run(true, dirty.begin, pages.end, [&](Bits::Run part) { dirty.end = part.end; });

  committed.set(pages.begin, pages.end);
  reservation.used().set(pages.begin, pages.end);
  reservation.run_starts().set(pages.begin, pages.begin + 1);
  reservation.used_pages += pages.size();
  reservation.committed_pages += pages.size() - reused;
  cached_pages_ -= reused;
  return {run, page_address(reservation, dirty.begin), page_address(reservation, dirty.end)};
}

void PagePool::give_back(Run run) noexcept {
  Reservation& reservation = *run.reservation;
  const std::size_t first = (run.start - reservation.start) / page_bytes_;
  const std::size_t count = run.bytes / page_bytes_;
  reservation.used().clear(first, first + count);
  reservation.run_starts().clear(first, first + 1);
  reservation.used_pages -= count;
  reservation.first_free = std::min(reservation.first_free, first);
  reservation.longest_free = reservation.pages - reservation.used_pages;
  cached_pages_ += count;
}

Address PagePool::run_at(Address address) const noexcept {
  for (Reservation& reservation : reservations_) {
    const std::size_t page = (address - reservation.start) / page_bytes_;
    if (page >= reservation.pages) continue;
    if (!reservation.used().test(page)) break;
    return page_address(reservation, reservation.run_starts().past_last(true, 0, page + 1) - 1);
  }
  return {};
}

PagePool::Reservation* PagePool::try_add_reservation(std::size_t bytes) noexcept {
  bytes = round_up(std::max(bytes, std::min(reserved_bytes_ / 2, kLargestSharedBytes)), kChunkBytes);
  auto* reservation = metadata_.try_create<Reservation>(&metadata_);
  if (reservation == nullptr) return nullptr;
  reservation->pages = reservation->longest_free = bytes / page_bytes_;
  if (try_grow([&] { reservation->bitmaps.resize(3 * divide_up(reservation->pages, Bits::kPerWord)); })) {
    reservation->start = chunk_map_.try_reserve(bytes, ChunkKind::kPages);
  }
  if (!reservation->start) {
    metadata_.destroy(*reservation);
    return nullptr;
  }
  reservations_.push_back(*reservation);
  reserved_bytes_ += bytes;
  return reservation;
}

void PagePool::remove_reservation(Reservation& reservation) noexcept {
  reserved_bytes_ -= reservation.pages * page_bytes_;
  chunk_map_.unreserve(reservation.start, reservation.pages * page_bytes_);
  metadata_.destroy(reservation);
}

std::size_t PagePool::release_from(Reservation& reservation, std::size_t pages) noexcept {
  // Or the kernel would fill the gaps in again.
  if (std::exchange(reservation.huge_pages, false)) {
    os_.use_huge_pages(reservation.start, reservation.pages * page_bytes_, false);
  }
  std::size_t released = 0;
  // Whole free runs go, with any uncommitted pages in them: a huge page may have made those resident.
  reservation.used().for_each_run(false, reservation.first_free, reservation.pages, [&](Bits::Run run) {
    const std::size_t committed = released < pages ? reservation.committed().count(run.begin, run.end) : 0;
    if (committed == 0) return;
    os_.decommit(page_address(reservation, run.begin), run.size() * page_bytes_);
    reservation.committed().clear(run.begin, run.end);
    released += committed;
  });
  reservation.committed_pages -= released;
  return released;
}

void PagePool::release(std::uint64_t bytes) noexcept {
  const std::size_t wanted = divide_up(std::min(bytes, cached_bytes()), page_bytes_);
  if (wanted == 0) return;
  std::size_t released = 0;
  // Idle reservations go first, so that the busy ones keep their huge pages.
  for (const bool busy : {false, true}) {
    for (Reservation& reservation : reservations_) {
      if (released < wanted && (reservation.used_pages != 0) == busy &&
          reservation.committed_pages > reservation.used_pages) {
        released += release_from(reservation, wanted - released);
      }
    }
  }
  cached_pages_ -= released;
  books_.refund(TALLY_SPACE_HUMONGOUS, released * page_bytes_);
}

void PagePool::unreserve_empty() noexcept {
  reservations_.drain([&](Reservation& reservation) {
    if (reservation.committed_pages == 0) {
      remove_reservation(reservation);
    } else {
      reservations_.push_back(reservation);
    }
  });
}

}  // namespace tally
