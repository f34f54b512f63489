#include "analysis/suppressions.h"

#include <strings.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/pattern.h"
#include "api/options_values.h"
#include "io/errors.h"
#include "io/line_blocks.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

// Each rule is tried on every name.
constexpr std::size_t kMostSuppressionBytes = 1 << 20;

// A rule that was copied from a web page may have no-break spaces, and would then match nothing.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string spaced;
  while (!text.empty()) {
    const bool is_space = text.starts_with(kNoBreakSpace);
    spaced += is_space ? ' ' : text.front();
    text.remove_prefix(is_space ? kNoBreakSpace.size() : 1);
  }
  return spaced;
}

// Adds the line's rule, if it has one. False if it is neither a rule, a comment nor blank.
bool add_line(std::vector<Suppression>& rules, std::string_view text, const std::string& source) {
  const std::string spaced = with_plain_spaces(text);
  std::string_view line = trim(spaced);
  // No name has a '#' after white space, though "{lambda()#1}" has one elsewhere.
  line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
  if (line.empty() || line.front() == '#') return true;
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return false;
  const std::string_view pattern = trim(line.substr(colon + 1));
  if (strcasecmp(std::string(trim(line.substr(0, colon))).c_str(), "leak") != 0 || pattern.empty()) return false;
  rules.push_back({std::string(pattern), source});
  return true;
}

}  // namespace

void add_built_in_suppressions(std::vector<Suppression>& rules) {
  // One-off allocations of glibc and GLib, which a program cannot free.
  for (const char* function : {"__nss_module_allocate", "__gconv_read_conf", "__new_exitfn", "tzset_internal",
                               "dl_open_worker", "g_main_context_new", "g_thread_self"}) {
    rules.push_back({function, std::string(kBuiltIn)});
  }
}

void add_embedded_suppressions(std::vector<Suppression>& rules, const Run& run) {
  for (const std::string& line : run.suppressions) {
    if (!add_line(rules, line, std::string(kEmbedded)))
      warn(fmt::format("the trace's suppression '{}' is not leak:PATTERN", line));
  }
}

void add_suppression_file(std::vector<Suppression>& rules, const std::string& path) {
  InputFile file(path);
  if (file.start().contains('\0')) fail("{} is not UTF-8 text; save it as UTF-8", path);
  LineBlocks blocks(file);
  std::size_t number = 0, bytes = 0;
  const auto add_lines = [&](std::string_view text) {
    bytes += text.size();
    if (bytes > kMostSuppressionBytes) fail("{} is longer than {} MiB", path, kMostSuppressionBytes >> 20);
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      text.remove_prefix(line.size());
      text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
      ++number;
      if (!add_line(rules, line, path)) {
        fail("{}: line {}: expected leak:PATTERN, not '{}'", path, number, line.substr(0, 80));
      }
    }
  };
  for (std::string_view block; !(block = blocks.next()).empty();) add_lines(block);
  add_lines(blocks.rest());
}

void suppress(const Trace& trace, std::vector<Suppression>& rules, Table<OriginId, Costs>& costs) {
  std::vector<std::string> patterns(rules.size());
  std::ranges::transform(rules, patterns.begin(), &Suppression::pattern);
  const auto rule_of = match_stacks(trace, patterns);
  std::vector<bool> is_counted(trace.stacks.size());
  for (const OriginId origin : costs.ids()) {
    Costs& cost = costs[origin];
    const StackId stack = trace.origins[origin].stack;
    if (cost.leaked_blocks == 0 || rule_of[stack] == 0) continue;
    Suppression& rule = rules[rule_of[stack] - 1];
    rule.stacks += is_counted[index_of(stack)] ? 0 : 1;
    is_counted[index_of(stack)] = true;
    rule.blocks += std::exchange(cost.leaked_blocks, 0);
    cost.suppressed = std::exchange(cost.leaked, 0);
    rule.bytes += cost.suppressed;
  }
}

}  // namespace tally::tool
