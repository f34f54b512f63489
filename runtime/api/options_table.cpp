#include "api/options_table.h"

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "api/options_values.h"

namespace tally {
namespace {

constexpr std::uint64_t kMaxSize = GcConfig::kMaxLimitBytes;
constexpr std::uint64_t kMillisecond = 1'000'000;
constexpr std::uint64_t kDay = kMillisecond * 1000 * 60 * 60 * 24;
constexpr std::uint64_t kMaxInterval = std::uint64_t{1} << 48;
constexpr std::uint64_t kDefaultGrowthBytes = std::uint64_t{8} << 20;
constexpr std::uint64_t kDefaultOccupancyPercent = 70;

template <class Target, class Parsed>
bool assign(Target& target, const std::optional<Parsed>& parsed) {
  if (parsed) target = static_cast<Target>(*parsed);  // NOLINT(bugprone-optional-value-conversion)
  return parsed.has_value();
}

template <class Choice>
std::optional<Choice> choose(FlagValue value, std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  for (const auto& [name, choice] : choices) {
    if (value && trim(*value) == name) return choice;
  }
  return std::nullopt;
}

std::optional<tally_report_format> parse_format(FlagValue value) {
  return choose<tally_report_format>(value, {{"text", TALLY_REPORT_TEXT}, {"json", TALLY_REPORT_JSON}});
}

std::optional<std::uint64_t> parse_trigger_amount(TriggerKind kind, FlagValue amount) {
  if (kind == TriggerKind::kGrowth) return amount ? parse_size(*amount, 1, kMaxSize) : kDefaultGrowthBytes;
  if (kind == TriggerKind::kEvery) return parse_count(amount.value_or(""), 1, kMaxInterval);
  if (kind == TriggerKind::kOccupancy) {
    if (!amount) return kDefaultOccupancyPercent;
    std::string_view percent = trim(*amount);
    if (percent.ends_with('%')) percent.remove_suffix(1);
    return parse_count(percent, 1, 100);
  }
  if (amount) return std::nullopt;
  return 0;
}

bool set_trigger(tally_options& options, FlagValue value) {
  const std::string_view text = value.value_or("");
  const std::size_t colon = text.find(':');
  const auto kind = choose<TriggerKind>(text.substr(0, colon), {{"adaptive", TriggerKind::kAdaptive},
                                                                {"growth", TriggerKind::kGrowth},
                                                                {"occupancy", TriggerKind::kOccupancy},
                                                                {"every", TriggerKind::kEvery},
                                                                {"never", TriggerKind::kNever}});
  if (!kind) return false;
  const auto amount =
      parse_trigger_amount(*kind, colon == std::string_view::npos ? FlagValue() : text.substr(colon + 1));
  if (!amount) return false;
  options.gc.trigger = {*kind, *amount};
  return true;
}

bool set_limit(tally_options& options, FlagValue value) {
  return assign(options.gc.limit_bytes, parse_size(value.value_or(""), GcConfig::kMinLimitBytes, kMaxSize));
}

bool set_idle(tally_options& options, FlagValue value) {
  const std::string_view text = value.value_or("");
  return assign(options.gc.idle_period_ns, trim(text) == "off" ? 0 : parse_duration(text, kMillisecond, kDay));
}

bool set_stats(tally_options& options, FlagValue value) {
  if (!assign(options.reports.stats.format, parse_format(value.value_or("text")))) return false;
  options.reports.stats.enabled = true;
  return true;
}

// A bare flag means stderr.
bool send_to(OutputConfig& output, FlagValue path) {
  if (path && trim(*path).empty()) return false;
  output.path = path.value_or("");
  output.enabled = true;
  return true;
}

bool set_stats_file(tally_options& options, FlagValue value) { return value && send_to(options.reports.stats, value); }

bool set_stats_interval(tally_options& options, FlagValue value) {
  return assign(options.reports.interval_ns, parse_duration(value.value_or(""), kMillisecond, kDay));
}

bool set_metrics_file(tally_options& options, FlagValue value) {
  return value && send_to(options.reports.metrics, value);
}

std::optional<tally_detail> parse_detail(FlagValue value) {
  return choose<tally_detail>(
      value,
      {{"background", TALLY_DETAIL_BACKGROUND}, {"light", TALLY_DETAIL_LIGHT}, {"detailed", TALLY_DETAIL_DETAILED}});
}

bool set_stats_graph(tally_options& options, FlagValue value) {
  if (!assign(options.reports.graph.report_detail, parse_detail(value.value_or("detailed")))) return false;
  options.reports.stats.enabled = true;
  return true;
}

bool set_dump(tally_options& options, FlagValue value) { return value && send_to(options.reports.graph.dump, value); }

bool set_dump_detail(tally_options& options, FlagValue value) {
  return assign(options.reports.graph.dump_detail, parse_detail(value));
}

bool set_dump_interval(tally_options& options, FlagValue value) {
  return assign(options.reports.graph.dump_interval_ns, parse_duration(value.value_or(""), kMillisecond, kDay));
}

bool set_log(tally_options& options, FlagValue value) { return send_to(options.reports.log, value); }

bool set_log_format(tally_options& options, FlagValue value) {
  if (!assign(options.reports.log.format, parse_format(value))) return false;
  options.reports.log.enabled = true;
  return true;
}

bool set_threads(tally_options& options, FlagValue value) {
  static_assert(GcConfig::kMaxThreads == 64, "the error message gives this number");
  return assign(options.gc.threads, parse_count(value.value_or(""), 1, GcConfig::kMaxThreads));
}

bool set_nursery(tally_options& options, FlagValue value) {
  return assign(options.gc.nursery, choose<NurseryMode>(value, {{"auto", NurseryMode::kAuto},
                                                                {"in-place", NurseryMode::kInPlace},
                                                                {"copying", NurseryMode::kCopying},
                                                                {"none", NurseryMode::kNone}}));
}

bool set_stress(tally_options& options, FlagValue value) {
  return assign(options.gc.stress_interval, value ? parse_count(*value, 0, kMaxInterval) : GcConfig::kStressThinning);
}

bool set_verify(tally_options& options, FlagValue value) {
  if (value) return false;
  options.gc.verify = true;
  return true;
}

bool assign_path(std::string& target, FlagValue path) {
  if (!path || trim(*path).empty()) return false;
  target = *path;
  return true;
}

bool set_snapshot(tally_options& options, FlagValue value) { return assign_path(options.snapshot_path, value); }

bool set_trace(tally_options& options, FlagValue value) { return assign_path(options.trace.path, value); }

template <std::uint64_t trace::Settings::* kSize>
bool set_trace_size(tally_options& options, FlagValue value) {
  return assign(options.trace.settings.*kSize, parse_size(value.value_or(""), 0, kMaxSize));
}

// Of one name in a list of them, or zero.
std::uint32_t trace_space_bits(std::string_view name) {
  if (name == "all") return trace::Settings::kAllSpaces;
  for (int space = 0; space < TALLY_SPACE_METADATA; ++space) {
    if (name == tally_space_name(static_cast<tally_space>(space)))
      return trace::bit_of(static_cast<tally_space>(space));
  }
  return 0;
}

bool set_trace_spaces(tally_options& options, FlagValue value) {
  std::uint32_t spaces = 0;
  for (std::string_view rest = value.value_or("");; rest.remove_prefix(rest.find(',') + 1)) {
    const std::uint32_t bits = trace_space_bits(trim(rest.substr(0, rest.find(','))));
    if (bits == 0) return false;
    spaces |= bits;
    if (!rest.contains(',')) break;
  }
  options.trace.settings.spaces = spaces;
  return true;
}

bool set_trace_stacks(tally_options& options, FlagValue value) {
  using enum trace::Stacks;
  return assign(options.trace.settings.stacks,
                choose<trace::Stacks>(
                    value, {{"auto", kGuestElseNative}, {"guest", kGuest}, {"native", kNative}, {"none", kNone}}));
}

bool set_trace_unwind(tally_options& options, FlagValue value) {
  using enum trace::Unwinding;
  return assign(options.trace.settings.unwinding,
                choose<trace::Unwinding>(value, {{"dwarf", kDwarf}, {"fp", kFramePointers}}));
}

bool set_trace_depth(tally_options& options, FlagValue value) {
  return assign(options.trace.settings.depth, parse_count(value.value_or(""), 1, trace::Settings::kMostDepth));
}

bool set_trace_when_full(tally_options& options, FlagValue value) {
  return assign(options.trace.settings.waits, choose<bool>(value, {{"wait", true}, {"drop", false}}));
}

bool set_trace_aggregate(tally_options& options, FlagValue value) {
  return assign(options.trace.settings.aggregate_ns, parse_duration(value.value_or("1s"), kMillisecond, kDay));
}

bool set_trace_seed(tally_options& options, FlagValue value) {
  return assign(options.trace.settings.seed, parse_count(value.value_or(""), 1, UINT32_MAX));
}

constexpr std::array kFlags{
    Flag{"mem-limit", "=SIZE",
         "one budget for all spaces, such as 64M or 1.5G\n(default: from the container or the machine)",
         "a size from 1M to 256T, such as --mem-limit=64M or --mem-limit=1.5G", set_limit},
    Flag{"mem-stats", "[=text|json]", "report on memory at the end, on stderr",
         "text or json (--mem-stats-file=PATH names a file)", set_stats},
    Flag{"mem-stats-file", "=PATH", "write that report to a file; %p is the process id",
         "a path, such as --mem-stats-file=stats.txt", set_stats_file},
    Flag{"mem-stats-interval", "=TIME", "also report periodically, such as every 1s or 250ms",
         "a time from 1ms to 24h, such as --mem-stats-interval=1s", set_stats_interval},
    Flag{"mem-stats-graph", "[=LEVEL]", "add the memory graph to that report: background,\nlight or detailed (default)",
         "background, light or detailed", set_stats_graph},
    Flag{"mem-dump", "=PATH", "write the memory graph over time, for Perfetto\nand `tally graph`",
         "a path, such as --mem-dump=vm-%p.pftrace", set_dump},
    Flag{"mem-dump-detail", "=LEVEL", "background, light or detailed (default)", "background, light or detailed",
         set_dump_detail},
    Flag{"mem-dump-interval", "=TIME", "the time between its snapshots (default: 1s)",
         "a time from 1ms to 24h, such as --mem-dump-interval=100ms", set_dump_interval},
    Flag{"mem-metrics-file", "=PATH",
         "keep Prometheus text in a file, replaced every\nsecond, or at that interval, and at the end",
         "a path, such as --mem-metrics-file=vm-%p.prom", set_metrics_file},
    Flag{"mem-snapshot", "=PATH", "write a heap snapshot at the first out-of-memory,\nor else at the end",
         "a path, such as --mem-snapshot=vm-%p.heapsnapshot", set_snapshot},
    Flag{"mem-idle", "=TIME|off", "give memory back once the heap has been quiet for\nthis long (default: 1s)",
         "a time from 1ms to 24h, such as --mem-idle=30s, or off", set_idle},
    Flag{"mem-trace", "=PATH", "record allocations and their stacks in a file",
         "a path, such as --mem-trace=vm-%p.tally", set_trace},
    Flag{"mem-trace-sample", "=SIZE", "mean bytes between samples (default 512K);\n0 records every allocation",
         "a size, such as --mem-trace-sample=64K, or 0 for every allocation",
         set_trace_size<&trace::Settings::sample_bytes>},
    Flag{"mem-trace-min", "=SIZE", "leave out smaller blocks", "a size, such as --mem-trace-min=1K",
         set_trace_size<&trace::Settings::least_size>},
    Flag{"mem-trace-max", "=SIZE", "leave out larger blocks", "a size, such as --mem-trace-max=1M",
         set_trace_size<&trace::Settings::most_size>},
    Flag{"mem-trace-spaces", "=LIST", "names with commas, or all (default: all but frames)",
         "all, or a list with commas of object, humongous, non_movable, manual, internal, compiler, frames, code and "
         "external",
         set_trace_spaces},
    Flag{"mem-trace-stacks", "=KIND", "auto (default: guest, else native), guest,\nnative or none",
         "auto, guest, native or none", set_trace_stacks},
    Flag{"mem-trace-unwind", "=HOW", "native stacks by dwarf (default) or fp", "dwarf or fp", set_trace_unwind},
    Flag{"mem-trace-depth", "=N", "the most frames in a stack (default 64)",
         "a whole number from 1 to 1024, such as --mem-trace-depth=128", set_trace_depth},
    Flag{"mem-trace-full", "=wait|drop", "if the writer falls behind (default: wait)", "wait or drop",
         set_trace_when_full},
    Flag{"mem-trace-totals", "[=TIME]", "write only totals by stack, every 1s or TIME",
         "a time from 1ms to 24h, such as --mem-trace-totals=10s", set_trace_aggregate},
    Flag{"mem-trace-seed", "=N", "make the sampling repeatable", "a whole number from 1 to 4294967295", set_trace_seed},
    Flag{"gc-log", "[=PATH]", "a line for each collection, on stderr or in a file",
         "a path, such as --gc-log=gc.log, or a bare --gc-log for stderr", set_log},
    Flag{"gc-log-format", "=text|json", "write that log as text (default) or JSON lines", "text or json",
         set_log_format},
    Flag{"gc-threads", "=N", "collector threads (default: by the CPUs allowed)",
         "a whole number from 1 to 64, such as --gc-threads=2", set_threads},
    Flag{"gc-trigger", "=NAME",
         "when to collect: adaptive (default), growth[:SIZE],\noccupancy[:PERCENT], every:N or never",
         "adaptive, growth[:SIZE], occupancy[:PERCENT] (1 to 100), every:N (1 or more) or never", set_trigger},
    Flag{"gc-nursery", "=MODE",
         "what happens to young survivors: auto (default),\nin-place, copying, or none for no young collections",
         "auto, in-place, copying or none", set_nursery},
    Flag{"gc-stress", "[=N]",
         "collect every N allocations, moving all that can\nmove; with no N, always at first, then more rarely",
         "a whole number of allocations, such as --gc-stress=100, or 0 for off", set_stress},
    Flag{"gc-verify", "", "check the heap around each collection", "no value", set_verify},
};

}  // namespace

std::span<const Flag> all_flags() noexcept { return kFlags; }

}  // namespace tally
