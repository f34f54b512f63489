#include <gtest/gtest.h>

#include <random>

#include "trace/encoder.h"
#include "trace/recording.h"
#include "trace/slot_picker.h"

namespace tally::test {
namespace {

using namespace trace;
using namespace std::string_literals;

// A chunk that holds these records, in a zstd frame of one raw block (RFC 8878), so that no encoder has a part in it.
std::string chunk_of(std::string_view records) {
  const auto size = static_cast<std::uint32_t>(records.size());
  const std::uint32_t block = size << 3 | 1;
  std::string frame = "\x28\xB5\x2F\xFD\xA0";
  frame.append(reinterpret_cast<const char*>(&size), 4).append(reinterpret_cast<const char*>(&block), 3) += records;
  const auto packed = static_cast<std::uint32_t>(frame.size());
  const std::uint32_t header[] = {packed, size, ~(packed + (size << 16 | size >> 16))};
  return std::string(reinterpret_cast<const char*>(header), sizeof header) + frame;
}

std::string file_of(std::string_view records) { return "\x89TALLY\r\n\1\0\0\0"s + chunk_of(records); }

std::string damage_in(std::string_view bytes) {
  try {
    Recording::of_bytes(bytes);
    return "none";
  } catch (const Damage& damage) {
    return damage.what();
  }
}

// Written from docs/trace-format.md. Every release must read these bytes so.
const std::string kVersionOne =
    "\x40\x03\x07\x00\x01"  // A run of process 7, begun mid-run, with its later fields missing.
    "\x42\x02\x01"
    "f"                                         // String 1.
    "\x44\x05\x01\x01\x0C\x63\x63"              // Frame 1 is f:12, and has two fields from the future.
    "\x46\x02\x01\x01"                          // Stack 1.
    "\x47\x05\x00\x00\x01\x00\x01"              // Site 1: collected objects of the type f.
    "\x48\x02\x00\x01"                          // Owner 1.
    "\xEE\x03\x01\x02\x03"                      // A kind from the future.
    "\x01\x05\x02\x09\x03\x01"                  // At 5 microseconds, thread 9 and owner 1.
    "\x25\x02\x18\x80\x08"                      // 24 bytes at 4096.
    "\x20\x00"                                  // The same again, just after it.
    "\x4A\x03\x02\x01x"                         // A full collection,
    "\x11\x00\x04\x02\x80\x80\x01\x4B\x01\x64"  // which frees the first and moves the second to 8192.
    "\x07\x00\x08\x08\x4D\x00"                  // A write to it, and a step.
    "\x22\x00\x03"                              // A third, in the first one's slot.
    "\x53\x00"s;

TEST(TraceFormat, VersionOneReadsAsDocumented) {
  const Recording all = Recording::of_bytes(file_of(kVersionOne));
  EXPECT_TRUE(all.is_complete && all.run.began_mid_run);
  EXPECT_EQ(all.run.pid, 7);
  ASSERT_EQ(all.lives.size(), 3);
  const Life& kept = all.lives[1];
  EXPECT_EQ(std::tuple(kept.first_address, kept.address, kept.size, kept.born_us, kept.thread, kept.writes),
            std::tuple(4120, 8192, 24, 5, 9, 1));
  EXPECT_EQ(all.stack_of(kept) + all.owner_of(kept) + all.text(kept.of.type), "f:12ff");
  EXPECT_EQ(all.lives[0].cause, FreeCause::kCollector);
  EXPECT_EQ(all.collections.at(0).duration_ns, 100);
  EXPECT_TRUE(kept.is_leak);
  EXPECT_FALSE(all.lives[2].is_leak) << "no collection has shown that it is not garbage";
  EXPECT_EQ(std::pair(all.lives[2].address, all.lives[2].step), std::pair(4144UL, 1UL));
}

struct Written {
  std::string bytes = Encoder::file_header();
  std::vector<Life> lives;
  std::vector<std::pair<std::size_t, std::size_t>> chunk_ends;  // With the blocks so far.
};

Written write_at_random(unsigned seed, int events, int events_per_chunk) {
  std::mt19937_64 random(seed);
  Encoder encoder;
  SlotPicker picker;
  Written all;
  for (std::uint8_t space = 0; space < 9; ++space) encoder.add_site({.space = space});
  std::vector<std::pair<Encoder::Slot, std::size_t>> live;
  const auto any_number = [&] { return random() >> random() % 64; };
  for (int event = 1; event <= events; ++event) {
    if (const unsigned choice = random() % 5; choice < 2 || live.empty()) {
      Life life{
          {.address = any_number(), .size = any_number() >> 8, .site = static_cast<std::uint32_t>(random() % 9 + 1)}};
      live.emplace_back(picker.take(), all.lives.size());
      encoder.allocate(live.back().first, life.site, life.address, life.size);
      all.lives.push_back(life);
    } else {
      std::swap(live.back(), live[random() % live.size()]);
      Life& life = all.lives[live.back().second];
      if (choice == 2) {
        encoder.move(live.back().first, life.address = any_number(), life.size);
      } else {
        encoder.free(live.back().first, life.cause = static_cast<FreeCause>(random() % kFreeCauses));
        life.is_freed = true;
        picker.give_back(live.back().first);
        live.pop_back();
      }
    }
    if (event == events) encoder.record(Record::kEnd);
    if (event % events_per_chunk != 0) continue;
    all.bytes += encoder.take_chunk();
    all.chunk_ends.emplace_back(all.bytes.size(), all.lives.size());
  }
  return all;
}

TEST(TraceFormat, RandomEventsComeBack) {
  const Written written = write_at_random(1, 100'000, 10'000);
  const Recording read = Recording::of_bytes(written.bytes);
  ASSERT_EQ(read.lives.size(), written.lives.size());
  const auto gist = [](const Life& life) {
    return std::tuple(life.address, life.size, life.site, life.is_freed, life.cause);
  };
  for (std::size_t at = 0; at < read.lives.size(); ++at) ASSERT_EQ(gist(read.lives[at]), gist(written.lives[at])) << at;
}

TEST(TraceFormat, SlotsFollowTheMostLiveBlocks) {
  SlotPicker picker;
  std::mt19937 random(2);
  std::vector<Encoder::Slot> live(1000);
  for (Encoder::Slot& slot : live) slot = picker.take();
  for (int turn = 0; turn < 100'000; ++turn) {
    Encoder::Slot& slot = live[random() % live.size()];
    picker.give_back(slot);
    ASSERT_LT(slot = picker.take(), 1400);
  }
}

TEST(TraceFormat, AFileCutAnywhereGivesEveryWholeChunk) {
  const Written written = write_at_random(3, 200, 40);
  for (std::size_t length = 0; length <= written.bytes.size(); ++length) {
    std::size_t blocks = 0;
    for (const auto& [end, so_far] : written.chunk_ends) blocks = end <= length ? so_far : blocks;
    const Recording read = Recording::of_bytes(written.bytes.substr(0, length));
    ASSERT_EQ(read.lives.size(), blocks) << length;
    ASSERT_EQ(read.is_complete, length == written.bytes.size()) << length;
  }
}

TEST(TraceFormat, AChangedByteIsFoundOrHarmless) {
  const Written written = write_at_random(4, 200, 40);
  const Counts right = Recording::of_bytes(written.bytes).counts[0];
  for (std::size_t at = 0; at < written.bytes.size(); ++at) {
    std::string bytes = written.bytes;
    bytes[at] ^= 1 << at % 8;
    if (const std::string damage = damage_in(bytes); damage != "none") {
      ASSERT_NE(damage.find("at byte "), std::string::npos) << damage;
    } else {  // Such as a bit that zstd leaves unused.
      ASSERT_EQ(Recording::of_bytes(bytes).counts[0], right) << at;
      ASSERT_TRUE(Recording::of_bytes(bytes).is_complete) << at;
    }
  }
}

TEST(TraceFormat, DamageIsNamedWithItsPlace) {
  const std::string site = "\x47\x00"s;
  const std::pair<std::string, const char*> cases[] = {
      {"\x20\x02", "at byte 0 of its records: site 1 is out of range"},
      {site + "\x10\x00"s, "at byte 2 of its records: slot 0 is out of range"},
      {site + "\x20\x02\x10\x00\x10\x00"s, "at byte 6 of its records: no block is live in slot 0"},
      {site + "\x20\x02\x22\x00\x01"s, "at byte 4 of its records: a block is live in slot 0 already"},
      {site + "\x22\x02\xFE\xFF\xFF\xFF\x0F", "at byte 2 of its records: slot 2147483647 is out of range"},
      {site + "\x21\x02", "at byte 2 of its records: the record runs past the end of its chunk"},
      {"\x46\x02\x00\x00"s, "at byte 0 of its records: stack 1 is its own parent, which makes a cycle"},
      {"\x48\x02\x01\x00"s, "at byte 0 of its records: the parent owner 1 is out of range"},
      {"\x44\x01\x05", "at byte 0 of its records: string 5 is out of range"},
      {"\x42\xFF\xFF\xFF\xFF\x7F", "at byte 0 of its records: the length of a record 34359738367 is out of range"},
      {"\x42\x02\x7F\x00"s, "at byte 0 of its records: a field runs past the end of its record"},
      {"\x01" + std::string(11, '\xFF'), "at byte 0 of its records: a number has more than 64 bits"},
      {"\x09", "at byte 0 of its records: the kind of record 9 is out of range"},
  };
  for (const auto& [records, problem] : cases)
    EXPECT_EQ(damage_in(file_of(records)), "in the chunk at byte 12, "s + problem);

  EXPECT_EQ(damage_in("plain text"), "at byte 0: this is not a Tally trace");
  EXPECT_NE(damage_in("\x89TALLY\r\n\2\0\0\0"s).find("version 2, which is newer"), std::string::npos);
  EXPECT_EQ(damage_in(Encoder::file_header() + "\0\0\0\x7F\0\0\0\0\xFF\xFF\xFF\x80"s),
            "in the chunk at byte 12: a length of 2130706432 bytes is over the limit of 16 MiB");
  std::string deep;
  for (std::uint32_t depth = 0; depth <= kMostTreeDepth; ++depth) deep += "\x46\x01\x01";
  EXPECT_NE(damage_in(file_of(deep)).find("the depth 4097 is out of range"), std::string::npos);
}

TEST(TraceFormat, MangledRecordsAreReadOrRefused) {
  std::mt19937 random(5);
  int refused = 0;
  constexpr int kTurns = 5000;
  for (int turn = 0; turn < kTurns; ++turn) {
    std::string records = kVersionOne;
    for (unsigned changes = random() % 3 + 1; changes != 0; --changes) {
      records[random() % records.size()] = static_cast<char>(random() >> random() % 32);
    }
    refused += damage_in(file_of(records)) != "none" ? 1 : 0;
  }
  EXPECT_GT(refused, kTurns / 4);
  EXPECT_LT(refused, kTurns);
}

}  // namespace
}  // namespace tally::test
