// Runs the command as a user would, on traces whose every event the test chooses.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/scratch_folder.h"
#include "trace/encoder.h"
#include "trace/slot_picker.h"

namespace tally::test {

using Json = nlohmann::json;
using trace::FreeCause;
using trace::Reclaimer;

class ToolTest : public testing::Test {
 protected:
  struct Outcome {
    int status = 0;
    std::string out, err;
  };

  void write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const;

  // These run in the scratch folder, where `tally` is the command under test.
  [[nodiscard]] Outcome shell(const std::string& command) const;
  [[nodiscard]] std::string text(const std::string& arguments) const;  // Expects status 0 and no warning.
  [[nodiscard]] Json json(const std::string& arguments) const { return Json::parse(text(arguments + " --json")); }
  void expect_error(const std::string& arguments, int status, const std::string& message) const;

  ScratchFolder folder_;
};

// "make:12=64 main:3=8": each entry's site and `member`, in order. Those where it is zero are left out.
[[nodiscard]] std::string listed(const Json& entries, const std::string& member);

// `lines` with a newline for each '|', and one at the end.
[[nodiscard]] std::string heaptrack_file(std::string lines);

struct SiteKind {
  tally_space space = TALLY_SPACE_MANUAL;
  Reclaimer reclaimer = Reclaimer::kHand;
  std::string type, pool;
};
inline const SiteKind kCollected{TALLY_SPACE_OBJECT, Reclaimer::kCollector, "pair"};

class TraceBuilder {
 public:
  struct Block {
    trace::Encoder::Slot slot = 0;
    std::uint64_t id = 0, address = 0, size = 0;
  };

  explicit TraceBuilder(std::uint64_t sample_bytes = 0, std::uint64_t aggregate_us = 0);

  // `stack` is guest frames in the file "app.lua", outermost first: "main:3 make:12".
  std::uint32_t site(const std::string& stack, const SiteKind& kind = {});
  std::uint32_t owner(std::uint32_t parent, const std::string& label);

  void at_ms(std::uint64_t time) { encoder.set_time(time * 1000); }
  Block allocate(std::uint32_t site, std::uint64_t size, std::uint64_t address = 0);
  void free(const Block& block, FreeCause cause = FreeCause::kVm);
  void move(Block& block);
  void use(const Block& block) { encoder.access(block.slot, true, 0, 1); }
  void step() { encoder.record(trace::Record::kStep); }
  void collect(tally_collect_kind kind, const std::function<void()>& work = [] {});
  void end_chunk() { bytes_ += encoder.take_chunk(); }
  [[nodiscard]] std::string finish();

  trace::Encoder encoder;

 private:
  std::uint32_t string(const std::string& text) { return text.empty() ? 0 : encoder.add_string(text); }
  std::uint64_t place(std::uint64_t size) { return std::exchange(next_address_, next_address_ + size + 16); }

  trace::SlotPicker slots_;
  std::string bytes_ = trace::Encoder::file_header();
  std::uint64_t ids_ = 0;
  std::uint64_t next_address_ = 0x1000;
};

}  // namespace tally::test
