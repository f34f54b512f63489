// What the library parses: flags, and the kernel's files.
#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "api/options.h"
#include "base/cgroup.h"
#include "base/kernel_files.h"
#include "fuzz/fuzz.h"

namespace tally::fuzz {
namespace {

auto some_settings(const tally_options& options) {
  return std::tuple(options.gc.limit_bytes, options.gc.threads, options.gc.idle_period_ns, options.gc.trigger.amount,
                    options.gc.verify, options.reports.stats.path, options.reports.log.enabled, options.trace.path,
                    options.trace.settings.sample_bytes, options.trace.settings.spaces, options.trace.settings.depth);
}

void check_outcome(tally_status status, const tally_options& options) {
  if (status != TALLY_OK) {
    const std::string_view message = tally_last_error();
    require(some_settings(options) == some_settings({}), "a wrong flag changes no setting");
    require(!message.empty() && std::ranges::none_of(message, [](unsigned char byte) { return byte < ' '; }),
            "an error is one line of plain text");
  }
  const std::uint64_t limit = options.gc.limit_bytes;
  require(limit == 0 || (limit >= 1 << 20 && limit <= std::uint64_t{1} << 48), "a limit is from 1M to 256T");
  require(options.gc.threads <= 64, "there are at most 64 threads");
  require(options.trace.settings.depth - 1 < 1024, "a stack has from 1 to 1024 frames");
  require(options.reports.interval_ns <= 86'400'000'000'000, "an interval is at most a day");
}

}  // namespace

// The input is TALLY_OPTIONS, and then its words are a command line. No heap is made, so no path is opened.
void options(std::string_view input) {
  const std::string text(input.substr(0, input.find('\0')));
  tally_options from_variable;
  setenv("TALLY_OPTIONS", text.c_str(), 1);
  const tally_status variable_status = tally_options_read_environment(&from_variable);
  unsetenv("TALLY_OPTIONS");
  check_outcome(variable_status, from_variable);

  std::vector<std::string> words{"vm"};
  for (const std::string_view word : split(text)) words.emplace_back(word);
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  int argc = static_cast<int>(words.size());
  tally_options from_words;
  const tally_status words_status = tally_options_parse(&from_words, &argc, argv.data());
  check_outcome(words_status, from_words);
  require(argv[argc] == nullptr, "argv ends in null");
  if (variable_status == TALLY_OK && text.find_first_of("'\"") == std::string::npos) {
    require(words_status == TALLY_OK && argc == 1 && some_settings(from_words) == some_settings(from_variable),
            "flags mean the same in both places");
  }
}

// The input is these files, with a line of dashes between them.
void cgroup_files(std::string_view input) {
  constexpr std::string_view kDivider = "---\n";
  for (const char* name :
       {"proc/self/cgroup", "proc/self/mountinfo", "cg/a/memory.max", "cg/a/cpu.max", "cg/a/memory.stat",
        "cg/memory.limit_in_bytes", "cg/cpu.cfs_quota_us", "cg/cpu.cfs_period_us"}) {
    const std::size_t end = std::min(input.find(kDivider), input.size());
    write_scratch(name, input.substr(0, end));
    input.remove_prefix(std::min(end + kDivider.size(), input.size()));
  }
  const CgroupBounds bounds = read_cgroup_bounds(scratch_path(""));
  require(bounds.cpus != 0, "a quota leaves one CPU");
  require(bounds.memory.path.empty() == (bounds.memory.bytes == UINT64_MAX), "a limit names its file");
}

}  // namespace tally::fuzz
