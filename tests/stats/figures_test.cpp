// Pause percentiles, and figures and names as text.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

#include "stats/collection_stats.h"
#include "stats/text.h"

namespace tally {
namespace {

tally_gc_event collection_end(std::uint64_t duration_ns, tally_collect_kind kind = TALLY_COLLECT_YOUNG) {
  tally_gc_event event{};
  event.event = TALLY_EVENT_COLLECTION_END;
  event.kind = kind;
  event.duration_ns = duration_ns;
  return event;
}

TEST(PauseStats, PercentilesAreNeverUnderAndAtMostAThirtySecondOver) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    CollectionStats stats;
    std::vector<std::uint64_t> pauses(1 + random() % 300);
    for (std::uint64_t& pause : pauses) {
      const std::uint64_t shift = 26 + random() % 38;
      pause = random() >> shift;
      stats.record(collection_end(pause));
    }
    std::ranges::sort(pauses);
    const tally_gc_stats summary = stats.summary();
    ASSERT_EQ(summary.pause_max_ns, pauses.back());
    for (const auto& [percent, reported] :
         {std::pair{50U, summary.pause_p50_ns}, {90U, summary.pause_p90_ns}, {99U, summary.pause_p99_ns}}) {
      std::size_t covered = 1;
      while (covered * 100 < percent * pauses.size()) ++covered;
      const std::uint64_t exact = pauses[covered - 1];
      ASSERT_GE(reported, exact);
      ASSERT_LE(reported, std::min(exact + exact / 32, pauses.back()));
    }
  }
}

TEST(PauseStats, NoPauseAndAnEndlessOneAreBothInRange) {
  CollectionStats stats;
  EXPECT_EQ(stats.summary().pause_p99_ns, 0);
  stats.record(collection_end(UINT64_MAX, TALLY_COLLECT_COMPACT));
  EXPECT_EQ(stats.summary().pause_p50_ns, UINT64_MAX);
  EXPECT_EQ(stats.summary().full_collections, 1);
}

TEST(PauseStats, AReaderNeverSeesHalfACollection) {
  CollectionStats stats;
  const std::jthread collector([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (int i = 0; i < 20; ++i) stats.record(collection_end(10));
      std::this_thread::yield();
    }
  });
  for (tally_gc_stats seen{}; seen.collections < 20'000; std::this_thread::yield()) {
    seen = stats.summary();
    ASSERT_EQ(seen.pause_total_ns, 10 * seen.collections);
    ASSERT_EQ(seen.young_collections, seen.collections);
    const tally_timing cause = stats.by_cause(TALLY_CAUSE_TRIGGER);
    ASSERT_EQ(cause.total_ns, 10 * cause.count);
  }
}

TEST(HumanUnits, HaveThreeDigitsEvenWhereRoundingCarries) {
  EXPECT_EQ(human_bytes(0), "0 B");
  EXPECT_EQ(human_bytes(999), "999 B");
  EXPECT_EQ(human_bytes(1000), "0.98 KiB");
  EXPECT_EQ(human_bytes(10'239), "10.0 KiB");
  EXPECT_EQ(human_bytes(24'000), "23.4 KiB");
  EXPECT_EQ(human_bytes(102'399), "100 KiB");
  EXPECT_EQ(human_bytes(1'048'575), "1.00 MiB");
  EXPECT_EQ(human_bytes(UINT64_MAX), "16.0 EiB");
  EXPECT_EQ(human_time(999'600), "1.00 ms");
  EXPECT_EQ(human_time(90'000'000'000), "90.0 s");
  EXPECT_EQ(human_time(3'600'000'000'000), "60.0 min");
  EXPECT_EQ(human_count(0), "0");
  EXPECT_EQ(human_count(999'999'999), "999,999,999");
  EXPECT_EQ(human_count(1'234'000'000), "1.23 G");
  EXPECT_EQ(human_share(1, 8), "12.5%");
  EXPECT_EQ(human_share(0, 0), "-");
}

TEST(Printable, KeepsLettersAndEscapesTheRest) {
  EXPECT_EQ(printable("größe 型", 20), "größe 型");
  EXPECT_EQ(printable("a\n\x1b[1m\xff", 20), "a\\n\\x1b[1m\\xff");
  EXPECT_EQ(printable("ääääää", 8), "ää...");
  EXPECT_EQ(printable("", 8), "");
}

TEST(Printable, NoBytesGetAControlCodeThrough) {
  std::mt19937 random(2);
  for (int round = 0; round < 20'000; ++round) {
    std::vector<char> bytes(random() % 12);  // Nothing follows them, so AddressSanitizer sees any read past the end.
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string text = printable({bytes.data(), bytes.size()}, 24);
    ASSERT_LE(text.size(), 24);
    ASSERT_TRUE(std::ranges::none_of(text, [](unsigned char byte) {
      return byte < ' ' || byte == 0x7F || byte > 0xF4;
    })) << testing::PrintToString(bytes);
  }
}

}  // namespace
}  // namespace tally
